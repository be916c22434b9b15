// The recipes of the operators that combine many elements into each result.
#include <cmath>

#include "core/elements.h"
#include "core/shape.h"
#include "generate/node_draft.h"
#include "ops/window.h"

namespace assay::generate {
namespace {

using enum WindowDef::Kind;

/// So that most results of a long sum stay finite.
constexpr int64_t kSpecialOneIn = 150;

/// One spatial axis.
struct Slide {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  int64_t output = 1;
};

/// The length, or the lowest of the chip's limits on that property of a window.
int64_t withinAll(const NodeDraft& d, Dimension property, int64_t length) {
  for (size_t direction = 0; direction < 3; ++direction)
    length = d.within(along(property, direction), length);
  return length;
}

Slide drawTransposedSlide(NodeDraft& d, int64_t input) {
  Slide w{.kernel = d.drawLength(2, 3), .stride = d.drawLength(1, 2)};
  if (d.stimulus == Stimulus::Borders) w.stride = d.random.between(2, 4);
  if (input > 2) {
    w.before = d.random.between(1 - w.kernel, 1);
    w.after = d.random.between(1 - w.kernel, 1);
  }
  w.output = (input - 1) * w.stride + w.before + w.after + w.kernel;
  return w;
}

Slide drawSlide(NodeDraft& d, int64_t input) {
  Random& random = d.random;
  if (windowOf(d.node.op).kind == Transposed) return drawTransposedSlide(d, input);
  const bool is_pool = isPool(d.node.op);
  Slide w{.kernel = d.drawLength(is_pool ? 2 : 1, 3), .stride = random.pick({1, 1, 2})};
  if (d.stimulus == Stimulus::Ties) w.kernel = 2;
  if (d.stimulus == Stimulus::Borders) {
    w = {.kernel = random.between(2, 4),
         .stride = random.between(1, 3),
         .dilation = is_pool ? 1 : random.between(2, 3)};
  }
  w.kernel = withinAll(d, Dimension::KernelDepth, w.kernel);
  w.stride = withinAll(d, Dimension::StrideDepth, w.stride);
  w.dilation = withinAll(d, Dimension::DilationDepth, w.dilation);
  const int64_t reach = (w.kernel - 1) * w.dilation;
  const int64_t most_pad = withinAll(d, Dimension::PadDepth, reach);
  const int64_t least_pad =
      d.stimulus == Stimulus::Borders ? std::min(std::max<int64_t>(reach - 1, 1), most_pad) : 0;
  w.before = random.between(least_pad, most_pad);
  // Results of the input's size can meet it again, as in a residual block.
  w.after = d.is_in_graph ? reach - w.before : random.between(least_pad, most_pad);
  w.after = std::max(w.after, reach + 1 - input - w.before);
  const int64_t distance = input - 1 + w.before + w.after - reach;
  if (distance % w.stride <= w.after) {
    w.after -= distance % w.stride;
  } else {
    w.stride = 1;
  }
  w.output = distance / w.stride + 1;
  return w;
}

/// Sets the window's attributes and the result's shape, and returns the kernel's.
Shape setWindow(NodeDraft& d, const std::vector<Slide>& slides, int64_t channels) {
  Attributes& a = d.node.attributes;
  a.kernel = a.stride = a.dilation = a.pad = {};
  Shape& result = d.out().shape = {d.in(0).shape.front()};
  for (const Slide& w : slides) {
    a.kernel.push_back(w.kernel);
    a.stride.push_back(w.stride);
    a.dilation.push_back(w.dilation);
    a.pad.insert(a.pad.end(), {w.before, w.after});
    result.push_back(w.output);
  }
  result.push_back(channels);
  return a.kernel;
}

std::vector<Slide> drawImage(NodeDraft& d, int64_t channels) {
  const WindowDef window = windowOf(d.node.op);
  const int64_t longest = window.axes == 3 || window.kind == Transposed ? 4 : 6;
  Shape wanted(d.in(0).shape.size());
  for (int64_t& length : wanted) length = d.drawLength(longest - 2, longest);
  wanted.front() = d.random.oneIn(3) ? d.drawLength(2, 2) : 1;
  wanted.back() = d.drawLength(channels, channels);
  const Shape shape = d.first(wanted, d.node.op == Op::MaxPool2d ? 4
                                      : isPool(d.node.op)        ? 20
                                                                 : kSpecialOneIn);
  std::vector<Slide> slides;
  for (size_t axis = 1; axis + 1 < shape.size(); ++axis)
    slides.push_back(drawSlide(d, shape[axis]));
  return slides;
}

/// How many input channels a sum runs over.
int64_t drawDepth(NodeDraft& d) {
  if (isBlockScaled(d.in(0).type) || isBlockScaled(d.in(1).type))
    return kBlockSize * d.random.between(1, 2);
  return d.within(Dimension::InputChannels,
                  d.stimulus == Stimulus::Ladder
                      ? d.random.pick({63, 64, 65, 129, 257})
                      : d.random.pick({3, 7, 8, 9, 15, 16, 17, 31, 32, 33}));
}

/// Sets all of a factor to one end of its type, or next to it, and its zero point to the other end.
/// Returns the largest distance between the two.
double pushApart(NodeDraft& d, size_t index, size_t zero_point, bool is_high) {
  const IntegerRange range = rangeOf(d.in(index).type);
  const auto end = static_cast<double>(is_high ? range.highest : range.lowest);
  const double other_end = d.in(index).type == DType::Int8 ? -1 - end : 0;
  d.in(zero_point).values = {other_end};
  d.in(index).values.resize(elementCount(d.in(index).shape));
  for (double& value : d.in(index).values)
    value = d.random.oneIn(16) ? end - (is_high ? 1 : -1) : end;
  return std::abs(end - other_end);
}

/// The most products that always fit the accumulator, as far as a small file holds them.
int64_t maxTerms(NodeDraft& d, DType accumulator, size_t factors) {
  constexpr int64_t kMaxTerms = (1 << 17) - 1;
  int64_t terms = rangeOf(accumulator).highest;
  for (size_t i = 0; i < factors; ++i)
    terms /= d.in(i).type == DType::Int8 ? UINT8_MAX : -rangeOf(d.in(i).type).lowest;
  return std::min(terms, kMaxTerms);
}

int64_t squareRoot(int64_t number) {
  return static_cast<int64_t>(std::sqrt(static_cast<double>(number)));
}

/// Fills the second factor and the zero points of a convolution or MATMUL.
void fillFactors(NodeDraft& d, const Shape& shape, int64_t terms) {
  const size_t first_zero_point = defOf(d.node.op).inputIndex(Role::InputZeroPoint);
  const bool is_float = isFloat(d.in(1).type);
  d.fill(1, shape, is_float && d.stimulus == Stimulus::Ladder ? Style::Spread : d.style(),
         4 * kSpecialOneIn);
  d.drawZeroPoint(first_zero_point);
  d.drawZeroPoint(first_zero_point + 1);
  if (d.stimulus == Stimulus::LongSums) {
    for (const size_t i : {0U, 1U}) pushApart(d, i, first_zero_point + i, d.random.oneIn(2));
  }
  if (!d.is_in_graph) return;
  d.in(first_zero_point + 1).values = {0};
  if (!is_float) return;
  for (double& weight : d.in(1).values) weight /= 2 * std::sqrt(static_cast<double>(terms));
}

/// Terms of all magnitudes would hide the small ones in the bound of the largest. So all get one.
void scaleFloatsTogether(NodeDraft& d) {
  if (d.stimulus != Stimulus::Ladder || !isFloat(d.in(0).type)) return;
  d.fill(0, d.in(0).shape, Style::Spread);
  const int bits = bitWidth(d.in(0).type);
  const auto exponent = static_cast<int>(d.random.between(bits / 2, bits > 8 ? bits - 4 : 4));
  for (double& value : d.in(0).values) value = std::ldexp(value, -exponent);
}

/// The largest or the smallest result of each channel lands on the end of the accumulator's range.
void biasToLimits(NodeDraft& d) {
  const NodeResult unbiased = d.evaluate();
  if (unbiased.status != GraphStatus::Valid) return;
  const std::vector<int64_t> sums = integersOf(unbiased.outputs.front());
  const IntegerRange range = rangeOf(d.out().type);
  std::vector<double>& bias = d.in(2).values;
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    IntegerRange seen{0, 0};
    for (size_t i = channel; i < sums.size(); i += bias.size())
      seen = {std::min(seen.lowest, sums[i]), std::max(seen.highest, sums[i])};
    bias[channel] = static_cast<double>(channel % 2 == 0 ? range.highest - seen.highest
                                                         : range.lowest - seen.lowest);
  }
}

void fillBias(NodeDraft& d, int64_t channels) {
  const bool is_float = isFloat(d.out().type);
  const bool is_shared = d.stimulus == Stimulus::Borders && d.random.oneIn(2);
  d.fill(2, {is_shared ? 1 : channels}, Style::Spread);
  const bool reaches_limits = d.stimulus == Stimulus::Limits || d.stimulus == Stimulus::LongSums;
  const int shift = is_float ? 0 : d.is_in_graph ? bitWidth(d.out().type) - 13 : 2;
  for (double& bias : d.in(2).values) {
    if (!is_float) bias = std::floor(std::ldexp(bias, -shift));
    if (reaches_limits || (is_float && d.stimulus == Stimulus::Ladder)) bias = 0;
  }
  if (d.stimulus == Stimulus::Limits && !is_float) biasToLimits(d);
}

/// One window that covers all of the input.
std::vector<Slide> longWindow(NodeDraft& d, int64_t terms) {
  const bool is_flat = isPool(d.node.op) || windowOf(d.node.op).kind == Depthwise;
  const int64_t side = is_flat ? withinAll(d, Dimension::KernelDepth, squareRoot(terms)) : 1;
  Shape& shape = d.in(0).shape;
  std::ranges::fill(shape, side);
  shape.front() = 1;
  shape.back() = is_flat ? 1 : d.within(Dimension::InputChannels, terms);
  return std::vector<Slide>(shape.size() - 2, {.kernel = side});
}

/// Each partial sum that would overflow lands on the limit.
void keepSumsInRange(NodeDraft& d) {
  const IntegerRange range = rangeOf(d.out().type);
  const AxisSplit split = splitAt(d.in(0).shape, static_cast<int>(d.node.attributes.axis));
  std::vector<double> sums(split.outer * split.inner);
  for (int64_t i = 0; i < std::ssize(d.in(0).values); ++i) {
    double& sum = sums[i / (split.length * split.inner) * split.inner + i % split.inner];
    double& term = d.in(0).values[i];
    term = clipTo(range, sum + term) - sum;
    sum += term;
  }
}

/// Unlike random values, these give results of both kinds, or products that stay in range.
void fitReduced(NodeDraft& d, int64_t length) {
  const Op op = d.node.op;
  for (double& value : d.in(0).values) {
    if (op == Op::ReduceAll || op == Op::ReduceAny) {
      value = d.random.oneIn(length + 1) == (op == Op::ReduceAny) ? 1 : 0;
    } else if (op == Op::ReduceProduct && std::isfinite(value) && value != 0) {
      value = std::copysign(0.7 + 0.7 * d.random.fraction(), value);
    } else if (d.stimulus == Stimulus::Special && !d.random.oneIn(ceilDivide(length, 3))) {
      value = drawValue(d.random, d.in(0).type, Style::Spread);
    }
  }
  if (op != Op::ReduceSum) return;
  if (isFloat(d.out().type)) return scaleFloatsTogether(d);
  keepSumsInRange(d);
}

}  // namespace

