// For each kind of operator, the shapes and attributes that give a node the sizes of an edge.
#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "core/shape.h"
#include "generate/edge_layout.h"

namespace assay::generate {
namespace {

using enum Dimension;
using enum WindowDef::Kind;

/// One spatial axis of a window.
struct Slide {
  int64_t input;
  int64_t output;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t before = 0;
  int64_t after = 0;
};

Slide transposedSlide(const EdgeLayout& l, size_t direction, Slide w) {
  if (l.is_fixed[along(KernelDepth, direction)]) {
    // With all of its results, a long kernel would take quadratic time on some devices.
    constexpr int64_t kLongestWhole = 65;
    if (w.kernel > kLongestWhole) w.before = 2 - w.kernel;
  } else if (w.stride == 1) {
    w.before = -(w.kernel - 1) / 2;
    w.after = 1 - w.kernel - w.before;
  }
  w.input = w.output;
  w.output = (w.input - 1) * w.stride + w.before + w.after + w.kernel;
  return w;
}

Slide slideOf(EdgeLayout& l, size_t direction) {
  const WindowDef::Kind kind = windowOf(l.node.op).kind;
  const auto size = [&](Dimension first) { return l.sizes[along(first, direction)]; };
  const auto is_fixed = [&](Dimension first) { return l.is_fixed[along(first, direction)]; };
  Slide w{0, size(Depth), size(KernelDepth), size(StrideDepth), size(DilationDepth)};
  if (kind == Transposed) return transposedSlide(l, direction, w);
  if (kind == Pool) {
    const bool has_long_kernel = l.is_fixed[KernelRows] || l.is_fixed[KernelColumns];
    // The one window then covers its whole axis, as in global pooling.
    if (has_long_kernel) (is_fixed(KernelDepth) ? w.output : w.kernel) = 1;
    if (is_fixed(PadDepth)) w.kernel = size(PadDepth) + 1;
  }
  const int64_t reach = (w.kernel - 1) * w.dilation;
  const bool needs_each_tap = is_fixed(KernelDepth) || w.dilation > 1 || l.is_fixed[WeightElements];
  if (is_fixed(PadDepth)) {
    (l.random.oneIn(3) ? w.after : w.before) = size(PadDepth);
    w.output += std::max<int64_t>(size(PadDepth) - reach, 0);
  } else if (!needs_each_tap) {
    const int64_t most = l.chip.limits[along(PadDepth, direction)];
    w.before = std::min(reach / 2, most);
    w.after = std::min(reach - reach / 2, most);
  }
  w.input = (w.output - 1) * w.stride + reach + 1 - w.before - w.after;
  return w;
}

/// An axis of the image at which the operator can act, or else any.
int64_t drawAxis(EdgeLayout& l, const std::function<bool(size_t)>& suits) {
  std::vector<int64_t> axes;
  for (size_t axis = 0; axis < l.axes.size(); ++axis) {
    if (suits(axis)) axes.push_back(static_cast<int64_t>(axis));
  }
  return axes.empty() ? l.random.between(0, l.lastAxis()) : l.random.pick(axes);
}

int64_t drawLongAxis(EdgeLayout& l) {
  return drawAxis(l, [&](size_t axis) { return l.sizes[l.axes[axis]] > 1; });
}

/// Two shapes that differ along one axis.
struct Nesting {
  int64_t axis;
  Shape inner;
  Shape outer;

