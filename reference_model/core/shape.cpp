#include "core/shape.h"

#include <algorithm>

#include "core/arithmetic.h"

namespace assay {

int64_t elementCount(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t dim : shape) count = saturatingMultiply(count, std::max<int64_t>(dim, 0));
  return count;
}

int64_t storageSize(DType storage, const Shape& shape) {
  return saturatingMultiply(elementCount(shape), static_cast<int64_t>(storageBytes(storage)));
}

Shape stridesOf(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape coordinatesOf(int64_t index, const Shape& shape) {
  Shape coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

std::string formatShape(std::span<const int64_t> shape) {
  constexpr size_t kShown = 64;
  std::string text = "[";
  for (size_t i = 0; i < std::min(shape.size(), kShown); ++i) {
    text += (i > 0 ? ", " : "") + std::to_string(shape[i]);
  }
  return text + (shape.size() > kShown ? ", ...]" : "]");
}

AxisSplit splitAt(const Shape& shape, int axis) {
  const std::span dims(shape);
  return {elementCount(dims.first(axis)), shape[axis], elementCount(dims.subspan(axis + 1))};
}

}  // namespace assay
