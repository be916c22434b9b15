// Casts to block-scaled types. A device may choose a scale one step from the reference's, and its
// values are then judged against the operand divided by that scale.
#include <algorithm>
#include <cmath>

#include "bounds/accuracy_rule.h"
#include "bounds/node_intervals.h"
#include "core/block_scaled.h"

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

}  // namespace

void boundCastToBlocks(NodeIntervals& work) {
  const Envelope& operand = work.operands[0];
  const DType value_type = valueTypeOf(work.outputs[0].type);
  const bool has_own_scales = work.results.size() == 1;
  const AccuracyRule rule(work.accuracy(valuesOf(work.operands)), value_type);
  for (Envelope& result : work.results) result = copyWithIntervals(result);

  for (int64_t first = 0; first < operand.value.size(); first += kBlockSize) {
    const Interval scales = legalScales(operand, first, value_type);
    if (!has_own_scales) setInterval(work.results[1], first / kBlockSize, scales);
    for (int64_t i = first; i < first + kBlockSize; ++i) {
      // The least scale saturates soonest, and the greatest has the widest steps.
      const auto under = [&](double scale) -> Interval {
        const Interval values = legalValues(operand.intervalAt(i), scale, rule, value_type);
        return has_own_scales ? Interval{values.lower * scale, values.upper * scale} : values;
      };
      const Interval a = under(scales.lower);
      const Interval b = under(scales.upper);
      setInterval(work.results[0], i, {std::min(a.lower, b.lower), std::max(a.upper, b.upper)});
    }
  }
}

}  // namespace assay