void makeConvolution(NodeDraft& d) {
  const bool is_depthwise = windowOf(d.node.op).kind == Depthwise;
  const bool is_long = d.stimulus == Stimulus::LongSums;
  const std::vector<Slide> slides = is_long
                                        ? longWindow(d, maxTerms(d, d.out().type, 2))
                                        : drawImage(d, is_depthwise ? d.channels : drawDepth(d));
  scaleFloatsTogether(d);
  const int64_t depth = d.in(0).shape.back();
  const int64_t multiple =
      d.within(Dimension::Multiplier, d.stimulus == Stimulus::Borders ? d.random.between(2, 3) : 1);
  int64_t channels = is_long ? 2 : d.drawLength(d.channels, d.channels);
  if (is_depthwise) channels = depth * multiple;

  Shape weights = setWindow(d, slides, channels);
  const int64_t terms = elementCount(weights) * (is_depthwise ? 1 : depth);
  weights.push_back(depth);
  weights.insert(is_depthwise ? weights.end() : weights.begin(),
                 is_depthwise ? multiple : channels);
  fillFactors(d, weights, terms);
  fillBias(d, channels);
  // Else one infinity lifts the bound of every result.
  d.node.attributes.local_bound =
      d.stimulus == Stimulus::Special || d.is_in_graph || d.random.oneIn(2);
}

