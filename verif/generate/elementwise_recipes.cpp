#include <cmath>
#include <functional>

#include "core/float_format.h"
#include "core/shape.h"
#include "generate/node_draft.h"

namespace assay::generate {
namespace {

/// `shape` with the axes that `is_kept` leaves out set to 1.
Shape thinned(Shape shape, const std::function<bool(size_t)>& is_kept) {
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = is_kept(axis) ? shape[axis] : 1;
  return shape;
}

/// Every pair of corner values meets once.
void crossCornerValues(NodeDraft& d) {
  const std::vector<double> corners = cornerValuesOf(d.in(0).type, d.style());
  for (size_t i = 0; i < std::min(corners.size() * corners.size(), d.in(0).values.size()); ++i) {
    d.in(0).values[i] = corners[i % corners.size()];
    d.in(1).values[i] = corners[i / corners.size()];
  }
}

/// Gives the data operands shapes that broadcast, and values.
void fillOperands(NodeDraft& d) {
  size_t count = 1;
  while (count < d.node.inputs.size() && isData(defOf(d.node.op).input(count).role)) ++count;
  const Shape shape = d.first(d.drawShape());
  d.out().shape = shape;
  const bool has_corners = d.stimulus == Stimulus::Limits || d.stimulus == Stimulus::Special;
  // Each operand of a long case has to be long itself, since each has an address of its own.
  constexpr int64_t kMaxBroadcast = 4096;
  const bool is_long = d.stimulus == Stimulus::Edge && elementCount(shape) > kMaxBroadcast;
  const bool broadcasts =
      count > 1 && !has_corners && !is_long && !shape.empty() &&
      (d.stimulus == Stimulus::Spread && !d.is_in_graph ? true : d.random.oneIn(3));
  // Some axes of one operand are 1, and at times the other axes of its neighbour.
  const auto thin =
      static_cast<size_t>(d.random.between(d.is_in_graph && count > 1 ? 1 : 0, count - 1));
  const int64_t axes = d.random.between(1, std::max((1 << shape.size()) - 2, 1));
  const bool is_mutual = !d.is_in_graph && d.random.oneIn(3);
  for (size_t i = d.is_in_graph ? 1 : 0; i < count; ++i) {
    const bool is_thin = broadcasts && (i == thin || (is_mutual && i == (thin + 1) % count));
    d.fillLikeFirst(i, thinned(shape, [&](size_t axis) {
                      return !is_thin || (((axes >> axis) & 1) != 0) == (i == thin);
                    }));
  }
  if (count == 2 && has_corners) crossCornerValues(d);
}

int64_t broadcastIndex(int64_t result_index, const Shape& result, const Shape& shape) {
  if (shape == result) return result_index;
  const Shape coordinates = coordinatesOf(result_index, result);
  int64_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index = index * shape[axis] + coordinates[axis] % shape[axis];
  return index;
}

/// Replaces each element of the first operand, given each of the second that it meets.
void fitFirst(NodeDraft& d, const std::function<double(double a, double b)>& fit) {
  for (int64_t i = 0; !d.is_in_graph && i < elementCount(d.out().shape); ++i) {
    double& a = d.in(0).values[broadcastIndex(i, d.out().shape, d.in(0).shape)];
    a = fit(a, d.in(1).values[broadcastIndex(i, d.out().shape, d.in(1).shape)]);
  }
}

void mapFirst(NodeDraft& d, const std::function<double(double)>& map) {
  if (d.is_in_graph) return;
  for (double& value : d.in(0).values) value = map(value);
}

/// A sum that would overflow lands on the limit.
void fitSum(NodeDraft& d, double sign) {
  const IntegerRange range = rangeOf(d.in(0).type);
  for (size_t i = 0; d.stimulus == Stimulus::Edge && i < 2; ++i) {
    for (double& value : d.in(i).values) value = std::trunc(value / 2);
  }
  fitFirst(
      d, [&](double a, double b) { return clipTo(range, clipTo(range, a + sign * b) - sign * b); });
}

void fitProduct(NodeDraft& d) {
  if (d.in(0).type != DType::Int32) return;
  const int shift =
      static_cast<int>(d.stimulus == Stimulus::Limits   ? d.random.pick({0, 1, 31, 32, 62, 63})
                       : d.stimulus == Stimulus::Spread ? d.random.pick({0, 15, 31})
                       : d.stimulus == Stimulus::Edge   ? 31
                                                        : d.random.between(1, 31));
  d.in(2).values = {static_cast<double>(shift)};
  if (shift == 0) return;
  // Times an odd number, this is a tie.
  if (d.stimulus == Stimulus::Ties)
    mapFirst(d, [&](double a) { return clipTo(kInt32Range, std::ldexp(a, shift - 1)); });
  fitFirst(d, [&](double a, double b) {
    const double most = std::floor(std::ldexp(INT32_MAX - 1, shift) / std::max(std::abs(b), 1.0));
    return std::clamp(a, -most, most);
  });
}

void fitDivision(NodeDraft& d) {
  if (d.style() == Style::Spread)
    d.fill(1, d.in(1).shape, d.is_in_graph ? Style::Ties : Style::Ladder);
  std::ranges::replace(d.in(1).values, 0, 2);
  const auto lowest = static_cast<double>(rangeOf(d.in(0).type).lowest);
  fitFirst(d, [&](double a, double b) { return a == lowest && b == -1 ? a + 1 : a; });
}

void fitShift(NodeDraft& d) {
  const int most = d.is_in_graph || d.stimulus == Stimulus::Edge ? 3 : bitWidth(d.in(0).type) - 1;
  for (double& amount : d.in(1).values)
    amount = d.stimulus == Stimulus::Limits ? d.random.pick({0, 1, most})
                                            : drawBetween(d.random, 0, most);
  d.node.attributes.round = d.stimulus == Stimulus::Ties || d.random.oneIn(2);
  if (d.stimulus != Stimulus::Ties) return;
  const IntegerRange range = rangeOf(d.in(0).type);
  fitFirst(d, [&](double a, double b) {
    return b == 0 ? a : clipTo(range, std::ldexp(a, static_cast<int>(b) - 1));
  });
}

void fitPower(NodeDraft& d) {
  if (d.stimulus == Stimulus::Ladder) d.fill(1, d.in(1).shape, Style::Spread);
  for (double& exponent : d.in(1).values) exponent = std::isfinite(exponent) ? exponent : 2;
  fitFirst(d, [](double a, double b) {
    if (a == 0 || !std::isfinite(a)) return a == 0 && b > 0 ? 0.0 : 1.0;
    // A power past the range of fp64 has no finite bound, and Arm's verifier then refuses any
    // result.
    return std::abs(b) * (std::abs(std::ilogb(a)) + 1) > 1000 ? 1.0 : std::abs(a);
  });
}

void fitClamp(NodeDraft& d) {
  std::vector<double> sorted = d.in(0).values;
  std::erase_if(sorted, [](double value) { return std::isnan(value); });
  if (sorted.empty()) sorted = {0};
  std::ranges::stable_sort(sorted);
  const int64_t last = std::ssize(sorted) - 1;
  const int64_t most_clipped = last / (d.stimulus == Stimulus::Edge ? 16 : 3);
  d.node.attributes.min_val = sorted[d.random.between(last / 16, most_clipped)];
  d.node.attributes.max_val = sorted[last - d.random.between(last / 16, most_clipped)];
}

void fitTable(NodeDraft& d) {
  d.fill(1, d.in(1).shape, d.stimulus == Stimulus::Limits ? Style::Limits : Style::Spread);
  if (d.in(1).type != DType::Int16) return;
  std::vector<double>& table = d.in(1).values;
  for (size_t i = 1; i < table.size(); ++i)
    table[i] = table[i - 1] + clipTo(signedRange(16), table[i] - table[i - 1]);
}

/// A value halfway between two neighbours of the result's type.
double drawCastTie(NodeDraft& d, DType to) {
  if (!isFloat(to)) return drawBetween(d.random, -100, 100) + 0.5;
  const int64_t one = int64_t{1} << formatOf(valueTypeOf(to)).fraction_bits;
  const double odd = 2 * drawBetween(d.random, one, 2 * one - 1) + 1;
  const double signed_odd = odd * d.random.pick({-1, 1});
  return std::ldexp(signed_odd,
                    static_cast<int>(d.random.between(isFloat(d.in(0).type) ? -4 : 0, 2)));
}

/// A value at or just past an end of the result's range.
double drawCastLimit(NodeDraft& d, DType to) {
  const double sign = d.random.pick({-1, 1});
  if (!isFloat(to))
    return sign * (static_cast<double>(rangeOf(to).highest) + drawBetween(d.random, -2, 4) / 2);
  const FloatFormat format = formatOf(valueTypeOf(to));
  const double steps = std::ldexp(drawBetween(d.random, -1, 4), -format.fraction_bits - 3);
  return sign * d.random.pick({format.normal_max, format.normal_min}) * (1 + steps);
}

void fitCast(NodeDraft& d) {
  const DType from = d.in(0).type;
  const DType to = d.out().type;
  mapFirst(d, [&](double value) {
    if (std::isnan(value) && !isFloat(to)) return 0.0;
    if (d.stimulus == Stimulus::Edge && to == DType::Bool) return d.random.oneIn(2) ? value : 0;
    if (!std::isfinite(value) || d.random.oneIn(3)) return value;
    if (d.stimulus == Stimulus::Ties) value = drawCastTie(d, to);
    if (d.stimulus == Stimulus::Limits) value = drawCastLimit(d, to);
    if (d.style() == Style::Spread && isFloat(from) && !isFloat(to))
      value = std::ldexp(value, static_cast<int>(d.random.between(0, bitWidth(to) - 1)));
    return isFloat(from) ? nearestOf(from, value) : clipTo(rangeOf(from), std::trunc(value));
  });
}

void avoidLowest(NodeDraft& d) {
  if (isFloat(d.in(0).type) || bitWidth(d.in(0).type) < 32) return;
  const auto highest = static_cast<double>(rangeOf(d.in(0).type).highest);
  mapFirst(d, [&](double value) { return std::max(value, -highest); });
}

}  // namespace

void makeElementwise(NodeDraft& d) {
  fillOperands(d);
  const bool is_integer = !isFloat(d.in(0).type);
  switch (d.node.op) {
    case Op::Add:
    case Op::Sub: return is_integer ? fitSum(d, d.node.op == Op::Add ? 1 : -1) : void();
    case Op::Mul: return fitProduct(d);
    case Op::Intdiv: return fitDivision(d);
    case Op::ArithmeticRightShift:
    case Op::LogicalLeftShift:
    case Op::LogicalRightShift: return fitShift(d);
    case Op::Pow: return fitPower(d);
    case Op::Clamp: return fitClamp(d);
    case Op::Table: return fitTable(d);
    case Op::Cast: return fitCast(d);
    case Op::Negate:
      d.drawZeroPoint(1);
      d.drawZeroPoint(2);
      return avoidLowest(d);
    case Op::Clz:
      // Most random words have no leading zero, or one.
      if (d.stimulus != Stimulus::Edge) return;
      d.fill(0, d.in(0).shape, Style::Ladder);
      return mapFirst(d, [](double a) { return std::abs(a); });
    case Op::Abs: return avoidLowest(d);
    case Op::Log:
    case Op::Rsqrt:
      return mapFirst(d,
                      [&](double a) { return d.stimulus == Stimulus::Special ? a : std::abs(a); });
    case Op::Equal:
    case Op::Greater:
    case Op::GreaterEqual:
      if (d.style() != Style::Spread && d.style() != Style::Ladder) return;
      return fitFirst(d, [&](double a, double b) { return d.random.oneIn(3) ? b : a; });
    default: return;
  }
}

}  // namespace assay::generate
