#include "cause/unfolded_window.h"

#include <algorithm>
#include <limits>

#include "cause/datapath.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// The most elements that are unfolded at once.
constexpr int64_t kMaxElements = int64_t{1} << 26;
/// Edited sizes and positions stay within this, so that sums and products of them cannot overflow.
constexpr IntegerRange kPositions{-(1 << 20), 1 << 20};
/// Where a tap of a transposed window lies that no input reaches.
constexpr int64_t kNoTap = INT64_MIN;

void checkAttributes(const Attributes& edited, const Attributes& given) {
  for (const auto list :
       {&Attributes::kernel, &Attributes::stride, &Attributes::dilation, &Attributes::pad}) {
    const IntegerRange range{list == &Attributes::pad ? kPositions.lowest : 1, kPositions.highest};
    const auto is_legal = [&](int64_t value) { return range.contains(value); };
    if ((edited.*list).size() != (given.*list).size() ||
        !std::ranges::all_of(edited.*list, is_legal))
      throw BadEdit{"an attribute of its window has the wrong length, or a value out of range"};
  }
}

/// For each output position of a range and each tap: the position of the input that it reads.
std::vector<int64_t> positionsAlong(const WindowAxis& window, int64_t axis, int64_t first,
                                    int64_t count, std::span<const Edit* const> edits) {
  Bindings bindings;
  bindings[Symbol::Stride] = window.stride;
  bindings[Symbol::Dilation] = window.dilation;
  bindings[Symbol::Pad] = window.pad_before;
  bindings[Symbol::Kernel] = window.kernel;
  bindings[Symbol::Length] = window.is_transposed ? window.output : window.input;
  const auto position_of = [&](int64_t outer, int64_t tap) {
    int64_t position = outer * window.stride + tap * window.dilation +
                       (window.is_transposed ? 1 : -1) * window.pad_before;
    bindings[Symbol::Outer] = outer;
    bindings[Symbol::Tap] = tap;
    for (const Edit* edit : edits) {
      if (edit->kind != Edit::Kind::Window || !edit->formula ||
          (edit->axis != 0 && edit->axis != axis))
        continue;
      bindings[Symbol::Position] = position;
      position = edit->formula(bindings).whole();
    }
    return kPositions.clip(position);
  };

  std::vector<int64_t> positions(count * window.kernel, kNoTap);
  for (int64_t tap = 0; tap < window.kernel; ++tap) {
    for (int64_t k = 0; !window.is_transposed && k < count; ++k)
      positions[k * window.kernel + tap] = position_of(first + k, tap);
    // A transposed window is placed in the output, once for each position of the input.
    for (int64_t from = 0; window.is_transposed && from < window.input; ++from) {
      const int64_t k = position_of(from, tap) - first;
      if (k >= 0 && k < count) positions[k * window.kernel + tap] = from;
    }
  }
  return positions;
}

/// The value of an element that changes nothing in the result.
double neutralValue(const Operation& part, DType type) {
  if (part.def().zeroPointOf(0)) return part.zeroPointOf(0);
  return isFloat(type) ? lowestOf(type) : static_cast<double>(signedRange(bitWidth(type)).lowest);
}

}  // namespace

int64_t unfoldedSize(const Operation& whole, const Box& box) {
  int64_t size = elementCount(box.size) / box.size.back() * whole.operand(0).shape().back();
  for (const WindowAxis& axis : whole.windowAxes()) size = saturatingMultiply(size, axis.kernel);
  return size;
}

void unfoldWindow(Operation& part, const Operation& whole, const CropPlan& plan, const View& input,
                  std::span<const Edit* const> edits, std::vector<int64_t>& counts) {
  Attributes& attributes = part.node.attributes;
  checkAttributes(attributes, whole.node.attributes);
  const Window::Axes axes = part.windowAxes();
  const Shape& source = input.shape();
  const size_t channel = source.size() - 1;
  const Box& read = plan.operands[0];
  Box computed = plan.wanted;
  computed.start[channel] = plan.computed.start[channel];
  computed.size[channel] = plan.computed.size[channel];

  Shape unfolded = computed.size;
  unfolded[channel] = read.size[channel];
  Shape kernel;
  for (size_t axis = 1; axis < channel; ++axis) {
    kernel.push_back(axes[axes.size() - (channel - axis)].kernel);
    unfolded[axis] *= kernel.back();
  }
  if (elementCount(unfolded) > kMaxElements) throw BadEdit{"its window is too large to be edited"};
  std::vector<std::vector<int64_t>> positions(channel);
  for (size_t axis = 1; axis < channel; ++axis) {
    positions[axis] =
        positionsAlong(axes[axes.size() - (channel - axis)], static_cast<int64_t>(axis),
                       computed.start[axis], computed.size[axis], edits);
  }

  std::optional<double> fill;
  bool is_unchecked = false;
  for (const Edit* edit : edits) {
    if (edit->kind != Edit::Kind::Window) continue;
    fill = edit->fill ? edit->fill : fill;
    is_unchecked = is_unchecked || edit->is_unchecked;
  }
  const bool averages = unitOf(part.def()) == Unit::Average;
  if (averages) counts.assign(elementCount(computed.size) / computed.size[channel], 0);
  const Shape pixels(unfolded.begin(), unfolded.end() - 1);
  std::vector<int64_t> indices;
  indices.reserve(elementCount(unfolded));
  forEachCoordinates(Box::whole(pixels), [&](const Shape& at) {
    int64_t pixel = computed.start[0] + at[0];
    int64_t output = at[0];
    bool is_inside = true;
    for (size_t axis = 1; axis < channel; ++axis) {
      const int64_t position = positions[axis][at[axis]];
      const bool is_checked = !is_unchecked || axis + 1 < channel;
      is_inside = is_inside && position != kNoTap &&
                  (!is_checked || (position >= 0 && position < source[axis]));
      if (is_inside) pixel = pixel * source[axis] + position;
      output = output * computed.size[axis] + at[axis] / kernel[axis - 1];
    }
    if (averages && (is_inside || fill)) ++counts[output];
    for (int64_t c = read.start[channel]; c < read.end(channel); ++c)
      indices.push_back(is_inside ? pixel * source[channel] + c : kFilled);
  });
  const double outside = fill.value_or(neutralValue(part, whole.operand(0).type()));
  part.operands[0] = input.gather(unfolded, std::move(indices), outside);

  if (part.def().window.kind == WindowDef::Kind::Transposed) part.node.op = Op::Conv2d;
  attributes.stride = kernel;
  attributes.pad.assign(2 * kernel.size(), 0);
  if (part.def().window.hasDilation()) attributes.dilation.assign(kernel.size(), 1);
  part.outputs[part.slot].shape = computed.size;
  part.kept = plan.wanted.within(computed);
}

}  // namespace assay
