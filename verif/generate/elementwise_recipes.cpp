#include <cmath>
#include <functional>

#include "core/float_format.h"
#include "core/shape.h"
#include "generate/sketch.h"

namespace assay::generate {
namespace {

/// `shape` with the axes that `is_kept` leaves out set to 1.
Shape thinned(Shape shape, const std::function<bool(size_t)>& is_kept) {
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = is_kept(axis) ? shape[axis] : 1;
  return shape;
}

/// Every pair of edges meets once.
void crossEdges(Sketch& s) {
  const std::vector<double> edges = edgesOf(s.in(0).type, s.style());
  for (size_t i = 0; i < std::min(edges.size() * edges.size(), s.in(0).values.size()); ++i) {
    s.in(0).values[i] = edges[i % edges.size()];
    s.in(1).values[i] = edges[i / edges.size()];
  }
}

/// Gives the data operands shapes that broadcast, and values.
void fillOperands(Sketch& s) {
  size_t count = 1;
  while (count < s.node.inputs.size() && isData(defOf(s.node.op).input(count).role)) ++count;
  const Shape shape = s.first(s.drawShape());
  s.out().shape = shape;
  const bool has_edges = s.aim == Aim::Limits || s.aim == Aim::Special;
  const bool broadcasts = count > 1 && !has_edges && !shape.empty() &&
                          (s.aim == Aim::Spread && !s.is_in_graph ? true : s.random.oneIn(3));
  // Some axes of one operand are 1, and at times the other axes of its neighbour.
  const auto thin =
      static_cast<size_t>(s.random.between(s.is_in_graph && count > 1 ? 1 : 0, count - 1));
  const int64_t axes = s.random.between(1, std::max((1 << shape.size()) - 2, 1));
  const bool is_mutual = !s.is_in_graph && s.random.oneIn(3);
  for (size_t i = s.is_in_graph ? 1 : 0; i < count; ++i) {
    const bool is_thin = broadcasts && (i == thin || (is_mutual && i == (thin + 1) % count));
    s.fillLikeFirst(i, thinned(shape, [&](size_t axis) {
                      return !is_thin || (((axes >> axis) & 1) != 0) == (i == thin);
                    }));
  }
  if (count == 2 && has_edges) crossEdges(s);
}

int64_t broadcastIndex(const Shape& coordinates, const Shape& shape) {
  int64_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index = index * shape[axis] + coordinates[axis] % shape[axis];
  return index;
}

/// Replaces each element of the first operand, given each of the second that it meets.
void fitFirst(Sketch& s, const std::function<double(double a, double b)>& fit) {
  for (int64_t i = 0; !s.is_in_graph && i < elementCount(s.out().shape); ++i) {
    const Shape at = coordinatesOf(i, s.out().shape);
    double& a = s.in(0).values[broadcastIndex(at, s.in(0).shape)];
    a = fit(a, s.in(1).values[broadcastIndex(at, s.in(1).shape)]);
  }
}

void mapFirst(Sketch& s, const std::function<double(double)>& map) {
  if (s.is_in_graph) return;
  for (double& value : s.in(0).values) value = map(value);
}

/// A sum that would overflow lands on the limit.
void fitSum(Sketch& s, double sign) {
  const IntegerRange range = rangeOf(s.in(0).type);
  fitFirst(
      s, [&](double a, double b) { return clipTo(range, clipTo(range, a + sign * b) - sign * b); });
}

void fitProduct(Sketch& s) {
  if (s.in(0).type != DType::Int32) return;
  const int shift = static_cast<int>(s.aim == Aim::Limits   ? s.random.pick({0, 1, 31, 32, 62, 63})
                                     : s.aim == Aim::Spread ? s.random.pick({0, 15, 31})
                                                            : s.random.between(1, 31));
  s.in(2).values = {static_cast<double>(shift)};
  if (shift == 0) return;
  // Times an odd number, this is a tie.
  if (s.aim == Aim::Ties)
    mapFirst(s, [&](double a) { return clipTo(kInt32Range, std::ldexp(a, shift - 1)); });
  fitFirst(s, [&](double a, double b) {
    const double most = std::floor(std::ldexp(INT32_MAX - 1, shift) / std::max(std::abs(b), 1.0));
    return std::clamp(a, -most, most);
  });
}

void fitDivision(Sketch& s) {
  if (s.style() == Style::Spread)
    s.fill(1, s.in(1).shape, s.is_in_graph ? Style::Ties : Style::Ladder);
  std::ranges::replace(s.in(1).values, 0, 2);
  const auto lowest = static_cast<double>(rangeOf(s.in(0).type).lowest);
  fitFirst(s, [&](double a, double b) { return a == lowest && b == -1 ? a + 1 : a; });
}

void fitShift(Sketch& s) {
  const int most = s.is_in_graph ? 3 : bitWidth(s.in(0).type) - 1;
  for (double& amount : s.in(1).values)
    amount = s.aim == Aim::Limits ? s.random.pick({0, 1, most}) : drawBetween(s.random, 0, most);
  s.node.attributes.round = s.aim == Aim::Ties || s.random.oneIn(2);
  if (s.aim != Aim::Ties) return;
  const IntegerRange range = rangeOf(s.in(0).type);
  fitFirst(s, [&](double a, double b) {
    return b == 0 ? a : clipTo(range, std::ldexp(a, static_cast<int>(b) - 1));
  });
}

void fitPower(Sketch& s) {
  if (s.aim == Aim::Ladder) s.fill(1, s.in(1).shape, Style::Spread);
  for (double& exponent : s.in(1).values) exponent = std::isfinite(exponent) ? exponent : 2;
  fitFirst(s, [](double a, double b) {
    if (a == 0 || !std::isfinite(a)) return a == 0 && b > 0 ? 0.0 : 1.0;
    // A power past the range of fp64 has no finite bound, and Arm's verifier then refuses any
    // result.
    return std::abs(b) * (std::abs(std::ilogb(a)) + 1) > 1000 ? 1.0 : std::abs(a);
  });
}

void fitClamp(Sketch& s) {
  std::vector<double> sorted = s.in(0).values;
  std::erase_if(sorted, [](double value) { return std::isnan(value); });
  if (sorted.empty()) sorted = {0};
  std::ranges::stable_sort(sorted);
  const int64_t last = std::ssize(sorted) - 1;
  s.node.attributes.min_val = sorted[s.random.between(last / 16, last / 3)];
  s.node.attributes.max_val = sorted[last - s.random.between(last / 16, last / 3)];
}

void fitTable(Sketch& s) {
  s.fill(1, s.in(1).shape, s.aim == Aim::Limits ? Style::Limits : Style::Spread);
  if (s.in(1).type != DType::Int16) return;
  std::vector<double>& table = s.in(1).values;
  for (size_t i = 1; i < table.size(); ++i)
    table[i] = table[i - 1] + clipTo(signedRange(16), table[i] - table[i - 1]);
}

/// A value halfway between two neighbours of the result's type.
double drawCastTie(Sketch& s, DType to) {
  if (!isFloat(to)) return drawBetween(s.random, -100, 100) + 0.5;
  const int64_t one = int64_t{1} << formatOf(valueTypeOf(to)).fraction_bits;
  const double odd = 2 * drawBetween(s.random, one, 2 * one - 1) + 1;
  const double signed_odd = odd * s.random.pick({-1, 1});
  return std::ldexp(signed_odd,
                    static_cast<int>(s.random.between(isFloat(s.in(0).type) ? -4 : 0, 2)));
}

/// A value at or just past an end of the result's range.
double drawCastLimit(Sketch& s, DType to) {
  const double sign = s.random.pick({-1, 1});
  if (!isFloat(to))
    return sign * (static_cast<double>(rangeOf(to).highest) + drawBetween(s.random, -2, 4) / 2);
  const FloatFormat format = formatOf(valueTypeOf(to));
  const double steps = std::ldexp(drawBetween(s.random, -1, 4), -format.fraction_bits - 3);
  return sign * s.random.pick({format.normal_max, format.normal_min}) * (1 + steps);
}

void fitCast(Sketch& s) {
  const DType from = s.in(0).type;
  const DType to = s.out().type;
  mapFirst(s, [&](double value) {
    if (std::isnan(value) && !isFloat(to)) return 0.0;
    if (!std::isfinite(value) || s.random.oneIn(3)) return value;
    if (s.aim == Aim::Ties) value = drawCastTie(s, to);
    if (s.aim == Aim::Limits) value = drawCastLimit(s, to);
    if (s.style() == Style::Spread && isFloat(from) && !isFloat(to))
      value = std::ldexp(value, static_cast<int>(s.random.between(0, bitWidth(to) - 1)));
    return isFloat(from) ? nearestOf(from, value) : clipTo(rangeOf(from), std::trunc(value));
  });
}

void avoidLowest(Sketch& s) {
  if (isFloat(s.in(0).type) || bitWidth(s.in(0).type) < 32) return;
  const auto highest = static_cast<double>(rangeOf(s.in(0).type).highest);
  mapFirst(s, [&](double value) { return std::max(value, -highest); });
}

}  // namespace

void makeElementwise(Sketch& s) {
  fillOperands(s);
  const bool is_integer = !isFloat(s.in(0).type);
  switch (s.node.op) {
    case Op::Add:
    case Op::Sub: return is_integer ? fitSum(s, s.node.op == Op::Add ? 1 : -1) : void();
    case Op::Mul: return fitProduct(s);
    case Op::Intdiv: return fitDivision(s);
    case Op::ArithmeticRightShift:
    case Op::LogicalLeftShift:
    case Op::LogicalRightShift: return fitShift(s);
    case Op::Pow: return fitPower(s);
    case Op::Clamp: return fitClamp(s);
    case Op::Table: return fitTable(s);
    case Op::Cast: return fitCast(s);
    case Op::Negate:
      s.drawZeroPoint(1);
      s.drawZeroPoint(2);
      return avoidLowest(s);
    case Op::Abs: return avoidLowest(s);
    case Op::Log:
    case Op::Rsqrt:
      return mapFirst(s, [&](double a) { return s.aim == Aim::Special ? a : std::abs(a); });
    case Op::Equal:
    case Op::Greater:
    case Op::GreaterEqual:
      if (s.style() != Style::Spread && s.style() != Style::Ladder) return;
      return fitFirst(s, [&](double a, double b) { return s.random.oneIn(3) ? b : a; });
    default: return;
  }
}

}  // namespace assay::generate
