#include "bounds/legal_results.h"

#include <algorithm>
#include <cmath>

#include "bounds/chunks.h"
#include "bounds/margins.h"
#include "bounds/node_intervals.h"

namespace assay {
namespace {

/// Each sum multiplies the intervals by the sum of its weights' magnitudes. After this many they
/// hold anything, and would only cost time.
constexpr int kMaxSums = 3;
/// Past this share of the values, the worst case of a sum or of a span hides faults that matter.
constexpr double kMaxWorstCase = 1.0 / 32;
/// One operator's error on one element is no worst case, but must at least tell a value from zero.
constexpr double kMaxRoundingError = 0.5;

/// The spread is pooled, so a large graph needs fewer trials.
size_t trialsFor(int64_t elements) { return elements <= 1 << 21 ? 8 : 4; }

bool rounds(const Node& node, DType output) {
  return defOf(node).accuracy != nullptr &&
         (isFloat(output) || node.attributes.rounding_mode == RoundingMode::InexactRound);
}

/// Whether a float result is a sum or product of many terms, whose accuracy rule is a worst case.
bool isLongSum(const Node& node, DType output) {
  const OpDef& def = defOf(node);
  return rounds(node, output) && (def.hasInput(Role::Weight) || def.family == Family::Pool ||
                                  def.family == Family::Reduction || def.family == Family::Fourier);
}

bool hasIntervals(const LegalResults& legal) { return static_cast<bool>(legal.envelope.lower); }

/// All but `is_wide` of the node's own results.
IntervalHistory historyAfter(const LegalNode& node, std::span<const LegalResults> operands) {
  IntervalHistory history;
  for (const LegalResults& operand : operands) {
    history.sums = std::max(history.sums, operand.history.sums);
    history.has_rounding = history.has_rounding || operand.history.has_rounding;
    history.is_loose = history.is_loose || operand.history.is_loose;
    history.is_wide = history.is_wide || operand.history.is_wide;
    history.is_dropped = history.is_dropped || operand.history.is_dropped;
    history.frees_by_rule = history.frees_by_rule && operand.history.frees_by_rule;
  }
  const Node& original = node.declared.node;
  const OpDef& def = defOf(original);
  const DType type = node.results[0].type();
  const bool is_carried = std::ranges::any_of(operands, hasIntervals);
  const bool has_errors = rounds(original, type);
  const bool is_sum = isLongSum(original, type) || (def.sumsProducts() && is_carried);
  // What is computed from a free element is not free itself: its ABS is never negative.
  const bool passes_on = isFloat(type) && def.onlyMoves();

  history.is_loose = history.is_loose || (is_sum && is_carried) || (has_errors && history.sums > 0);
  history.frees_by_rule = history.frees_by_rule && (!is_carried || passes_on);
  history.sums += is_sum ? 1 : 0;
  history.has_rounding = history.has_rounding || has_errors;
  const bool is_too_far = history.sums + node.demand.sums_ahead.value_or(0) > kMaxSums;
  history.is_dropped = history.is_dropped || (is_too_far && (has_errors || is_carried));
  return history;
}

/// Leaves only the value, and the elements that are unconstrained for a reason.
void dropIntervals(LegalResults& legal) {
  const Tensor unconstrained = legal.reason.empty() ? Tensor() : legal.envelope.unconstrained;
  legal.envelope = {.value = legal.envelope.value, .unconstrained = unconstrained};
}

void measureWidth(const LegalNode& node, bool follows_rounding, LegalResults& result) {
  const DType type = result.envelope.value.type();
  const Node& original = node.declared.node;
  const bool widens = isFloat(type) && rounds(original, type);
  // A scale may be a step off, which is as much as the scale.
  if (widens && type != DType::Fp8UE8M0) {
    const bool is_worst_case = follows_rounding || result.history.sums > 0;
    result.history.is_wide =
        relativeWidth(result.envelope) > (is_worst_case ? kMaxWorstCase : kMaxRoundingError);
  }
  // A worst case that is small beside the values may still cover all that lies between them.
  if (!isFloat(type) && result.history.sums > 0) result.history.is_wide = true;
  if (result.envelope.unconstrained && !result.history.frees_by_rule && result.reason.empty()) {
    result.history.is_wide = true;
  }
}

/// Whether a known fault leaves elements of a result open that the specification does not.
bool leavesOpen(const LegalNode& node, std::span<const Envelope> operands, size_t slot,
                EnvelopeEvaluator& intervals) {
  std::vector<Envelope> exact;
  for (const Envelope& operand : operands) exact.push_back({operand.value});
  const Envelope altered = node.altered(exact)[slot];
  const Envelope specified = intervals.bound(node.declared, exact, node.results)[slot];
  for (int64_t i = 0; i < altered.value.size(); ++i) {
    if (altered.isUnconstrained(i) && !specified.isUnconstrained(i)) return true;
  }
  return false;
}

}  // namespace

void Demand::include(const Demand& other) {
  if (!other.sums_ahead) return;
  sums_ahead = std::min(sums_ahead.value_or(*other.sums_ahead), *other.sums_ahead);
  samples = samples || other.samples;
  margin = margin || other.margin;
}

Demand demandOnOperands(const Node& node, DType input, DType output, const Demand& on_results) {
  if (!on_results.sums_ahead) return {};
  const OpDef& def = defOf(node);
  const auto is_data = [](const Operand& operand) { return operand.role == Role::Data; };
  const bool passes_one_on = isFloat(output) && !rounds(node, output) &&
                             std::ranges::count_if(def.inputs, is_data) == 1 &&
                             !def.inputs[0].is_list && def.family != Family::GatherScatter;
  return {.sums_ahead = *on_results.sums_ahead + (isLongSum(node, output) ? 1 : 0),
          .samples = on_results.samples || !passes_one_on,
          .margin = isDiscontinuous(node, input, output) ||
                    (on_results.margin && !isLongSum(node, output))};
}

LegalEvaluator::LegalEvaluator(const Options& options, Edition edition, int64_t elements)
    : intervals_(options, edition), sampler_(intervals_, trialsFor(elements)) {}

std::vector<LegalResults> LegalEvaluator::evaluate(const LegalNode& node,
                                                   std::vector<LegalResults> operands) {
  std::vector<LegalResults> results;
  for (const Tensor& value : node.results) results.push_back({{value}, {.is_dropped = true}});
  if (results.empty() || (!node.demand.sums_ahead && !node.altered)) return results;

  const IntervalHistory history = historyAfter(node, operands);
  std::vector<Envelope> envelopes;
  std::string reason;
  bool follows_rounding = false;
  bool rests_on_trials = false;
  for (LegalResults operand : operands) {
    if (history.is_dropped) dropIntervals(operand);
    envelopes.push_back(std::move(operand.envelope));
    if (reason.empty()) reason = operand.reason;
    follows_rounding = follows_rounding || operand.history.has_rounding;
    rests_on_trials = rests_on_trials || operand.rests_on_trials;
  }

  std::vector<Envelope> legal;
  if (node.altered) {
    legal = node.altered(envelopes);
    for (size_t k = 0; k < legal.size() && reason.empty(); ++k) {
      if (legal[k].unconstrained && leavesOpen(node, envelopes, k, intervals_))
        reason = "the errata do not say what the device gives there";
    }
  } else if (!history.is_dropped || !reason.empty() || node.chosen_scales) {
    legal = intervals_.bound(node.declared, envelopes, node.results, node.chosen_scales);
  }
  envelopes.clear();
  bool needs_samples = false;
  for (size_t k = 0; k < results.size(); ++k) {
    LegalResults& result = results[k];
    result = {legal.empty() ? result.envelope : std::move(legal[k]),
              history,
              {},
              reason,
              rests_on_trials};
    if (history.is_dropped) {
      dropIntervals(result);
    } else if (result.envelope.isExact()) {
      result.history = {};
      continue;
    } else {
      measureWidth(node, follows_rounding, result);
    }
    needs_samples = needs_samples || node.demand.samples || !result.history.proves();
  }
  if (needs_samples) sample(node, std::move(operands), results);
  return results;
}

void LegalEvaluator::sample(const LegalNode& node, std::vector<LegalResults> operands,
                            std::span<LegalResults> results) {
  std::vector<SampledOperand> sampled;
  for (LegalResults& operand : operands) {
    // No trial has made its errors, so all that its intervals allow must be reckoned with.
    if (!operand.samples && operand.envelope.lower) {
      sampler_.allow(operand.envelope, operand.samples);
      operand.samples.margin = operand.envelope;
    }
    sampled.push_back({operand.envelope.value, std::move(operand.samples)});
  }
  operands.clear();
  const bool has_samples =
      std::ranges::any_of(sampled, [](const SampledOperand& each) { return bool{each.samples}; });
  // The intervals of a known fault may be all that tells its results apart.
  if (node.altered && !has_samples && !isFloat(node.results[0].type())) return;

  std::vector<Tensor> values;
  for (const LegalResults& result : results) values.push_back(result.envelope.value);
  std::vector<Tensor> model = values;
  if (node.chosen_scales) model[1] = node.chosen_scales;
  std::vector<Samples> samples = sampler_.evaluate(
      {node.declared, model, node.demand.margin, node.altered}, std::move(sampled));
  for (size_t k = 0; k < results.size(); ++k) {
    LegalResults& result = results[k];
    result.samples = std::move(samples[k]);
    if (result.samples || !result.reason.empty() || result.history.proves()) continue;
    result = {.envelope = {values[k]}, .rests_on_trials = true};
  }
}

void LegalEvaluator::allow(const Tolerance& tolerance, LegalResults& legal) {
  if (!tolerance.limits_elements) return;
  if (legal.samples) sampler_.allow(widen({legal.envelope.value}, tolerance), legal.samples);
  if (!legal.history.is_dropped) legal.envelope = widen(legal.envelope, tolerance);
}

double relativeWidth(const Envelope& envelope) {
  if (!envelope.lower) return 0;
  const auto lower = viewReals(envelope.lower);
  const auto upper = viewReals(envelope.upper);
  // Of parts that lie far apart, only their own widths can hide an error.
  if (!envelope.parts.empty()) {
    double widest = 0;
    for (const Envelope& part : envelope.parts) widest = std::max(widest, relativeWidth(part));
    return widest;
  }
  double radii = 0;
  double magnitudes = 0;
  forEachChunk<double>(envelope.value, [&](int64_t first, std::span<double> values) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (envelope.isUnconstrained(first + i) || !std::isfinite(values[i])) continue;
      if (lower[first + i] < upper[first + i]) radii += (upper[first + i] - lower[first + i]) / 2;
      magnitudes += std::abs(values[i]);
    }
    return true;
  });
  return radii > 0 ? radii / magnitudes : 0;
}

}  // namespace assay
