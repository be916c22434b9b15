// The geometry of convolutions and pools: which input pixels and kernel positions meet in each
// output pixel.
#pragma once

#include <array>
#include <cstdint>
#include <iterator>

#include "graph/graph.h"

namespace assay {

/// A position in the kernel, and the position in the input that it meets.
struct Tap {
  int64_t kernel;
  int64_t input;
};

/// The taps along one axis that fall on the input, by ascending kernel position: those for which
/// the specification's `0 <= y < IH` holds. A range-based for loop goes through them.
struct AxisTaps {
  int64_t count;
  Tap first;
  Tap step;

  AxisTaps begin() const { return *this; }
  std::default_sentinel_t end() const { return {}; }
  bool operator==(std::default_sentinel_t) const { return count == 0; }
  Tap operator*() const { return first; }
  void operator++() {
    --count;
    first = {first.kernel + step.kernel, first.input + step.input};
  }
};

struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  /// The stride spreads the input out, in place of thinning the output.
  bool is_transposed = false;

  AxisTaps tapsAt(int64_t output_position) const;
};

/// The window of one output pixel. Padding is skipped, never read as zero.
class Window {
 public:
  /// Depth, height and width. A 2D operator has a depth of 1.
  using Axes = std::array<WindowAxis, 3>;

  Window(const Axes& axes, int64_t output_pixel);

  int64_t tapCount() const { return taps_[0].count * taps_[1].count * taps_[2].count; }

  /// Calls `visit(input_pixel, kernel_position)` in the specification's order. Both are row-major
  /// indices over all axes but the channels.
  template <class Visit>
  void forEachTap(Visit visit) const {
    const auto& [depth, height, width] = axes_;
    for (const auto [kd, d] : taps_[0]) {
      for (const auto [ky, y] : taps_[1]) {
        for (const auto [kx, x] : taps_[2]) {
          visit(((batch_ * depth.input + d) * height.input + y) * width.input + x,
                (kd * height.kernel + ky) * width.kernel + kx);
        }
      }
    }
  }

 private:
  const Axes& axes_;
  int64_t batch_;
  std::array<AxisTaps, 3> taps_;
};

/// [n, od, oy, ox] of the output pixel at a row-major index.
std::array<int64_t, 4> outputPosition(const Window::Axes& axes, int64_t output_pixel);

bool isPool(Op op);

/// The kernel's size along each spatial axis: an attribute of a pool, or part of the weights'
/// shape. Empty if the weights have the wrong rank.
Shape kernelSizeOf(Op op, const Attributes& attributes, const Shape& weights);

/// The axes of a node that passed its checks. A pool has no weights.
Window::Axes windowAxesOf(Op op, const Attributes& attributes, const Shape& input,
                          const Shape& output, const Shape& weights = {});

}  // namespace assay
