// The pools and the REDUCE operators.
#include <algorithm>
#include <limits>

#include "core/elements.h"
#include "core/shape.h"
#include "fast/producer.h"
#include "fast/window.h"

namespace assay::fast {
namespace {

/// How an operator combines the elements under its window.
struct Folding {
  Fold fold;
  double initial;
  DType type;
  DType lane;

  DType element() const { return lane == DType::Int32 ? elementTypeOf(type) : lane; }
  bool rounds() const { return fold == Fold::Sum || fold == Fold::Product; }
};

std::optional<Folding> foldingOf(const NodeView& node) {
  const DType type = node.input(0).type;
  const DType lane = laneOf(node.mode(), type);
  if (lane == DType::Unknown) return {};
  const bool is_float = isFloat(type);
  const bool is_narrow = lane == DType::Fp32 && type != DType::Fp32;
  const auto extreme = [&](Fold plain, Fold ignoring_nan, int sign) -> Folding {
    using Limits = std::numeric_limits<double>;
    if (is_float && node.ignoresNan()) return {ignoring_nan, Limits::quiet_NaN(), type, lane};
    if (is_float) return {plain, -sign * Limits::infinity(), type, lane};
    const Bounds bounds = boundsOf(rangeOf(type));
    return {plain, sign > 0 ? bounds.low : bounds.high, type, lane};
  };

  switch (node.op()) {
    case Op::MaxPool2d:
    case Op::ReduceAny:
    case Op::ReduceMax: return extreme(Fold::Max, Fold::MaxIgnoringNan, 1);
    case Op::ReduceAll:
    case Op::ReduceMin: return extreme(Fold::Min, Fold::MinIgnoringNan, -1);
    case Op::ReduceProduct:
      if (is_narrow) return {};
      return Folding{Fold::Product, 1, type, lane};
    default:
      // An fp16 accumulator rounds after every step.
      const DType accumulator = node.op() == Op::AvgPool2d ? node.attributes().acc_type : type;
      if (is_narrow && accumulator == DType::Fp16) return {};
      return Folding{is_float ? Fold::Sum : Fold::CheckedSum, 0, type, lane};
  }
}

class WindowFold : public Producer {
 public:
  WindowFold(const SlidingWindow& window, const Folding& folding)
      : window_(window), folding_(folding) {}

  int64_t width() const override { return window_.channels; }

  Value begin(ProgramBuilder& builder) const override {
    if (!isFloat(folding_.type)) return builder.produced(folding_.lane, rangeOf(folding_.type));
    const Value folded = builder.produced(folding_.lane);
    return folding_.rounds() ? builder.roundTo(folding_.type, folded) : folded;
  }

  void produce(std::span<const Tensor* const> inputs, ProgramRun& run,
               Workspace& workspace) const override {
    slide(*inputs[0], workspace.kernels.fold(folding_.fold, folding_.element()), run, workspace);
  }

 protected:
  void slide(const Tensor& input, const std::function<bool(Taps&)>& fold, ProgramRun& run,
             Workspace& workspace) const {
    const Taps taps{.input = window_.elementsOf(input, folding_.element(), workspace),
                    .initial = folding_.initial};
    window_.slide(taps, folding_.element(), folding_.lane, fold, run, workspace);
  }

  SlidingWindow window_;
  Folding folding_;
};

class AveragePool : public WindowFold {
 public:
  AveragePool(const NodeView& node, const SlidingWindow& window, const Folding& folding)
      : WindowFold(window, folding) {
    if (isFloat(folding.type)) return;
    input_zero_point_ = integerAt(node.constant(1), 0);
    output_zero_point_ = static_cast<int32_t>(integerAt(node.constant(2), 0));
  }

  /// The most taps for which no integer sum can overflow, and a float type holds the count.
  static int64_t mostTaps(const Folding& folding) {
    if (folding.type == DType::Int16) return 1 << 15;
    return folding.lane == DType::Fp32 && folding.type != DType::Fp32 ? 1 << 8 : 1 << 22;
  }

