#include "graph/open_sizes.h"

#include <algorithm>

#include "core/elements.h"
#include "core/shape.h"

namespace assay {

std::optional<size_t> sizeOperandOf(const Node& node) {
  const size_t count = node.inputs.size();
  const bool has_one = (node.op == Op::Reshape && count == 2) ||
                       (node.op == Op::Slice && count == 3) ||
                       (node.op == Op::ReshapeBlockScaled && count >= 2);
  return has_one ? std::optional(count - 1) : std::nullopt;
}

bool hasOpenSize(const Tensor& sizes) {
  return sizes && sizes.type() == DType::Shape &&
         std::ranges::count(std::span(sizes.data<int64_t>(), sizes.size()), kDynamicDim) > 0;
}

std::optional<Shape> resolveOpenSizes(const Node& node, const Shape& input, const Tensor& sizes,
                                      const Tensor* start) {
  Shape shape = integersOf(sizes);
  if (node.op == Op::Slice) {
    if (start == nullptr || start->type() != DType::Shape || start->size() != sizes.size() ||
        input.size() != shape.size())
      return std::nullopt;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t first = start->data<int64_t>()[axis];
      if (shape[axis] == kDynamicDim && first >= 0 && first < input[axis])
        shape[axis] = input[axis] - first;
    }
    return shape;
  }
  const auto open = std::ranges::find(shape, kDynamicDim);
  if (open == shape.end()) return shape;
  *open = 1;
  const int64_t known = elementCount(shape);
  const int64_t count = elementCount(input);
  if (known == 0 || count % known != 0) return std::nullopt;
  *open = count / known;
  return shape;
}

}  // namespace assay
