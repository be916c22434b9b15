#include "fast/transposition.h"

#include <algorithm>
#include <utility>

#include "core/row_walker.h"
#include "core/shape.h"

namespace assay::fast {
namespace {

/// The output's axes, with those merged that are neighbours in the input too.
struct Box {
  Shape lengths;
  Shape input_strides;
};

Box boxOf(const NodeView& node) {
  const Shape& input = node.input(0).shape;
  const Shape strides = stridesOf(input);
  Box box;
  for (const int64_t axis : node.attributes().perms) {
    if (input[axis] == 1) continue;
    if (box.lengths.empty() || box.input_strides.back() != input[axis] * strides[axis]) {
      box.lengths.push_back(1);
      box.input_strides.emplace_back();
    }
    box.lengths.back() *= input[axis];
    box.input_strides.back() = strides[axis];
  }
  return box;
}

/// Transposes one matrix for each position on the other axes. Its rows are the input's, and its
/// columns become the output's rows.
class Transposition : public TunedKernel {
 public:
  Transposition(const NodeView& node, Box box, const Kernels& kernels)
      : kernels_(kernels),
        output_(node.output()),
        storage_(storageIn(node.mode(), output_.type)),
        others_(std::move(box)),
        output_strides_(stridesOf(others_.lengths)) {
    const auto along = std::ranges::find(others_.input_strides, 1) - others_.input_strides.begin();
    const int64_t size = sizeOf(storage_);
    matrix_ = {nullptr,
               others_.input_strides.back() * size,
               nullptr,
               output_strides_[along] * size,
               std::exchange(others_.lengths.back(), 1),
               std::exchange(others_.lengths[along], 1)};
  }

  std::string name() const override { return std::string("transpose ") + kernels_.name; }

  bool run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
           BufferPool& buffers) override {
    if (inputs[0]->storage() != storage_) return false;
    outputs[0] = buffers.allocate(output_.type, storage_, output_.shape, output_.name);
    const int64_t size = sizeOf(storage_);
    RowWalker others(others_.lengths, {others_.input_strides, output_strides_});
    do {
      for (int64_t i = 0; i < others.length(); ++i) {
        transpose(
            inputs[0]->data<std::byte>() + (others.offset(0) + i * others.step(0)) * size,
            outputs[0].mutableData<std::byte>() + (others.offset(1) + i * others.step(1)) * size,
            size);
      }
    } while (others.next());
    return true;
  }

 private:
  /// In strips of columns, so that the output lines being filled stay in the cache.
  void transpose(const std::byte* from, std::byte* to, int64_t size) const {
    constexpr int64_t kStrip = 256;
    Copy strip = matrix_;
    for (int64_t column = 0; column < matrix_.columns; column += kStrip) {
      strip.from = from + column * size;
      strip.to = to + column * matrix_.to_stride;
      strip.columns = std::min(kStrip, matrix_.columns - column);
      kernels_.transpose(size)(strip);
    }
  }

  const Kernels& kernels_;
  const TensorDecl& output_;
  DType storage_;
  Box others_;
  Shape output_strides_;
  Copy matrix_{};
};

}  // namespace

std::unique_ptr<TunedKernel> makeTransposition(const NodeView& node, const Kernels& kernels) {
  Box box = boxOf(node);
  if (box.lengths.empty() || box.input_strides.back() == 1) return nullptr;
  return std::make_unique<Transposition>(node, std::move(box), kernels);
}

}  // namespace assay::fast