  void produce(std::span<const Tensor* const> inputs, ProgramRun& run,
               Workspace& workspace) const override {
    const FoldKernel sum = workspace.kernels.fold(folding_.fold, folding_.element());
    const LaneKernel divide = workspace.kernels.lanes(
        isFloat(folding_.type) ? LaneOp::Divide : LaneOp::Scale, folding_.lane);
    const auto average = [&](Taps& taps) {
      const int64_t count = taps.rows * taps.columns;
      taps.initial = static_cast<double>(-input_zero_point_ * count);
      const Lanes sums{taps.results,
                       {{taps.results, -1}},
                       taps.pixels,
                       taps.channels,
                       run.strideOf(taps.channels)};
      if (!sum(taps)) return false;
      if (folding_.lane == DType::Int32) return scale(divide, sums, count);
      return folding_.lane == DType::Fp32 ? divideAs<float>(divide, sums, count)
                                          : divideAs<double>(divide, sums, count);
    };
    slide(*inputs[0], average, run, workspace);
  }

 private:
  template <class T>
  static std::array<T, kMostVectorBytes / sizeof(T)> repeated(int64_t value) {
    std::array<T, kMostVectorBytes / sizeof(T)> lanes;
    lanes.fill(static_cast<T>(value));
    return lanes;
  }

  template <class T>
  static bool divideAs(LaneKernel divide, Lanes sums, int64_t count) {
    const auto divisor = repeated<T>(count);
    sums.operands[1] = {reinterpret_cast<const std::byte*>(divisor.data()), 0};
    return divide(sums);
  }

  bool scale(LaneKernel kernel, Lanes sums, int64_t count) const {
    const Scale reciprocal = reciprocalScale(count);
    const auto multipliers = repeated<int32_t>(reciprocal.multiplier);
    const auto shifts = repeated<int32_t>(reciprocal.shift);
    const LaneConstants constants{.bounds = boundsOf(rangeOf(folding_.type)),
                                  .table = multipliers.data(),
                                  .shifts = shifts.data(),
                                  .output_zero_point = output_zero_point_};
    sums.constants = &constants;
    return kernel(sums);
  }

  int64_t input_zero_point_ = 0;
  int32_t output_zero_point_ = 0;
};

/// A reduction of the innermost axis. Lanes must be different outputs, so rows are transposed
/// first.
class RowFold : public WindowFold {
 public:
  using WindowFold::WindowFold;

  int64_t width() const override { return window_.batch; }

  void produce(std::span<const Tensor* const> inputs, ProgramRun& run,
               Workspace& workspace) const override {
    const Kernels& kernels = workspace.kernels;
    const int64_t size = sizeOf(folding_.element());
    const int64_t length = window_.x.input;
    const int64_t most_rows = size == 1 ? 2 * kernels.vector_bytes : kernels.vector_bytes;
    const std::byte* input = workspace.elementsOf(*inputs[0], folding_.element());
    std::vector<std::byte*> scratches(
        run.hireWorkers(inputs[0]->size() / 2, ceilDivide(width(), most_rows)));
    for (std::byte*& scratch : scratches)
      scratch = workspace.allocateZeros(std::min(most_rows, width()) * length * size);

    run.forEachTile(most_rows, [&](const Tile& tile, int worker) {
      kernels.transpose(size)({input + tile.first_column * length * size, length * size,
                               scratches[worker], tile.columns * size, tile.columns, length});
      const Taps taps{.input = scratches[worker],
                      .pixels = 1,
                      .channels = tile.columns,
                      .rows = 1,
                      .columns = length,
                      .column_step = tile.columns * size,
                      .initial = folding_.initial,
                      .results = run.producedTile(worker)};
      if (!kernels.fold(folding_.fold, folding_.element())(taps)) run.fail();
    });
  }
};

}  // namespace

std::unique_ptr<Producer> makePool(const NodeView& node) {
  const auto folding = foldingOf(node);
  if (!folding) return nullptr;
  const auto window = SlidingWindow::of(node);
  if (node.op() == Op::MaxPool2d) return std::make_unique<WindowFold>(window, *folding);
  if (!node.hasConstantsFrom(1) ||
      window.y.kernel * window.x.kernel > AveragePool::mostTaps(*folding))
    return nullptr;
  return std::make_unique<AveragePool>(node, window, *folding);
}

std::unique_ptr<Producer> makeReduction(const NodeView& node) {
  const auto folding = foldingOf(node);
  if (!folding) return nullptr;
  const AxisSplit split = splitAt(node.input(0).shape, static_cast<int>(node.attributes().axis));
  const SlidingWindow window{
      split.outer, {}, {.input = split.length, .kernel = split.length}, split.inner};
  if (split.inner == 1) return std::make_unique<RowFold>(window, *folding);
  return std::make_unique<WindowFold>(window, *folding);
}

}  // namespace assay::fast
