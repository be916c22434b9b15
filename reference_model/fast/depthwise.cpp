#include "core/shape.h"
#include "core/strided_copy.h"
#include "fast/anchor.h"
#include "fast/integer_depthwise.h"

namespace assay::fast {
namespace {

class Depthwise : public Anchor {
 public:
  Depthwise(const NodeView& node, const ProductSum& sum)
      : sum_(sum),
        window_(SlidingWindow::of(node)),
        element_(sum.lane() == DType::Int32 ? DType::Int8 : sum.lane()),
        multiplier_(node.input(1).shape[3]) {}

  int64_t width() const override { return window_.channels; }
  Value begin(EpilogueBuilder& builder) const override { return sum_.begin(builder); }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    const std::byte* const bias = sum_.bias(inputs, workspace);
    if (bias == nullptr) return run.fail();
    const std::byte* const input = inputOf(*inputs[0], workspace);
    if (element_ == DType::Int8)
      return convolveIntegersDepthwise(window_, sum_, input, *inputs[1], bias, run, workspace);
    const int64_t tap_bytes = window_.channels * sizeOf(sum_.lane());
    const WindowArgs args{.input = input,
                          .weights = workspace.copyOf(*inputs[1], element_, sum_.weightZeroPoint()),
                          .weight_row_step = window_.x.kernel * tap_bytes,
                          .weight_column_step = tap_bytes,
                          .bias = bias};
    const Reduction reduction =
        sum_.isInFp16() ? Reduction::Fp16WeightedSum : Reduction::WeightedSum;
    window_.slide(args, element_, sum_.lane(), workspace.kernels.reduce(reduction, element_), run,
                  workspace);
  }

 private:
  /// With one channel for each of the output's.
  const std::byte* inputOf(const Tensor& input, Workspace& workspace) const {
    if (multiplier_ == 1) return workspace.vectorsOf(input, element_, window_.channels);
    std::byte* repeated = workspace.allocate(input.size() * multiplier_ * sizeOf(element_));
    stridedCopy({multiplier_, input.size()}, storageBytes(element_),
                {workspace.elementsOf(input, element_), {0, 1}}, {repeated, {1, multiplier_}});
    return repeated;
  }

  ProductSum sum_;
  SlidingWindow window_;
  DType element_;
  int64_t multiplier_;
};

}  // namespace

std::unique_ptr<Anchor> makeDepthwise(const NodeView& node) {
  if (laneOf(node.mode(), node.input(0).type) == DType::Unknown) return nullptr;
  const Shape& weights = node.input(1).shape;
  const auto sum = ProductSum::of(node, weights[0] * weights[1]);
  // The input is repeated for each multiple, which long strides could make larger than all else.
  const int64_t input = elementCount(node.input(0).shape);
  const int64_t repeated = saturatingMultiply(input, weights[3]);
  if (!sum || repeated > 16 * (input + elementCount(node.output().shape))) return nullptr;
  if (sum->lane() == DType::Int32 && !suitsIntegerDepthwise(SlidingWindow::of(node)))
    return nullptr;
  return std::make_unique<Depthwise>(node, *sum);
}

}  // namespace assay::fast
