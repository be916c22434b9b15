// An elementwise operator is evaluated on a grid of points from its operands' intervals, chosen so
// that its extremes are among them, and the few that have extremes elsewhere are patched.
#include <algorithm>
#include <cmath>
#include <limits>

#include "bounds/accuracy_rule.h"
#include "bounds/node_intervals.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// The most values of one integer interval that are tried. A wider one leaves its results
/// unconstrained.
constexpr double kMaxTried = 16;

/// Every integer of each interval. Intervals that are too wide for that become unconstrained.
std::vector<Tensor> everyValue(Envelope& operand) {
  const auto lower = viewReals(operand.lower);
  const auto upper = viewReals(operand.upper);
  double widest = 0;
  for (int64_t i = 0; i < operand.value.size(); ++i) {
    if (upper[i] - lower[i] >= kMaxTried) {
      operand.setUnconstrained(i);
    } else {
      widest = std::max(widest, upper[i] - lower[i]);
    }
  }
  std::vector<Tensor> points;
  for (int step = 0; step <= widest; ++step) {
    Tensor point = copyAsReals(operand.value);
    const auto values = mutableReals(point);
    for (int64_t i = 0; i < point.size(); ++i) {
      if (!operand.isUnconstrained(i)) values[i] = std::min(lower[i] + step, upper[i]);
    }
    points.push_back(forKernels(point));
  }
  return points;
}

std::vector<Tensor> pointsOf(NodeIntervals& work, size_t index) {
  Envelope& operand = work.operands[index];
  if (!operand.lower) return {operand.value};
  const bool is_ordered =
      work.variation != Variation::Irregular && work.variation != Variation::Equality;
  if (!is_ordered && !isFloat(operand.value.type())) return everyValue(operand);
  std::vector<Tensor> points{forKernels(operand.lower), forKernels(operand.upper)};
  if (work.variation == Variation::TurnsAtZero) {
    Tensor nearest_zero = operand.lower.clone();
    const auto values = mutableReals(nearest_zero);
    const auto upper = viewReals(operand.upper);
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] < 0) values[i] = std::min(upper[i], 0.0);
    }
    points.push_back(forKernels(nearest_zero));
  }
  return points;
}

/// The extremes, over the points so far, of one element's reference and of its legal results.
struct Extremes {
  Interval reference{kInfinity, -kInfinity};
  Interval legal{kInfinity, -kInfinity};
  double largest_error = 0;
  bool has_nan = false;
  bool is_free = false;
};

void include(Interval& hull, Interval more) {
  hull = {std::min(hull.lower, more.lower), std::max(hull.upper, more.upper)};
}

void addPoint(const NodeIntervals& work, const Accuracy& accuracy, std::span<const Tensor> inputs,
              std::vector<Extremes>& extremes) {
  const AccuracyRule rule(accuracy, work.outputs[0].type);
  const std::vector<double> references = realsOf(work.run(inputs, Mode::Precise)[0]);
  std::vector<double> bounds;
  if (needsBounds(accuracy)) bounds = realsOf(work.run(inputs, Mode::Bounds)[0]);
  for (size_t i = 0; i < extremes.size(); ++i) {
    Interval legal{};
    if (std::isnan(references[i])) {
      extremes[i].has_nan = true;
    } else if (rule.allowed(references[i], bounds.empty() ? 0 : bounds[i], legal)) {
      include(extremes[i].reference, {references[i], references[i]});
      include(extremes[i].legal, legal);
      extremes[i].largest_error = std::max(extremes[i].largest_error, legal.upper - references[i]);
    } else {
      extremes[i].is_free = true;
    }
  }
}

std::vector<Extremes> searchGrid(NodeIntervals& work, const Accuracy& accuracy) {
  std::vector<std::vector<Tensor>> points;
  size_t combinations = 1;
  for (size_t index = 0; index < work.operands.size(); ++index) {
    points.push_back(pointsOf(work, index));
    combinations *= points.back().size();
  }
  std::vector<Extremes> extremes(work.results[0].value.size());
  for (size_t combination = 0; combination < combinations; ++combination) {
    std::vector<Tensor> inputs;
    size_t rest = combination;
    for (const std::vector<Tensor>& choices : points) {
      inputs.push_back(choices[rest % choices.size()]);
      rest /= choices.size();
    }
    addPoint(work, accuracy, inputs, extremes);
  }
  return extremes;
}

