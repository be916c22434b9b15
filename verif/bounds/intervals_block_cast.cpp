// Results that are rounded to blocks. A device may choose a scale one step from the reference's,
// and its values are then judged against the operand divided by that scale.
#include <algorithm>
#include <cmath>

#include "bounds/accuracy_rule.h"
#include "bounds/node_intervals.h"
#include "core/block_scaled.h"
#include "core/elements.h"

namespace assay {
namespace {

/// The scales that the block from `first` on may get. They are NaN if it may hold anything.
Interval legalScales(const Envelope& operand, int64_t first, DType value_type) {
  double least = 0;
  double most = 0;
  for (int64_t i = first; i < first + kBlockSize; ++i) {
    const auto [lower, upper] = operand.intervalAt(i);
    if (operand.isUnconstrained(i) || !std::isfinite(lower) || !std::isfinite(upper))
      return {NAN, NAN};
    least = std::max({least, lower, -upper});
    most = std::max({most, upper, -lower});
  }
  const FloatFormat format = formatOf(DType::Fp8UE8M0);
  return {std::max(blockScaleFor(value_type, least) / 2, format.normal_min),
          std::min(blockScaleFor(value_type, most) * 2, format.normal_max)};
}

/// The values that stand for the operand's interval under one scale.
Interval legalValues(Interval operand, double scale, const AccuracyRule& rule, DType value_type) {
  const double lower = operand.lower / scale;
  const double upper = operand.upper / scale;
  const double error = rule.errorBound(std::max(upper, -lower), 0);
  if (!saturates(value_type)) return {lower - error, upper + error};
  return {std::min(lower - error, formatOf(value_type).normal_max),
          std::max(upper + error, lowestOf(value_type))};
}

void setInterval(Envelope& envelope, int64_t index, Interval interval) {
  if (std::isnan(interval.lower)) return envelope.setUnconstrained(index);
  mutableReals(envelope.lower)[index] = interval.lower;
  mutableReals(envelope.upper)[index] = interval.upper;
}

/// The model's values, had it chosen those scales.
Tensor valuesUnder(const Tensor& scales, const Tensor& operand, DType value_type) {
  std::vector<double> values = realsOf(operand);
  for (int64_t i = 0; i < operand.size(); ++i) values[i] /= realAt(scales, i / kBlockSize);
  return tensorOfReals(value_type, operand.shape(), values);
}

}  // namespace

void boundBlocks(NodeIntervals& work, const Envelope& values, const Tensor& chosen_scales) {
  const DType value_type = valueTypeOf(work.outputs[0].type);
  const bool has_own_scales = work.results.size() == 1;
  const AccuracyRule rule(work.accuracy(valuesOf(work.operands)), value_type);
  if (chosen_scales) work.results[0].value = valuesUnder(chosen_scales, values.value, value_type);
  for (Envelope& result : work.results) result = copyWithIntervals(result);
  const Tensor model_scales = has_own_scales ? work.results[0].value.scales() : Tensor();

  for (int64_t first = 0; first < values.value.size(); first += kBlockSize) {
    const int64_t block = first / kBlockSize;
    Interval scales = legalScales(values, first, value_type);
    if (!has_own_scales) setInterval(work.results[1], block, scales);
    if (!std::isnan(scales.lower)) {
      // An operator that copies blocks keeps their scales, which may be larger than needed.
      if (model_scales) scales.upper = std::max(scales.upper, 2 * realAt(model_scales, block));
      if (chosen_scales) scales.lower = scales.upper = realAt(chosen_scales, block);
    }
    for (int64_t i = first; i < first + kBlockSize; ++i) {
      // The least scale saturates soonest, and the greatest has the widest steps.
      const auto under = [&](double scale) -> Interval {
        const Interval legal = legalValues(values.intervalAt(i), scale, rule, value_type);
        return has_own_scales ? Interval{legal.lower * scale, legal.upper * scale} : legal;
      };
      const Interval a = under(scales.lower);
      const Interval b = under(scales.upper);
      setInterval(work.results[0], i, {std::min(a.lower, b.lower), std::max(a.upper, b.upper)});
    }
  }
}

}  // namespace assay