  int64_t margin() const { return outer[axis] - inner[axis]; }
};

/// One of the two has the layout's sizes. With an offset as the edge, that is their difference.
Nesting nest(EdgeLayout& l, bool is_inner_given) {
  Nesting nesting{drawLongAxis(l), l.image(), l.image()};
  if (l.is_fixed[Offset]) {
    nesting.axis = l.random.between(0, l.lastAxis());
    nesting.outer[nesting.axis] += l.sizes[Offset];
  } else if (!l.is_plain) {
    const int64_t length = nesting.inner[nesting.axis];
    const int64_t margin = std::min(l.random.pick<int64_t>({1, 1, 3}), l.chip.limits[Offset]);
    if (is_inner_given) nesting.outer[nesting.axis] += margin;
    if (!is_inner_given) nesting.inner[nesting.axis] -= std::min(margin, length - 1);
  }
  return nesting;
}

/// The image's axes in another order, which moves at least one of those that are longer than 1.
Shape drawPermutation(EdgeLayout& l) {
  const Shape image = l.image();
  Shape perms(image.size());
  std::iota(perms.begin(), perms.end(), 0);
  const auto moves = [&] {
    Shape long_axes = perms;
    std::erase_if(long_axes, [&](int64_t axis) { return image[axis] == 1; });
    return !std::ranges::is_sorted(long_axes);
  };
  constexpr int kMaxDraws = 8;
  for (int draw = 0; !l.is_plain && draw < kMaxDraws && !moves(); ++draw) l.random.shuffle(perms);
  return perms;
}

Shape permuted(const Shape& shape, const Shape& perms) {
  Shape result;
  result.reserve(perms.size());
  for (const int64_t axis : perms) result.push_back(shape[axis]);
  return result;
}

}  // namespace

void layOutElementwise(EdgeLayout& l) {
  l.out() = l.image();
  for (size_t i = 0; i < l.node.inputs.size(); ++i) {
    if (isData(defOf(l.node.op).input(i).role)) l.in(i) = l.image();
  }
}

void layOutWindow(EdgeLayout& l) {
  const OpDef& def = defOf(l.node.op);
  const bool is_depthwise = def.window.kind == Depthwise;
  const bool mixes_channels = def.sumsProducts() && !is_depthwise;
  const int64_t depth = l.sizes[mixes_channels ? InputChannels : Channels];
  const int64_t channels = l.sizes[Channels] * l.sizes[Multiplier];
  Attributes& a = l.node.attributes;
  a.kernel = a.stride = a.dilation = a.pad = {};
  l.in(0) = l.out() = {l.sizes[Batch]};
  for (size_t direction = 3 - def.window.axes; direction < 3; ++direction) {
    const Slide w = slideOf(l, direction);
    a.kernel.push_back(w.kernel);
    a.stride.push_back(w.stride);
    a.dilation.push_back(w.dilation);
    a.pad.insert(a.pad.end(), {w.before, w.after});
    l.in(0).push_back(w.input);
    l.out().push_back(w.output);
  }
  l.in(0).push_back(depth);
  l.out().push_back(channels);
  if (def.window.is_in_operands) {
    size_t operand = def.inputIndex(Role::Size);
    for (const Shape& list : {a.kernel, a.stride, a.pad}) l.setList(operand++, list);
  }
  if (!def.sumsProducts()) return;
  Shape& weights = l.in(1) = a.kernel;
  weights.push_back(depth);
  weights.insert(is_depthwise ? weights.end() : weights.begin(),
                 is_depthwise ? l.sizes[Multiplier] : channels);
  l.in(2) = {channels};
  a.local_bound = true;
}

void layOutMatmul(EdgeLayout& l) {
  // The sample's second factor ends in the axis that is summed over if it is transposed.
  const bool is_transposed = l.in(1).back() == l.in(0).back();
  l.in(0) = {l.sizes[Batch], l.sizes[Rows], l.sizes[InputChannels]};
  l.in(1) = {l.sizes[Batch], l.sizes[InputChannels], l.sizes[Channels]};
  if (is_transposed) std::swap(l.in(1)[1], l.in(1)[2]);
  l.out() = {l.sizes[Batch], l.sizes[Rows], l.sizes[Channels]};
}

void layOutReduction(EdgeLayout& l) {
  Shape shape = l.image();
  int64_t& axis = l.node.attributes.axis;
  if (l.is_fixed[Reduced]) {
    axis = l.random.between(0, l.lastAxis());
    if (axis > 0 && axis == l.lastAxis()) shape[axis - 1] = shape[axis];
    shape[axis] = l.sizes[Reduced];
  } else if (l.fixesInput()) {
    // The shortest axis that has anything to reduce.
    const auto rank = [](int64_t length) { return length == 1 ? INT64_MAX : length; };
    axis = std::ranges::min_element(shape, {}, rank) - shape.begin();
  } else {
    const bool fixes_result = l.is_fixed[OutputElements];
    axis = fixes_result ? std::max<int64_t>(l.lastAxis() - 2, 0)
                        : drawAxis(l, [&](size_t k) { return !l.is_fixed[l.axes[k]]; });
    if (!l.is_plain) shape[axis] = std::max<int64_t>(shape[axis], fixes_result ? 2 : 3);
  }
  l.in(0) = shape;
  shape[axis] = 1;
  if (isOf(Family::IndexReduction, l.node.op)) shape.erase(shape.begin() + axis);
  l.out() = shape;
}

void layOutFourier(EdgeLayout& l) {
  const auto length = [&](Dimension axis) {
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(l.sizes[axis])));
  };
  Shape shape{l.sizes[Batch], length(Rows), length(Columns)};
  for (samples::TensorText& operand : l.node.inputs) operand.shape = shape;
  if (l.node.inputs.size() == 1) shape[2] = shape[2] / 2 + 1;
  for (samples::TensorText& result : l.node.outputs) result.shape = shape;
  l.node.attributes.local_bound = true;
}

void layOutCopy(EdgeLayout& l) {
  l.in(0) = l.out() = l.image();
  if (hasAttribute(l.node.op, "axis")) l.node.attributes.axis = drawLongAxis(l);
}

