// The recipes of the operators that combine many elements into each result.
#include <cmath>

#include "core/elements.h"
#include "core/shape.h"
#include "generate/sketch.h"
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

Slide drawTransposedSlide(Sketch& s, int64_t input) {
  Slide w{.kernel = s.drawLength(2, 3), .stride = s.drawLength(1, 2)};
  if (s.aim == Aim::Borders) w.stride = s.random.between(2, 4);
  if (input > 2) {
    w.before = s.random.between(1 - w.kernel, 1);
    w.after = s.random.between(1 - w.kernel, 1);
  }
  w.output = (input - 1) * w.stride + w.before + w.after + w.kernel;
  return w;
}

Slide drawSlide(Sketch& s, int64_t input) {
  Random& random = s.random;
  if (windowOf(s.node.op).kind == Transposed) return drawTransposedSlide(s, input);
  const bool is_pool = isPool(s.node.op);
  Slide w{.kernel = s.drawLength(is_pool ? 2 : 1, 3), .stride = random.pick({1, 1, 2})};
  if (s.aim == Aim::Ties) w.kernel = 2;
  if (s.aim == Aim::Borders) {
    w = {.kernel = random.between(2, 4),
         .stride = random.between(1, 3),
         .dilation = is_pool ? 1 : random.between(2, 3)};
  }
  const int64_t reach = (w.kernel - 1) * w.dilation;
  const int64_t least_pad = s.aim == Aim::Borders ? std::max<int64_t>(reach - 1, 1) : 0;
  w.before = random.between(least_pad, reach);
  // Results of the input's size can meet it again, as in a residual block.
  w.after = s.is_in_graph ? reach - w.before : random.between(least_pad, reach);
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
Shape setWindow(Sketch& s, const std::vector<Slide>& slides, int64_t channels) {
  Attributes& a = s.node.attributes;
  a.kernel = a.stride = a.dilation = a.pad = {};
  Shape& result = s.out().shape = {s.in(0).shape.front()};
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

std::vector<Slide> drawImage(Sketch& s, int64_t channels) {
  const WindowDef window = windowOf(s.node.op);
  const int64_t longest = window.axes == 3 || window.kind == Transposed ? 4 : 6;
  Shape wanted(s.in(0).shape.size());
  for (int64_t& length : wanted) length = s.drawLength(longest - 2, longest);
  wanted.front() = s.random.oneIn(3) ? s.drawLength(2, 2) : 1;
  wanted.back() = s.drawLength(channels, channels);
  const Shape shape = s.first(wanted, s.node.op == Op::MaxPool2d ? 4
                                      : isPool(s.node.op)        ? 20
                                                                 : kSpecialOneIn);
  std::vector<Slide> slides;
  for (size_t axis = 1; axis + 1 < shape.size(); ++axis)
    slides.push_back(drawSlide(s, shape[axis]));
  return slides;
}

/// How many input channels a sum runs over.
int64_t drawDepth(Sketch& s) {
  if (isBlockScaled(s.in(0).type) || isBlockScaled(s.in(1).type))
    return kBlockSize * s.random.between(1, 2);
  if (s.aim == Aim::Ladder) return s.random.pick({63, 64, 65, 129, 257});
  return s.random.pick({3, 7, 8, 9, 15, 16, 17, 31, 32, 33});
}

/// Sets all of a factor to one end of its type, or next to it, and its zero point to the other end.
/// Returns the largest distance between the two.
double pushApart(Sketch& s, size_t index, size_t zero_point, bool is_high) {
  const IntegerRange range = rangeOf(s.in(index).type);
  const auto end = static_cast<double>(is_high ? range.highest : range.lowest);
  const double other_end = s.in(index).type == DType::Int8 ? -1 - end : 0;
  s.in(zero_point).values = {other_end};
  s.in(index).values.resize(elementCount(s.in(index).shape));
  for (double& value : s.in(index).values)
    value = s.random.oneIn(16) ? end - (is_high ? 1 : -1) : end;
  return std::abs(end - other_end);
}

/// The most products that always fit the accumulator, as far as a small file holds them.
int64_t maxTerms(Sketch& s, DType accumulator, size_t factors) {
  constexpr int64_t kMaxTerms = (1 << 17) - 1;
  int64_t terms = rangeOf(accumulator).highest;
  for (size_t i = 0; i < factors; ++i)
    terms /= s.in(i).type == DType::Int8 ? UINT8_MAX : -rangeOf(s.in(i).type).lowest;
  return std::min(terms, kMaxTerms);
}

int64_t squareRoot(int64_t number) {
  return static_cast<int64_t>(std::sqrt(static_cast<double>(number)));
}

/// Fills the second factor and the zero points of a convolution or MATMUL.
void fillFactors(Sketch& s, const Shape& shape, int64_t terms) {
  const size_t first_zero_point = defOf(s.node.op).inputIndex(Role::InputZeroPoint);
  const bool is_float = isFloat(s.in(1).type);
  s.fill(1, shape, is_float && s.aim == Aim::Ladder ? Style::Spread : s.style(), 4 * kSpecialOneIn);
  s.drawZeroPoint(first_zero_point);
  s.drawZeroPoint(first_zero_point + 1);
  if (s.aim == Aim::LongSums) {
    for (const size_t i : {0U, 1U}) pushApart(s, i, first_zero_point + i, s.random.oneIn(2));
  }
  if (!s.is_in_graph) return;
  s.in(first_zero_point + 1).values = {0};
  if (!is_float) return;
  for (double& weight : s.in(1).values) weight /= 2 * std::sqrt(static_cast<double>(terms));
}

/// Terms of all magnitudes would hide the small ones in the bound of the largest. So all get one.
void scaleFloatsTogether(Sketch& s) {
  if (s.aim != Aim::Ladder || !isFloat(s.in(0).type)) return;
  s.fill(0, s.in(0).shape, Style::Spread);
  const int bits = bitWidth(s.in(0).type);
  const auto exponent = static_cast<int>(s.random.between(bits / 2, bits > 8 ? bits - 4 : 4));
  for (double& value : s.in(0).values) value = std::ldexp(value, -exponent);
}

/// The largest or the smallest result of each channel lands on the end of the accumulator's range.
void biasToLimits(Sketch& s) {
  const NodeResult unbiased = s.evaluate();
  if (unbiased.status != GraphStatus::Valid) return;
  const std::vector<int64_t> sums = integersOf(unbiased.outputs.front());
  const IntegerRange range = rangeOf(s.out().type);
  std::vector<double>& bias = s.in(2).values;
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    IntegerRange seen{0, 0};
    for (size_t i = channel; i < sums.size(); i += bias.size())
      seen = {std::min(seen.lowest, sums[i]), std::max(seen.highest, sums[i])};
    bias[channel] = static_cast<double>(channel % 2 == 0 ? range.highest - seen.highest
                                                         : range.lowest - seen.lowest);
  }
}

void fillBias(Sketch& s, int64_t channels) {
  const bool is_float = isFloat(s.out().type);
  const bool is_shared = s.aim == Aim::Borders && s.random.oneIn(2);
  s.fill(2, {is_shared ? 1 : channels}, Style::Spread);
  const bool is_aimed = s.aim == Aim::Limits || s.aim == Aim::LongSums;
  const int shift = is_float ? 0 : s.is_in_graph ? bitWidth(s.out().type) - 13 : 2;
  for (double& bias : s.in(2).values) {
    if (!is_float) bias = std::floor(std::ldexp(bias, -shift));
    if (is_aimed || (is_float && s.aim == Aim::Ladder)) bias = 0;
  }
  if (s.aim == Aim::Limits && !is_float) biasToLimits(s);
}

/// One window that covers all of the input.
std::vector<Slide> longWindow(Sketch& s, int64_t terms) {
  const bool is_flat = isPool(s.node.op) || windowOf(s.node.op).kind == Depthwise;
  const int64_t side = is_flat ? squareRoot(terms) : 1;
  Shape& shape = s.in(0).shape;
  std::ranges::fill(shape, side);
  shape.front() = 1;
  shape.back() = is_flat ? 1 : terms;
  return std::vector<Slide>(shape.size() - 2, {.kernel = side});
}

/// Each partial sum that would overflow lands on the limit.
void keepSumsInRange(Sketch& s) {
  const IntegerRange range = rangeOf(s.out().type);
  const AxisSplit split = splitAt(s.in(0).shape, static_cast<int>(s.node.attributes.axis));
  std::vector<double> sums(split.outer * split.inner);
  for (int64_t i = 0; i < std::ssize(s.in(0).values); ++i) {
    double& sum = sums[i / (split.length * split.inner) * split.inner + i % split.inner];
    double& term = s.in(0).values[i];
    term = clipTo(range, sum + term) - sum;
    sum += term;
  }
}

/// Unlike random values, these give results of both kinds, or products that stay in range.
void fitReduced(Sketch& s, int64_t length) {
  const Op op = s.node.op;
  for (double& value : s.in(0).values) {
    if (op == Op::ReduceAll || op == Op::ReduceAny) {
      value = s.random.oneIn(length + 1) == (op == Op::ReduceAny) ? 1 : 0;
    } else if (op == Op::ReduceProduct && std::isfinite(value) && value != 0) {
      value = std::copysign(0.7 + 0.7 * s.random.fraction(), value);
    } else if (s.aim == Aim::Special && !s.random.oneIn(ceilDivide(length, 3))) {
      value = drawValue(s.random, s.in(0).type, Style::Spread);
    }
  }
  if (op != Op::ReduceSum) return;
  if (isFloat(s.out().type)) return scaleFloatsTogether(s);
  keepSumsInRange(s);
}

}  // namespace

