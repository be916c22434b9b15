#include "bounds/margins.h"

#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "ops/op_def.h"

namespace assay {
namespace {

/// The spread as a share of what tells the values apart.
double noiseOf(const Spread& spread, const Node& node, const Tensor& operand) {
  // Only the differences of a row's values decide a position, unless the row is so short that it
  // may be one tie.
  constexpr int64_t kShortRow = 3;
  const bool is_ranked = isOf(Family::IndexReduction, node.op) &&
                         operand.dim(static_cast<int>(node.attributes.axis)) > kShortRow;
  return spread.rms / (is_ranked ? spread.variation : spread.signal);
}

}  // namespace

bool isDiscontinuous(const Node& node, DType input, DType output) {
  if (isFloat(output)) return node.op == Op::Ceil || node.op == Op::Floor;
  return isFloat(input) || (output == DType::Bool && input != DType::Bool) ||
         isOf(Family::IndexReduction, node.op);
}

Margins carryMargins(const SampledNode& node, std::span<const SampledOperand> operands,
                     EnvelopeEvaluator& evaluator) {
  const Node& original = node.declared.node;
  const DType type = node.results[0].type();
  const bool is_discontinuous = isDiscontinuous(original, operands[0].value.type(), type);
  // Intervals grow fast through sums of many products, whose own spread says more.
  if (defOf(original).sumsProducts() || isOf(Family::Fourier, original.op)) return {};
  if (isFloat(type) && !node.needs_margin && !is_discontinuous) return {};

  Margins margins;
  std::vector<Envelope> envelopes;
  for (const auto& [value, samples] : operands) {
    envelopes.push_back(samples.margin.value ? samples.margin : Envelope{value});
    margins.source_noise = std::max(margins.source_noise, samples.source_noise);
    if (!samples || (samples.margin.value && !(is_discontinuous && isFloat(value.type()))))
      continue;
    if (!is_discontinuous) return {};
    const Spread spread = measureSpread(samples, value);
    if (!samples.margin.value) envelopes.back() = pooledMargin(samples, value, spread);
    const double noise = noiseOf(spread, original, value);
    if (noise > margins.source_noise) margins.source_noise = noise;
  }
  margins.results = node.altered ? node.altered(envelopes)
                                 : evaluator.bound(node.declared, envelopes, node.results);
  return margins;
}

void setMargin(Envelope carried, const Tensor& model, Samples& samples) {
  if (!isFloat(model.type())) {
    samples.margin = std::move(carried);
    return;
  }
  // Either may be the narrower: only the carried one knows that a CLAMP leaves no doubt of a zero.
  samples.margin = pooledMargin(samples, model, measureSpread(samples, model));
  const auto lower = mutableReals(samples.margin.lower);
  const auto upper = mutableReals(samples.margin.upper);
  for (int64_t i = 0; carried.value && i < model.size(); ++i) {
    const Interval other = carried.intervalAt(i);
    if (carried.isUnconstrained(i) || !(other.lower <= upper[i] && other.upper >= lower[i]))
      continue;
    lower[i] = std::max(lower[i], other.lower);
    upper[i] = std::min(upper[i], other.upper);
  }
}

void breakNearTies(const Envelope& margin, std::span<Tensor, 2> trials) {
  constexpr int kMaxTies = 32;
  const bool is_float = isFloat(margin.value.type());
  const auto set = [&](Tensor& trial, int64_t index, double value) {
    if (is_float) return setReal(trial, index, value);
    setInteger(trial, index, static_cast<int64_t>(value));
  };
  int ties = 0;
  for (int64_t i = 0; margin.lower && i < margin.value.size() && ties < kMaxTies; ++i) {
    const double lower = std::ceil(margin.intervalAt(i).lower);
    const double upper = std::floor(margin.intervalAt(i).upper);
    if (margin.isUnconstrained(i) || !(lower < upper)) continue;
    // A wider margin is no tie, but noise that the trials have already.
    if (upper - lower > 1 && margin.parts.empty()) continue;
    set(trials[0], i, lower);
    set(trials[1], i, upper);
    ++ties;
  }
}

}  // namespace assay
