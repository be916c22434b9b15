#include "bounds/decision.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bounds/judgement.h"
#include "bounds/metrics.h"
#include "bounds/trial_comparison.h"
#include "core/elements.h"
#include "core/real_math.h"

namespace assay {
namespace {

/// Rounding and overflow may allow any value, but never X.
void forbidUnknowns(const DeviceTensor& device, Envelope& expected) {
  for (Envelope& part : expected.parts) forbidUnknowns(device, part);
  if (!expected.unconstrained || device.states.empty()) return;
  expected.unconstrained = expected.unconstrained.clone();
  for (int64_t i = 0; i < expected.unconstrained.size(); ++i) {
    if (device.states[i] == ElementState::Unknown)
      expected.unconstrained.mutableData<uint8_t>()[i] = 0;
  }
}

/// The elements that the trials have no say in. Empty if there are none.
std::vector<uint8_t> skippedBy(const LegalResults& legal, const DeviceTensor& device) {
  const bool skips_unconstrained =
      legal.envelope.unconstrained && (!legal.reason.empty() || legal.history.frees_by_rule);
  if (!skips_unconstrained && device.states.empty()) return {};
  std::vector<uint8_t> skipped(device.values.size());
  for (int64_t i = 0; i < std::ssize(skipped); ++i) {
    skipped[i] = device.stateAt(i) != ElementState::Known ||
                 (skips_unconstrained && legal.envelope.isUnconstrained(i));
  }
  return skipped;
}

Decision byEnvelope(Basis basis, Envelope expected, const DeviceTensor& device) {
  Decision decision{.grounds = {.basis = basis}};
  if (isFloat(expected.value.type()) || !expected.lower) {
    decision.grounds.hidden_error = relativeWidth(expected);
  }
  if (wrongElements(expected, device, 1).empty()) return decision;
  decision.legality = Legality::Illegal;
  decision.expected = std::move(expected);
  return decision;
}

Decision byLimit(const Tolerance& limit, const Envelope& model, const DeviceTensor& device) {
  const Tolerance any_value{.absolute = HUGE_VAL};
  Decision decision =
      byEnvelope(Basis::Limit, widen(model, limit.limits_elements ? limit : any_value), device);
  if (!limit.sqnr && !limit.cosine) return decision;

  // A small angle is about the size of the error over that of the signal.
  const double by_cosine = limit.cosine ? std::sqrt(1 - *limit.cosine * *limit.cosine) : HUGE_VAL;
  const double by_sqnr = limit.sqnr ? power(10, -*limit.sqnr / 20) : HUGE_VAL;
  decision.grounds.hidden_error =
      std::min({decision.grounds.hidden_error.value_or(HUGE_VAL), by_cosine, by_sqnr});
  if (decision.legality == Legality::Illegal || model.unconstrained) return decision;
  const Metrics metrics = measure(model.value, device);
  if (metrics.sqnr < limit.sqnr.value_or(-HUGE_VAL) || metrics.cosine < limit.cosine.value_or(-1)) {
    blameWhole(model.value, device, metrics.max_error / 2, decision);
  }
  return decision;
}

/// Whether the dump has an X in an element that has no excuse for it.
bool hasNewUnknown(const Envelope& expected, const DeviceTensor& device) {
  for (int64_t i = 0; i < std::ssize(device.states); ++i) {
    if (device.states[i] == ElementState::Unknown && !expected.isUnconstrained(i)) return true;
  }
  return false;
}

Decision byRules(const LegalResults& legal, const DeviceTensor& device, const Tensor& reference) {
  const IntervalHistory& history = legal.history;
  const Tensor& model = legal.envelope.value;
  Envelope intervals = reference ? recentred(legal.envelope, reference) : legal.envelope;
  if (legal.reason.empty()) forbidUnknowns(device, intervals);
  const bool is_exact = !history.is_dropped && !intervals.lower;

  Decision by_bound = byEnvelope(is_exact ? Basis::Exact : Basis::Bound, intervals, device);
  const bool is_outside = by_bound.legality == Legality::Illegal;
  if (legal.rests_on_trials) by_bound.grounds = {Basis::Trials};
  if (!legal.samples) {
    if (history.proves() || (is_outside && !history.is_dropped)) return by_bound;
    return {Legality::Undecidable, {Basis::Bound}, "the error bound is too wide to tell"};
  }

  Decision by_trials =
      compareWithTrials(legal.samples, model, device, skippedBy(legal, device), reference);
  if (history.proves() || (is_outside && !history.is_dropped)) {
    by_bound.grounds.band = by_trials.grounds.band;
    return by_bound;
  }
  // Without a sum the intervals are no worst case, however wide: SIN of a large number may be
  // anything. A tensor that is inside them and also near the model's leaves nothing to tell.
  const bool is_by_element = history.sums == 0 && !history.is_dropped && isFloat(model.type()) &&
                             (history.frees_by_rule || !intervals.unconstrained);
  if (by_trials.legality == Legality::Undecidable && is_by_element &&
      measure(intervals.value, device).sqnr > decibels(1, kMaxNoise)) {
    return {.grounds = {Basis::Bound, by_trials.grounds.band, kMaxNoise}};
  }
  if (by_trials.legality != Legality::Illegal && hasNewUnknown(intervals, device)) {
    blameWhole(intervals.value, device, measure(intervals.value, device).max_error, by_trials);
    by_trials.grounds.basis = Basis::Exact;
  } else if (by_trials.legality == Legality::Illegal && history.sums <= 1 && !history.is_wide &&
             !history.is_dropped) {
    // With a single sum, that worst case is one that a legal device can reach.
    return {Legality::Undecidable, by_trials.grounds,
            "the specification's worst case allows this much, but rounding seldom gives it"};
  }
  if (by_trials.legality == Legality::Illegal && !legal.reason.empty()) {
    by_trials.expected.unconstrained = intervals.unconstrained;
  }
  return by_trials;
}

/// Says so if a legal tensor differs from the model's in elements that the rules leave free. If a
/// fault may have freed them, they could hide a second one.
void noteFreeElements(const LegalResults& legal, const DeviceTensor& device, bool follows_fault,
                      Decision& decision) {
  if (!legal.envelope.unconstrained || !legal.history.frees_by_rule) return;
  const Envelope& envelope = legal.envelope;
  const auto count = std::ranges::count_if(wrongElements({envelope.value}, device),
                                           [&](int64_t i) { return allowsAnything(envelope, i); });
  if (count == 0) return;
  decision.note = fmt::format("an overflow or a NaN lifts the accuracy rule from {} of {} elements",
                              count, device.values.size());
  decision.grounds.hidden_error = HUGE_VAL;
  if (follows_fault) decision.legality = Legality::Undecidable;
}

}  // namespace

Decision decide(const LegalResults& legal, const DeviceTensor& device,
                const DecisionOptions& options) {
  const bool has_one_value = legal.envelope.isExact() && !legal.samples && !legal.rests_on_trials;
  if (has_one_value && !options.reference && device.states.empty() &&
      identical(legal.envelope.value, device.values)) {
    return {.grounds = {.hidden_error = 0}};
  }
  const Envelope model{
      .value = options.reference ? options.reference : legal.envelope.value,
      .unconstrained = legal.reason.empty() ? Tensor() : legal.envelope.unconstrained};
  Decision decision = options.limit != nullptr ? byLimit(*options.limit, model, device)
                                               : byRules(legal, device, options.reference);
  if (decision.legality == Legality::Illegal) return decision;

  if (const Judgement judgement = judge(model, device); judgement.undecided > 0) {
    decision.legality = Legality::Undecidable;
    decision.note = fmt::format("{} of {} elements may hold anything: {}", judgement.undecided,
                                judgement.dumped, legal.reason);
  } else if (judgement.wrong == 0) {
    // The model is a legal device, however wide the bounds. But only a float shows all the errors
    // before it.
    decision.legality = Legality::Legal;
    decision.note.clear();
    if (isFloat(model.value.type())) decision.grounds = {Basis::Exact, decision.grounds.band, 0.0};
  } else if (decision.legality == Legality::Legal && options.limit == nullptr) {
    noteFreeElements(legal, device, options.follows_fault, decision);
  }
  return decision;
}

}  // namespace assay