void makePool(NodeDraft& d) {
  const bool is_long = d.stimulus == Stimulus::LongSums;
  const std::vector<Slide> slides = is_long
                                        ? longWindow(d, maxTerms(d, d.node.attributes.acc_type, 1))
                                        : drawImage(d, d.channels);
  setWindow(d, slides, d.in(0).shape.back());
  if (windowOf(d.node.op).is_in_operands) {
    const Attributes& a = d.node.attributes;
    size_t operand = defOf(d.node.op).inputIndex(Role::Size);
    for (const Shape& list : {a.kernel, a.stride, a.pad}) d.setList(operand++, list);
  }
  if (!defOf(d.node.op).hasInput(Role::InputZeroPoint)) return;
  scaleFloatsTogether(d);
  d.drawZeroPoint(1);
  d.drawZeroPoint(2);
  if (d.stimulus == Stimulus::Ties) d.in(2).values = d.in(1).values;
  if (!is_long) return;
  pushApart(d, 0, 1, d.random.oneIn(2));
  d.in(2).values = d.in(1).values;
}

void makeMatmul(NodeDraft& d) {
  const bool is_long = d.stimulus == Stimulus::LongSums;
  const int64_t depth =
      is_long ? d.within(Dimension::InputChannels, maxTerms(d, d.out().type, 2)) : drawDepth(d);
  // Square factors can be swapped or transposed by mistake, and still fit.
  const bool is_square = d.stimulus == Stimulus::Borders;
  const Shape a = d.first(
      is_long     ? Shape{1, 1, depth}
      : is_square ? Shape{1, d.channels, d.channels}
                  : Shape{d.drawLength(1, 3), d.drawLength(4, 9), d.drawLength(depth, depth)},
      kSpecialOneIn);
  scaleFloatsTogether(d);
  const int64_t width = is_long ? 2 : d.drawLength(d.channels, d.channels);
  fillFactors(d, d.node.op == Op::MatmulT ? Shape{a[0], width, a[2]} : Shape{a[0], a[2], width},
              a[2]);
  d.out().shape = {a[0], a[1], width};
}

