// The pools and the REDUCE operators.
#include <algorithm>
#include <limits>

#include "core/elements.h"
#include "core/shape.h"
#include "fast/anchor.h"
#include "fast/window.h"

namespace assay::fast {
namespace {

/// How an operator combines the elements under its window.
struct Reducer {
  Reduction reduction;
  double initial;
  DType type;
  DType lane;

  DType element() const { return lane == DType::Int32 ? elementTypeOf(type) : lane; }
  bool rounds() const { return reduction == Reduction::Sum || reduction == Reduction::Product; }
};

std::optional<Reducer> reducerOf(const NodeView& node) {
  const DType type = node.input(0).type;
  const DType lane = laneOf(node.mode(), type);
  if (lane == DType::Unknown) return {};
  const bool is_float = isFloat(type);
  const bool is_narrow = lane == DType::Fp32 && type != DType::Fp32;
  const auto extreme = [&](Reduction plain, Reduction ignoring_nan, int sign) -> Reducer {
    using Limits = std::numeric_limits<double>;
    if (is_float && node.ignoresNan()) return {ignoring_nan, Limits::quiet_NaN(), type, lane};
    if (is_float) return {plain, -sign * Limits::infinity(), type, lane};
    const Bounds bounds = boundsOf(rangeOf(type));
    return {plain, sign > 0 ? bounds.low : bounds.high, type, lane};
  };

  switch (node.op()) {
    case Op::MaxPool2d:
    case Op::ReduceAny:
    case Op::ReduceMax: return extreme(Reduction::Max, Reduction::MaxIgnoringNan, 1);
    case Op::ReduceAll:
    case Op::ReduceMin: return extreme(Reduction::Min, Reduction::MinIgnoringNan, -1);
    case Op::ReduceProduct:
      if (is_narrow) return {};
      return Reducer{Reduction::Product, 1, type, lane};
    default:
      const DType accumulator = node.op() == Op::AvgPool2d ? node.attributes().acc_type : type;
      if (is_narrow && accumulator == DType::Fp16)
        return Reducer{Reduction::Fp16Sum, 0, type, lane};
      return Reducer{is_float ? Reduction::Sum : Reduction::CheckedSum, 0, type, lane};
  }
}

class WindowReduction : public Anchor {
 public:
  WindowReduction(const SlidingWindow& window, const Reducer& reducer)
      : window_(window), reducer_(reducer) {}

  int64_t width() const override { return window_.channels; }

  Value begin(EpilogueBuilder& builder) const override {
    if (!isFloat(reducer_.type)) return builder.produced(reducer_.lane, rangeOf(reducer_.type));
    const Value folded = builder.produced(reducer_.lane);
    return reducer_.rounds() ? builder.roundTo(reducer_.type, folded) : folded;
  }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    slide(*inputs[0], workspace.kernels.reduce(reducer_.reduction, reducer_.element()), run,
          workspace);
  }

 protected:
  void slide(const Tensor& input, const std::function<bool(WindowArgs&)>& reduce, EpilogueRun& run,
             Workspace& workspace) const {
    const WindowArgs args{.input = workspace.vectorsOf(input, reducer_.element(), window_.channels),
                          .initial = reducer_.initial};
    window_.slide(args, reducer_.element(), reducer_.lane, reduce, run, workspace);
  }

  SlidingWindow window_;
  Reducer reducer_;
};

class AveragePool : public WindowReduction {
 public:
  AveragePool(const NodeView& node, const SlidingWindow& window, const Reducer& reducer)
      : WindowReduction(window, reducer) {
    if (isFloat(reducer.type)) return;
    input_zero_point_ = integerAt(node.constant(1), 0);
    output_zero_point_ = static_cast<int32_t>(integerAt(node.constant(2), 0));
  }

