#include "ops/window.h"

#include <algorithm>
#include <cassert>

#include "core/arithmetic.h"
#include "ops/op_def.h"

namespace assay {

AxisTaps WindowAxis::tapsAt(int64_t output_position) const {
  assert(stride >= 1 && dilation >= 1);
  if (is_transposed) {
    // Kernel position k meets input i where i * stride + k is this position.
    const int64_t position = output_position - pad_before;
    const int64_t highest = std::min(floorDivide(position, stride), input - 1);
    const int64_t lowest = std::max<int64_t>(ceilDivide(position - kernel + 1, stride), 0);
    return {std::max<int64_t>(highest - lowest + 1, 0),
            {position - highest * stride, highest},
            {stride, -1}};
  }
  const int64_t start = output_position * stride - pad_before;
  const int64_t first = std::max<int64_t>(ceilDivide(-start, dilation), 0);
  const int64_t end = std::min(ceilDivide(input - start, dilation), kernel);
  return {std::max<int64_t>(end - first, 0), {first, start + first * dilation}, {1, dilation}};
}

Window::Window(const Axes& axes, int64_t output_pixel) : axes_(axes) {
  const auto [n, od, oy, ox] = outputPosition(axes, output_pixel);
  batch_ = n;
  taps_ = {axes[0].tapsAt(od), axes[1].tapsAt(oy), axes[2].tapsAt(ox)};
}

std::array<int64_t, 4> outputPosition(const Window::Axes& axes, int64_t output_pixel) {
  const auto& [depth, height, width] = axes;
  const int64_t row = output_pixel / width.output;
  const int64_t plane = row / height.output;
  return {plane / depth.output, plane % depth.output, row % height.output,
          output_pixel % width.output};
}

bool isPool(Op op) { return isOf(Family::Pool, op); }

Shape kernelSizeOf(Op op, const Attributes& attributes, const Shape& weights) {
  const WindowDef window = windowOf(op);
  assert(window);
  if (window.kind == WindowDef::Kind::Pool) return attributes.kernel;
  if (weights.size() != window.axes + 2) return {};
  if (window.kind == WindowDef::Kind::Depthwise) return {weights.begin(), weights.end() - 2};
  return {weights.begin() + 1, weights.end() - 1};
}

Window::Axes windowAxesOf(Op op, const Attributes& attributes, const Shape& input,
                          const Shape& output, const Shape& weights) {
  const Shape kernel = kernelSizeOf(op, attributes, weights);
  const WindowDef window = windowOf(op);
  Window::Axes axes;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    axes[axes.size() - kernel.size() + axis] = {
        .input = input[axis + 1],
        .output = output[axis + 1],
        .kernel = kernel[axis],
        .stride = attributes.stride[axis],
        .dilation = window.hasDilation() ? attributes.dilation[axis] : 1,
        .pad_before = attributes.pad[2 * axis],
        .is_transposed = window.kind == WindowDef::Kind::Transposed};
  }
  return axes;
}

}  // namespace assay