void makeConvolution(Sketch& s) {
  const bool is_depthwise = windowOf(s.node.op).kind == Depthwise;
  const bool is_long = s.aim == Aim::LongSums;
  const std::vector<Slide> slides = is_long
                                        ? longWindow(s, maxTerms(s, s.out().type, 2))
                                        : drawImage(s, is_depthwise ? s.channels : drawDepth(s));
  scaleFloatsTogether(s);
  const int64_t depth = s.in(0).shape.back();
  const int64_t multiple = s.aim == Aim::Borders ? s.random.between(2, 3) : 1;
  int64_t channels = is_long ? 2 : s.drawLength(s.channels, s.channels);
  if (is_depthwise) channels = depth * multiple;

  Shape weights = setWindow(s, slides, channels);
  const int64_t terms = elementCount(weights) * (is_depthwise ? 1 : depth);
  weights.push_back(depth);
  weights.insert(is_depthwise ? weights.end() : weights.begin(),
                 is_depthwise ? multiple : channels);
  fillFactors(s, weights, terms);
  fillBias(s, channels);
  // Else one infinity lifts the bound of every result.
  s.node.attributes.local_bound = s.aim == Aim::Special || s.is_in_graph || s.random.oneIn(2);
}

void makePool(Sketch& s) {
  const bool is_long = s.aim == Aim::LongSums;
  const std::vector<Slide> slides = is_long
                                        ? longWindow(s, maxTerms(s, s.node.attributes.acc_type, 1))
                                        : drawImage(s, s.channels);
  setWindow(s, slides, s.in(0).shape.back());
  if (windowOf(s.node.op).is_in_operands) {
    const Attributes& a = s.node.attributes;
    size_t operand = defOf(s.node.op).inputIndex(Role::Size);
    for (const Shape& list : {a.kernel, a.stride, a.pad}) s.setList(operand++, list);
  }
  if (!defOf(s.node.op).hasInput(Role::InputZeroPoint)) return;
  scaleFloatsTogether(s);
  s.drawZeroPoint(1);
  s.drawZeroPoint(2);
  if (s.aim == Aim::Ties) s.in(2).values = s.in(1).values;
  if (!is_long) return;
  pushApart(s, 0, 1, s.random.oneIn(2));
  s.in(2).values = s.in(1).values;
}

