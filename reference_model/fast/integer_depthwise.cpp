// A lane of the dot product instructions takes two or four terms at once. So the lines of the input
// that one line of the output meets are first interleaved, that many at a time. Each step of the
// kernel then takes one column of the window, for a group of its lines.
#include "fast/integer_depthwise.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "fast/matrix_product.h"

namespace assay::fast {
namespace {

constexpr int64_t kLaneSize = 4;
constexpr int64_t kMaxTileColumns = 256;
/// The lanes that are interleaved for one tile are to fit the first-level cache.
constexpr int64_t kLineBytes = 24 << 10;

class IntegerDepthwise {
 public:
  IntegerDepthwise(const SlidingWindow& window, const ProductSum& sum, const std::byte* input,
                   EpilogueRun& run, Workspace& workspace)
      : window_(window),
        format_(sum, workspace.kernels),
        input_(input),
        run_(run),
        workspace_(workspace),
        interleave_(workspace.kernels.interleave(format_.form)),
        depthwise_(workspace.kernels.depthwise(format_.form)),
        groups_(ceilDivide(window.y.kernel, format_.elementsPerLane())),
        weight_step_(run.strideOf(window.channels) * kLaneSize) {
    const WindowAxis& x = window.x;
    const int64_t across = ceilDivide(window.channels, kMaxTileColumns);
    columns_ =
        std::min(roundUp(ceilDivide(window.channels, across), workspace.kernels.vector_bytes),
                 run.strideOf(window.channels));
    const int64_t fitting = kLineBytes / (groups_ * pixelBytes() * std::min(x.stride, x.kernel));
    const int64_t most = std::clamp<int64_t>(fitting, 1, kTileElements / columns_);
    pixels_ = ceilDivide(x.output, ceilDivide(x.output, most));
    // Windows that lie far apart, or whose taps do, get a run of pixels for each of their columns.
    shares_taps_ = reachOf(pixels_) <= pixels_ * x.kernel;
    group_bytes_ = (shares_taps_ ? reachOf(pixels_) : pixels_ * x.kernel) * pixelBytes();
    steps_.reserve(groups_ * x.kernel);
    for (int64_t step = 0; step < groups_ * x.kernel; ++step) {
      steps_.push_back(step / x.kernel * group_bytes_ +
                       step % x.kernel * (shares_taps_ ? x.dilation : pixels_) * pixelBytes());
    }
    const int64_t line_bytes = x.input * window.channels;
    padding_ = static_cast<std::byte*>(
        std::memset(workspace.allocate(line_bytes), sum.inputZeroPoint(), line_bytes));
  }

  void run(const Tensor& weights, const std::byte* bias) {
    const int64_t prepared_bytes = (std::ssize(steps_) + 1) * weight_step_;
    prepared_ = workspace_.keep(prepared_bytes);
    if (prepared_ == nullptr) prepared_ = workspace_.allocate(prepared_bytes);
    if (!workspace_.isPrepared()) {
      prepareWeights(weights);
      prepareBias(bias);
    }

    const int64_t lines = window_.batch * window_.y.output;
    const int64_t vectors =
        lines * window_.x.output * (weight_step_ / workspace_.kernels.vector_bytes);
    const int workers = run_.reserveWorkers(saturatingMultiply(vectors, std::ssize(steps_)));
    std::byte* const scratch = workspace_.allocate(workers * groups_ * group_bytes_);
    constexpr int64_t kTasksPerWorker = 4;
    const int64_t per_task = ceilDivide(lines, workers * kTasksPerWorker);
    workspace_.workers.run(ceilDivide(lines, per_task), workers, [&](int64_t task, int worker) {
      const int64_t end = std::min(lines, (task + 1) * per_task);
      for (int64_t line = task * per_task; line < end && !run_.failed(); ++line)
        convolveLine(line, scratch + worker * groups_ * group_bytes_, worker);
    });
  }

 private:
  /// The size of an interleaved pixel.
  int64_t pixelBytes() const { return columns_ * kLaneSize; }
  /// How many pixels of the input lie under so many windows in a row.
  int64_t reachOf(int64_t pixels) const {
    return (pixels - 1) * window_.x.stride + (window_.x.kernel - 1) * window_.x.dilation + 1;
  }
  /// The prepared memory holds the weights of each step, and then the biases.
  std::byte* biases() const { return prepared_ + std::ssize(steps_) * weight_step_; }

  void prepareWeights(const Tensor& weights) {
    const int64_t per_lane = format_.elementsPerLane();
    const int64_t line_bytes = window_.x.kernel * window_.channels;
    // The last group is filled up with lines that stand for zero.
    std::byte* const padded = workspace_.allocate(groups_ * per_lane * line_bytes);
    std::memset(padded, format_.weight_offset, groups_ * per_lane * line_bytes);
    std::memcpy(padded, weights.data<std::byte>(), weights.size());
    for (int64_t group = 0; group < groups_; ++group) {
      Interleaving runs{{},
                        per_lane,
                        window_.channels,
                        prepared_ + group * window_.x.kernel * weight_step_,
                        weight_step_,
                        window_.x.kernel,
                        window_.channels,
                        format_.weight_offset};
      for (int64_t i = 0; i < per_lane; ++i)
        runs.sources[i] = padded + (group * per_lane + i) * line_bytes;
      interleave_(runs);
    }
  }