/// The error allowed between two points may be greater than at either, as a unit in the last place
/// doubles at each power of two. Twice the error at each end covers that, except where a rule
/// allows no error at the end itself: `least_error` is for what lies next to it.
Interval allowBetweenPoints(const Extremes& extremes, double least_error) {
  const auto [low, high] = extremes.reference;
  Interval legal = extremes.legal;
  if (low == high) return legal;
  if (std::isfinite(low)) legal.lower = low - std::max(2 * (low - legal.lower), least_error);
  if (std::isfinite(high)) legal.upper = high + std::max(2 * (legal.upper - high), least_error);
  return legal;
}

/// An operand's intervals, one for each element of the result.
Envelope spreadOperand(const NodeIntervals& work, size_t index) {
  const Envelope operand = copyWithIntervals(work.operands[index]);
  const Shape& shape = work.outputs[0].shape;
  return {{}, broadcastTo(operand.lower, shape), broadcastTo(operand.upper, shape)};
}

bool holdsZero(Interval x) { return x.lower <= 0 && x.upper >= 0; }
bool holdsInfinity(Interval x) { return std::isinf(x.lower) || std::isinf(x.upper); }

/// Adds what lies strictly between the points. Returns false if that may be a NaN.
bool addInterior(Variation variation, Interval x, Interval y, Interval& result) {
  const double width = x.upper - x.lower;
  switch (variation) {
    case Variation::Wave:
      // With a second derivative of at most 1, the curve stays this close to its chord.
      if (width > 0) result = {result.lower - width * width / 8, result.upper + width * width / 8};
      return true;
    case Variation::PoleAtZero:
      if (holdsZero(x)) include(result, {-kInfinity, kInfinity});
      return true;
    case Variation::Equality:
      if (x.lower <= y.upper && y.lower <= x.upper) result.upper = 1;
      return true;
    default: return !(holdsZero(x) && holdsInfinity(y)) && !(holdsInfinity(x) && holdsZero(y));
  }
}

void patchInteriors(NodeIntervals& work) {
  const Variation variation = work.variation;
  const bool is_unary = variation == Variation::Wave || variation == Variation::PoleAtZero;
  const bool is_binary = variation == Variation::Equality || variation == Variation::Multilinear;
  if (!isFloat(work.operands[0].value.type()) || !(is_unary || is_binary)) return;
  const Envelope x = spreadOperand(work, 0);
  const Envelope y = is_unary ? x : spreadOperand(work, 1);
  Envelope& result = work.results[0];
  for (int64_t i = 0; i < result.value.size(); ++i) {
    Interval interval = result.intervalAt(i);
    const bool had_numbers = !std::isnan(interval.lower);
    const bool is_point = !(x.intervalAt(i).lower < x.intervalAt(i).upper) &&
                          !(y.intervalAt(i).lower < y.intervalAt(i).upper);
    if (is_point) continue;
    // NaNs at all the ends are no proof of a NaN between them.
    if (!addInterior(variation, x.intervalAt(i), y.intervalAt(i), interval) || !had_numbers) {
      result.setUnconstrained(i);
    }
    mutableReals(result.lower)[i] = interval.lower;
    mutableReals(result.upper)[i] = interval.upper;
  }
}

}  // namespace

void boundElementwise(NodeIntervals& work) {
  const Accuracy accuracy = work.accuracy(valuesOf(work.operands));
  const std::vector<Extremes> extremes = searchGrid(work, accuracy);

  Envelope& result = work.results[0];
  const DType type = result.value.type();
  const bool rounds = isFloat(type) && accuracy.kind != Accuracy::Kind::Exact;
  const double error_near_zero =
      accuracy.kind == Accuracy::Kind::Ulp
          ? AccuracyRule(accuracy, type).errorBound(formatOf(type).normal_min, 0)
          : 0;
  result = copyWithIntervals(result);
  const auto lower = mutableReals(result.lower);
  const auto upper = mutableReals(result.upper);
  for (int64_t i = 0; i < result.value.size(); ++i) {
    const Extremes& found = extremes[i];
    const bool has_numbers = found.legal.lower <= found.legal.upper;
    if (found.is_free || (found.has_nan && has_numbers)) {
      result.setUnconstrained(i);
    } else if (found.has_nan) {
      lower[i] = upper[i] = std::numeric_limits<double>::quiet_NaN();
    } else {
      // A result of 0 has no unit in the last place, and POW is exact if an operand is 0.
      const double least_error = accuracy.kind == Accuracy::Kind::Precomputed
                                     ? 2 * found.largest_error + formatOf(type).normal_min
                                     : error_near_zero;
      const Interval legal = rounds ? allowBetweenPoints(found, least_error) : found.legal;
      lower[i] = legal.lower;
      upper[i] = legal.upper;
    }
  }
  patchInteriors(work);
}

}  // namespace assay