void layOutConcat(EdgeLayout& l) {
  Nesting nesting = nest(l, l.fixesInput());
  // The longest edges are joined along another axis, so that both parts reach them.
  constexpr int64_t kLongestJoined = 4097;
  if (l.is_fixed[l.axes[nesting.axis]] && nesting.outer[nesting.axis] > kLongestJoined &&
      !l.is_plain) {
    nesting.inner = nesting.outer;
    nesting.axis = drawAxis(l, [&](size_t axis) { return !l.is_fixed[l.axes[axis]]; });
    ++nesting.outer[nesting.axis];
  }
  l.node.attributes.axis = nesting.axis;
  l.out() = nesting.outer;
  l.in(0) = l.in(1) = nesting.inner;
  // The short part comes first, so that the long one lands at an odd offset.
  l.in(l.fixesInput() ? 1 : 0)[nesting.axis] = nesting.margin();
  if (nesting.margin() == 0) l.node.inputs = {{l.node.inputs[0].type, nesting.inner}};
}

void layOutPad(EdgeLayout& l) {
  const Nesting nesting = nest(l, l.fixesInput());
  l.in(0) = nesting.inner;
  l.out() = nesting.outer;
  Shape padding(2 * l.axes.size());
  padding[2 * nesting.axis] = nesting.margin();
  l.setList(1, padding);
}

void layOutSlice(EdgeLayout& l) {
  const Nesting nesting = nest(l, !l.fixesInput());
  l.in(0) = nesting.outer;
  l.out() = nesting.inner;
  Shape start(l.axes.size());
  start[nesting.axis] = nesting.margin();
  l.setList(1, start);
  l.setList(2, nesting.inner);
}

void layOutTile(EdgeLayout& l) {
  l.in(0) = l.out() = l.image();
  // Repeats along the edge's own axis would hide a counter that wraps.
  const int64_t axis = drawAxis(l, [&](size_t k) {
    if (l.is_fixed[OutputElements]) return l.out()[k] % 3 == 0;
    return !l.is_fixed[l.axes[k]] && (l.axes[k] != Batch || l.sizes[Batch] > 1);
  });
  Shape multiples(l.axes.size(), 1);
  if (l.is_fixed[OutputElements]) {
    multiples[axis] = l.in(0)[axis] % 3 == 0 ? 3 : 1;
    l.in(0)[axis] /= multiples[axis];
  } else if (!l.is_plain) {
    multiples[axis] = 2;
    l.out()[axis] *= 2;
  }
  l.setList(1, multiples);
}

void layOutTranspose(EdgeLayout& l) {
  const Shape inverse = drawPermutation(l);
  l.out() = l.image();
  l.in(0) = permuted(l.out(), inverse);
  Shape& perms = l.node.attributes.perms = inverse;
  for (size_t axis = 0; axis < inverse.size(); ++axis)
    perms[inverse[axis]] = static_cast<int64_t>(axis);
}

void layOutReshape(EdgeLayout& l) {
  l.out() = l.image();
  l.in(0) = permuted(l.out(), drawPermutation(l));
  l.setList(1, l.out());
}

void layOutIndexed(EdgeLayout& l) {
  l.in(0) = l.out() = {l.sizes[Batch], l.sizes[Rows], l.sizes[Channels]};
  const bool scatters = l.node.inputs.size() == 3;
  // A SCATTER keeps some of its first operand.
  const int64_t count = l.sizes[Rows] - (scatters ? l.sizes[Rows] / 3 : 0);
  l.in(1) = {l.sizes[Batch], count};
  if (scatters) l.in(2) = {l.sizes[Batch], count, l.sizes[Channels]};
}

void layOutResize(EdgeLayout& l) {
  l.in(0) = l.out() = l.image();
  Shape scale;
  Shape offset;
  Shape border;
  for (const size_t axis : {1U, 2U}) {
    // Samples lie between pixels, at twice their rate or at the same.
    constexpr int64_t kNumerator = 4;
    const bool doubles = !l.fixesInput() && !l.is_fixed[OutputElements] && l.out()[axis] <= 4097 &&
                         l.random.oneIn(2);
    const int64_t denominator = doubles ? 2 : 4;
    if (doubles) l.in(0)[axis] = ceilDivide(l.out()[axis], 2);
    scale.insert(scale.end(), {kNumerator, denominator});
    offset.push_back(-1);
    border.push_back((l.out()[axis] - 1) * denominator - (l.in(0)[axis] - 1) * kNumerator - 1);
  }
  l.setList(1, scale);
  l.setList(2, offset);
  l.setList(3, border);
  if (isFloat(l.node.inputs[0].type) && l.random.oneIn(2))
    l.node.attributes.mode = ResizeMode::Bilinear;
}

}  // namespace assay::generate