  /// A window that stands for zeros must give the bias, so what it gives instead is taken off.
  void prepareBias(const std::byte* bias) {
    auto* const sums = reinterpret_cast<uint32_t*>(std::memset(biases(), 0, weight_step_));
    std::byte* const zeros = workspace_.allocate(weight_step_);
    std::memset(zeros, static_cast<int>(format_.zero), weight_step_);
    const std::vector<int64_t> same_place(steps_.size());
    depthwise_({zeros,
                1,
                0,
                same_place.data(),
                std::ssize(steps_),
                prepared_,
                weight_step_,
                biases(),
                {biases(), 0, window_.channels}});
    for (int64_t i = 0; i < window_.channels; ++i)
      sums[i] = reinterpret_cast<const uint32_t*>(bias)[i] - sums[i];
  }

  void convolveLine(int64_t line, std::byte* scratch, int worker) const {
    const WindowAxis& x = window_.x;
    for (int64_t pixel = 0; pixel < x.output; pixel += pixels_) {
      for (int64_t column = 0; column < window_.channels; column += columns_) {
        const Tile tile{line * x.output + pixel, std::min(pixels_, x.output - pixel), column,
                        std::min(columns_, window_.channels - column)};
        const int64_t first_x = pixel * x.stride - x.pad_before;
        for (int64_t group = 0; group < groups_; ++group) {
          Interleaving lines = linesOf(line, group, tile);
          lines.to = scratch + group * group_bytes_;
          if (shares_taps_) interleavePixels(lines, first_x, 1, reachOf(tile.rows));
          for (int64_t tap = 0; !shares_taps_ && tap < x.kernel; ++tap) {
            interleavePixels(lines, first_x + tap * x.dilation, x.stride, tile.rows);
            lines.to += pixels_ * pixelBytes();
          }
        }
        run_.produce(worker, tile, [&](const Target& target) {
          return depthwise_({scratch, tile.rows, (shares_taps_ ? x.stride : 1) * pixelBytes(),
                             steps_.data(), std::ssize(steps_), prepared_ + column * kLaneSize,
                             weight_step_, biases() + column * kLaneSize, target});
        });
      }
    }
  }

  /// The tile's channels at the start of the input's lines that a group meets.
  Interleaving linesOf(int64_t line, int64_t group, const Tile& tile) const {
    const WindowAxis& y = window_.y;
    const int64_t per_lane = format_.elementsPerLane();
    const int64_t line_bytes = window_.x.input * window_.channels;
    const std::byte* const image = input_ + line / y.output * y.input * line_bytes;
    Interleaving lines{.source_count = std::min(per_lane, y.kernel - group * per_lane),
                       .to_stride = pixelBytes(),
                       .lanes = tile.columns,
                       .offset = format_.input_offset};
    for (int64_t i = 0; i < per_lane; ++i) {
      const int64_t at =
          line % y.output * y.stride - y.pad_before + (group * per_lane + i) * y.dilation;
      const bool is_inside = i < lines.source_count && at >= 0 && at < y.input;
      lines.sources[i] = (is_inside ? image + at * line_bytes : padding_) + tile.first_column;
    }
    return lines;
  }

  /// Takes `count` pixels that are `step` apart, any of which may be padding.
  void interleavePixels(Interleaving lines, int64_t first_x, int64_t step, int64_t count) const {
    const auto count_before = [&](int64_t x) {
      return std::clamp<int64_t>(step == 1 ? x - first_x : ceilDivide(x - first_x, step), 0, count);
    };
    const int64_t begin = count_before(0);
    const int64_t end = count_before(window_.x.input);
    const auto zero = static_cast<int>(format_.zero);
    if (begin > 0) std::memset(lines.to, zero, begin * pixelBytes());
    if (end < count) std::memset(lines.to + end * pixelBytes(), zero, (count - end) * pixelBytes());
    if (begin == end) return;
    for (int64_t i = 0; i < format_.elementsPerLane(); ++i)
      lines.sources[i] += (first_x + begin * step) * window_.channels;
    lines.to += begin * pixelBytes();
    lines.source_stride = step * window_.channels;
    lines.runs = end - begin;
    // Pixels without gaps between them make one run.
    if (lines.source_stride == columns_ && lines.lanes == columns_)
      lines.lanes *= std::exchange(lines.runs, 1);
    interleave_(lines);
  }

  const SlidingWindow& window_;
  const GemmFormat format_;
  const std::byte* input_;
  EpilogueRun& run_;
  Workspace& workspace_;
  InterleaveKernel interleave_;
  DepthwiseKernel depthwise_;
  int64_t groups_;
  int64_t weight_step_;
  /// The most channels and pixels of a tile.
  int64_t columns_;
  int64_t pixels_;
  bool shares_taps_;
  int64_t group_bytes_;
  std::vector<int64_t> steps_;
  /// A line of the input's zero point.
  std::byte* padding_;
  std::byte* prepared_ = nullptr;
};

}  // namespace

bool suitsIntegerDepthwise(const SlidingWindow& window) {
  const auto& [batch, y, x, channels] = window;
  constexpr int64_t kAlwaysModest = 128;
  return y.kernel * x.kernel <=
         kAlwaysModest + 8 * std::min(y.kernel, y.input) * std::min(x.kernel, x.input);
}

void convolveIntegersDepthwise(const SlidingWindow& window, const ProductSum& sum,
                               const std::byte* input, const Tensor& weights, const std::byte* bias,
                               EpilogueRun& run, Workspace& workspace) {
  IntegerDepthwise(window, sum, input, run, workspace).run(weights, bias);
}

}  // namespace assay::fast