  /// The most taps for which no integer sum can overflow, and a float type holds the count.
  static int64_t maxTaps(const Reducer& reducer) {
    if (reducer.type == DType::Int16) return 1 << 15;
    return reducer.lane == DType::Fp32 && reducer.type != DType::Fp32 ? 1 << 8 : 1 << 22;
  }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    const ReduceKernel sum = workspace.kernels.reduce(reducer_.reduction, reducer_.element());
    const LaneKernel divide = workspace.kernels.lanes(
        isFloat(reducer_.type) ? LaneOp::Divide : LaneOp::Scale, reducer_.lane);
    const auto average = [&](WindowArgs& args) {
      const int64_t count = args.rows * args.columns;
      args.initial = static_cast<double>(-input_zero_point_ * count);
      const Lanes sums{args.results,
                       {{args.results, -1}},
                       args.pixels,
                       args.channels,
                       run.strideOf(args.channels)};
      if (!sum(args)) return false;
      if (reducer_.lane == DType::Int32) return scale(divide, sums, count);
      return reducer_.lane == DType::Fp32 ? divideAs<float>(divide, sums, count)
                                          : divideAs<double>(divide, sums, count);
    };
    slide(*inputs[0], average, run, workspace);
  }

 private:
  template <class T>
  static std::array<T, kMaxVectorBytes / sizeof(T)> repeated(int64_t value) {
    std::array<T, kMaxVectorBytes / sizeof(T)> lanes;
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
    const LaneConstants constants{.bounds = boundsOf(rangeOf(reducer_.type)),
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
class RowReduction : public WindowReduction {
 public:
  using WindowReduction::WindowReduction;

  int64_t width() const override { return window_.batch; }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    const Kernels& kernels = workspace.kernels;
    const int64_t size = sizeOf(reducer_.element());
    const int64_t length = window_.x.input;
    const int64_t max_rows = size == 1 ? 2 * kernels.vector_bytes : kernels.vector_bytes;
    const std::byte* input = workspace.elementsOf(*inputs[0], reducer_.element());
    std::vector<std::byte*> scratches(
        run.reserveWorkers(inputs[0]->size() / 2, ceilDivide(width(), max_rows)));
    for (std::byte*& scratch : scratches)
      scratch = workspace.allocateZeros(std::min(max_rows, width()) * length * size);

    run.forEachTile(max_rows, [&](const Tile& tile, int worker) {
      kernels.transpose(size)({input + tile.first_column * length * size, length * size,
                               scratches[worker], tile.columns * size, tile.columns, length});
      const WindowArgs args{.input = scratches[worker],
                            .pixels = 1,
                            .channels = tile.columns,
                            .rows = 1,
                            .columns = length,
                            .column_step = tile.columns * size,
                            .initial = reducer_.initial,
                            .results = run.producedTile(worker)};
      if (!kernels.reduce(reducer_.reduction, reducer_.element())(args)) run.fail();
    });
  }
};

}  // namespace

std::unique_ptr<Anchor> makePool(const NodeView& node) {
  const auto reducer = reducerOf(node);
  if (!reducer) return nullptr;
  const auto window = SlidingWindow::of(node);
  if (node.op() == Op::MaxPool2d) return std::make_unique<WindowReduction>(window, *reducer);
  if (!node.hasConstantsFrom(1) ||
      window.y.kernel * window.x.kernel > AveragePool::maxTaps(*reducer))
    return nullptr;
  return std::make_unique<AveragePool>(node, window, *reducer);
}

std::unique_ptr<Anchor> makeReduction(const NodeView& node) {
  const auto reducer = reducerOf(node);
  if (!reducer) return nullptr;
  const AxisSplit split = splitAt(node.input(0).shape, static_cast<int>(node.attributes().axis));
  const SlidingWindow window{
      split.outer, {}, {.input = split.length, .kernel = split.length}, split.inner};
  if (split.inner == 1) return std::make_unique<RowReduction>(window, *reducer);
  return std::make_unique<WindowReduction>(window, *reducer);
}

}  // namespace assay::fast