void makeMatmul(Sketch& s) {
  const bool is_long = s.aim == Aim::LongSums;
  const int64_t depth = is_long ? maxTerms(s, s.out().type, 2) : drawDepth(s);
  // Square factors can be swapped or transposed by mistake, and still fit.
  const bool is_square = s.aim == Aim::Borders;
  const Shape a = s.first(
      is_long     ? Shape{1, 1, depth}
      : is_square ? Shape{1, s.channels, s.channels}
                  : Shape{s.drawLength(1, 3), s.drawLength(4, 9), s.drawLength(depth, depth)},
      kSpecialOneIn);
  scaleFloatsTogether(s);
  const int64_t width = is_long ? 2 : s.drawLength(s.channels, s.channels);
  fillFactors(s, s.node.op == Op::MatmulT ? Shape{a[0], width, a[2]} : Shape{a[0], a[2], width},
              a[2]);
  s.out().shape = {a[0], a[1], width};
}

void makeReduction(Sketch& s) {
  Shape shape = s.first(s.drawShape(1), 3);
  int64_t& axis = s.node.attributes.axis;
  // A data set grows along the first axis.
  axis = s.random.between(s.aim == Aim::DataSet ? 1 : 0, std::ssize(shape) - 1);
  if (shape[axis] == 1) axis = std::ssize(shape) - 1;
  if (!s.is_in_graph) fitReduced(s, shape[axis]);
  shape[axis] = 1;
  if (isOf(Family::IndexReduction, s.node.op)) shape.erase(shape.begin() + axis);
  s.out().shape = shape;
}

void makeFourier(Sketch& s) {
  Shape shape = s.first({s.drawLength(2, 3), int64_t{1} << (s.drawLength(1, 4) - 1),
                         int64_t{1} << (s.drawLength(3, 6) - 1)},
                        kSpecialOneIn);
  scaleFloatsTogether(s);
  s.node.attributes.inverse = s.random.oneIn(2);
  s.node.attributes.local_bound = s.aim == Aim::Special || s.random.oneIn(2);
  if (s.node.inputs.size() == 2) {
    s.in(1) = s.in(0);
    s.random.shuffle(s.in(1).values);
  } else {
    shape[2] = shape[2] / 2 + 1;
  }
  for (TensorText& result : s.node.outputs) result.shape = shape;
}

}  // namespace assay::generate
