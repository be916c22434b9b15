// The geometry of convolutions and pools: which input pixels and kernel positions meet in each
// output pixel.
#pragma once

#include <array>
#include <cstdint>

#include "graph/graph.h"

namespace assay {

/// The kernel positions along one axis that fall on the input, in ascending order.
struct AxisTaps {
  int64_t count;
  int64_t first_kernel;
  int64_t kernel_step;
  int64_t first_input;
  int64_t input_step;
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
    for (int64_t d = 0; d < taps_[0].count; ++d) {
      const Tap plane = descend({batch_, 0}, 0, d);
      for (int64_t y = 0; y < taps_[1].count; ++y) {
        const Tap row = descend(plane, 1, y);
        for (int64_t x = 0; x < taps_[2].count; ++x) {
          const Tap tap = descend(row, 2, x);
          visit(tap.input, tap.kernel);
        }
      }
    }
  }

 private:
  struct Tap {
    int64_t input;
    int64_t kernel;
  };

  Tap descend(Tap outer, size_t axis, int64_t index) const {
    const AxisTaps& taps = taps_[axis];
    return {outer.input * axes_[axis].input + taps.first_input + index * taps.input_step,
            outer.kernel * axes_[axis].kernel + taps.first_kernel + index * taps.kernel_step};
  }

  const Axes& axes_;
  int64_t batch_;
  std::array<AxisTaps, 3> taps_;
};

bool isPool(Op op);

/// The kernel's size along each spatial axis: an attribute of a pool, or part of the weights'
/// shape. Empty if the weights have the wrong rank.
Shape kernelSizeOf(Op op, const Attributes& attributes, const Shape& weights);

/// The axes of a node that passed its checks. A pool has no weights.
Window::Axes windowAxesOf(Op op, const Attributes& attributes, const Shape& input,
                          const Shape& output, const Shape& weights = {});

}  // namespace assay
