// Operators whose results each depend on many elements. The exact result is enclosed first, and
// then widened by the specification's error bound for operands of the largest possible magnitude.
#include <algorithm>
#include <cmath>

#include "bounds/accuracy_rule.h"
#include "bounds/node_intervals.h"
#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

using Pick = double (*)(double lower, double upper);

double lowerEnd(double lower, double /*upper*/) { return lower; }
double upperEnd(double /*lower*/, double upper) { return upper; }
double midpoint(double lower, double upper) { return lower == upper ? lower : (lower + upper) / 2; }
double midpointMagnitude(double lower, double upper) { return std::abs(midpoint(lower, upper)); }
double magnitude(double lower, double upper) { return std::max(std::abs(lower), std::abs(upper)); }

/// One value from each interval, less `offset`, as reals of the given type.
Tensor pickFrom(const Envelope& operand, Pick pick, DType type, double offset = 0) {
  const Tensor lower = operand.lower ? operand.lower : copyAsReals(operand.value);
  const auto lowers = viewReals(lower);
  const auto uppers = viewReals(operand.lower ? operand.upper : lower);
  Tensor picked = Tensor::zeros(type, DType::Fp64, lower.shape());
  std::ranges::transform(
      lowers, uppers, mutableReals(picked).begin(),
      [&](double low, double high) { return pick(low - offset, high - offset); });
  return picked;
}

std::vector<Tensor> pickInputs(const NodeIntervals& work, Pick pick) {
  std::vector<Tensor> inputs = valuesOf(work.operands);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!work.isDataOperand(i)) continue;
    inputs[i] = forKernels(pickFrom(work.operands[i], pick, inputs[i].type()));
  }
  return inputs;
}

/// The exact results for the picked operands. Integer sums of products are computed as floats,
/// which hold them exactly and also take midpoints and magnitudes.
std::vector<Tensor> exactResults(const NodeIntervals& work, Pick pick) {
  if (isFloat(work.outputs[0].type)) return work.run(pickInputs(work, pick), Mode::Precise);
  std::vector<Tensor> inputs = valuesOf(work.operands);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!work.isDataOperand(i)) continue;
    const std::optional<size_t> zero_point = work.def.zeroPointOf(i);
    const double offset = zero_point ? realAt(work.operands[*zero_point].value, 0) : 0;
    inputs[i] = pickFrom(work.operands[i], pick, DType::Fp32, offset);
  }
  return work.runOnFloats(work.node, inputs, Mode::Precise);
}

/// Takes intervals that reach infinity out of the arithmetic, by making them unconstrained.
void dropUnboundedOperands(NodeIntervals& work) {
  for (Envelope& operand : work.operands) {
    if (!operand.lower) continue;
    const auto lower = mutableReals(operand.lower);
    const auto upper = mutableReals(operand.upper);
    for (int64_t i = 0; i < operand.value.size(); ++i) {
      if (!std::isinf(upper[i] - lower[i])) continue;
      operand.setUnconstrained(i);
      lower[i] = upper[i] = 0;
    }
  }
}

/// Widens the results' intervals by the operator's own rounding.
void addRoundingError(NodeIntervals& work) {
  if (!isFloat(work.outputs[0].type)) return;
  if (work.accuracy(valuesOf(work.operands)).kind == Accuracy::Kind::Exact) return;
  const std::vector<Tensor> magnitudes = pickInputs(work, magnitude);
  const Accuracy accuracy = work.accuracy(magnitudes);
  std::vector<Tensor> bounds;
  if (needsBounds(accuracy)) bounds = work.bounds(magnitudes);

  for (size_t k = 0; k < work.results.size(); ++k) {
    Envelope& result = work.results[k];
    const AccuracyRule rule(accuracy, result.value.type());
    const auto lower = mutableReals(result.lower);
    const auto upper = mutableReals(result.upper);
    for (int64_t i = 0; i < result.value.size(); ++i) {
      const double bound = bounds.empty() ? 0 : viewReals(bounds[k])[i];
      const double error = rule.errorBound(magnitude(lower[i], upper[i]), bound);
      lower[i] -= error;
      upper[i] += error;
      if (!std::isfinite(error) || !(lower[i] <= upper[i])) result.setUnconstrained(i);
    }
  }
}

/// Sets a result's intervals to center +- radius(index).
template <class Radius>
void setAround(Envelope& result, const Tensor& center, Radius radius) {
  const DType type = result.value.type();
  result = copyWithIntervals(result);
  for (int64_t i = 0; i < center.size(); ++i) {
    double lower = viewReals(center)[i] - radius(i);
    double upper = viewReals(center)[i] + radius(i);
    if (!isFloat(type)) {
      lower = std::ceil(lower);
      upper = std::floor(upper);
      const double limit = static_cast<double>(signedRange(bitWidth(type)).highest);
      if (magnitude(lower, upper) > limit) throw NoInterval{};
    }
    mutableReals(result.lower)[i] = lower;
    mutableReals(result.upper)[i] = upper;
  }
}

}  // namespace

void boundIncreasing(NodeIntervals& work) {
  Envelope& result = work.results[0];
  result.lower = copyAsReals(work.run(pickInputs(work, lowerEnd), Mode::Precise)[0]);
  result.upper = copyAsReals(work.run(pickInputs(work, upperEnd), Mode::Precise)[0]);
  addRoundingError(work);
}

// With midpoints m and radii r, no product strays from that of the midpoints by more than
// prod(|m| + r) - prod(|m|), and the operator sums those terms as it sums the products.
void boundMultilinear(NodeIntervals& work) {
  dropUnboundedOperands(work);
  const Tensor largest = exactResults(work, magnitude)[0];
  const Tensor middle = exactResults(work, midpointMagnitude)[0];
  setAround(work.results[0], exactResults(work, midpoint)[0],
            [&](int64_t i) { return std::abs(viewReals(largest)[i] - viewReals(middle)[i]); });
  addRoundingError(work);
}

// No coefficient is above 1, so no result strays by more than the sum of its batch's radii.
void boundLinear(NodeIntervals& work) {
  dropUnboundedOperands(work);
  const int64_t batches = work.outputs[0].shape[0];
  std::vector<double> radii(batches);
  for (const Envelope& operand : work.operands) {
    for (int64_t i = 0; operand.lower && i < operand.value.size(); ++i) {
      const Interval interval = operand.intervalAt(i);
      radii[i / (operand.value.size() / batches)] += (interval.upper - interval.lower) / 2;
    }
  }
  const std::vector<Tensor> centers = exactResults(work, midpoint);
  const int64_t per_batch = centers[0].size() / batches;
  for (size_t k = 0; k < centers.size(); ++k) {
    setAround(work.results[k], centers[k], [&](int64_t i) { return radii[i / per_batch]; });
  }
  addRoundingError(work);
}

}  // namespace assay