void makeReduction(NodeDraft& d) {
  Shape shape = d.first(d.drawShape(1), 3);
  int64_t& axis = d.node.attributes.axis;
  // A data set grows along the first axis.
  axis = d.random.between(d.stimulus == Stimulus::DataSet ? 1 : 0, std::ssize(shape) - 1);
  if (shape[axis] == 1) axis = std::ssize(shape) - 1;
  if (!d.is_in_graph) fitReduced(d, shape[axis]);
  shape[axis] = 1;
  if (isOf(Family::IndexReduction, d.node.op)) shape.erase(shape.begin() + axis);
  d.out().shape = shape;
}

void makeFourier(NodeDraft& d) {
  Shape shape = d.first({d.drawLength(2, 3), int64_t{1} << (d.drawLength(1, 4) - 1),
                         int64_t{1} << (d.drawLength(3, 6) - 1)},
                        kSpecialOneIn);
  scaleFloatsTogether(d);
  d.node.attributes.inverse = d.random.oneIn(2);
  d.node.attributes.local_bound = d.stimulus == Stimulus::Special || d.random.oneIn(2);
  if (d.node.inputs.size() == 2) {
    d.in(1) = d.in(0);
    d.random.shuffle(d.in(1).values);
  } else {
    shape[2] = shape[2] / 2 + 1;
  }
  for (TensorText& result : d.node.outputs) result.shape = shape;
}

}  // namespace assay::generate
