#include "bounds/trial_comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "bounds/chunks.h"
#include "bounds/judgement.h"
#include "bounds/metrics.h"

namespace assay {
namespace {

bool isSame(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

Decision undecidable(Decision decision, std::string note) {
  decision.legality = Legality::Undecidable;
  decision.note = std::move(note);
  return decision;
}

Decision compareWithMargin(const Samples& samples, const Tensor& model, const DeviceTensor& device,
                           std::span<const uint8_t> skipped, const Tensor& reference) {
  Envelope margin = reference ? recentred(samples.margin, reference) : samples.margin;
  DeviceTensor judged = device;
  if (!skipped.empty()) judged.states.assign(skipped.size(), ElementState::Known);
  for (size_t i = 0; i < skipped.size(); ++i) {
    if (skipped[i]) judged.states[i] = ElementState::NotDumped;
  }
  Decision decision{.grounds = {Basis::Trials}};
  if (!wrongElements(margin, judged, 1).empty()) {
    decision.legality = Legality::Illegal;
    decision.expected = std::move(margin);
    return decision;
  }
  const std::vector<int64_t> different = wrongElements({reference ? reference : model}, judged);
  const auto is_unconstrained = [&](int64_t index) { return margin.isUnconstrained(index); };
  if (std::ranges::any_of(different, is_unconstrained)) {
    return undecidable(decision, "legal rounding before it may give any value where it differs");
  }
  if (!different.empty() && samples.source_noise >= kMaxNoise) {
    return undecidable(decision,
                       "legal noise in the values that it is made from is so large "
                       "that a wrong result cannot be told from a near tie");
  }
  return decision;
}

struct DeviceDeviation {
  Deviation finite;
  /// The elements that are finite in the device and in no legal one, or the reverse.
  int64_t wrong_class = 0;
  /// Those that are not finite, as they may be after an overflow.
  int64_t overflowed = 0;
  bool has_legal_nan = false;
};

DeviceDeviation deviationOf(const Samples& samples, const Tensor& model, const Tensor& device,
                            std::span<const uint8_t> skipped, const Tensor& centre) {
  DeviceDeviation deviation;
  forEachChunk<double>(device, centre, [&](int64_t first, auto actuals, auto centres) {
    for (int64_t i = 0; i < std::ssize(actuals); ++i) {
      if (!skipped.empty() && skipped[first + i]) continue;
      deviation.has_legal_nan = deviation.has_legal_nan || std::isnan(centres[i]);
      if (const double error = actuals[i] - centres[i]; std::isfinite(error)) {
        deviation.finite.add(error);
      } else if (!isSame(actuals[i], centres[i]) && !isSame(actuals[i], realAt(model, first + i))) {
        ++(mayOverflow(samples, model, first + i) ? deviation.overflowed : deviation.wrong_class);
      }
    }
    return true;
  });
  return deviation;
}

/// The elements to skip so that only those remain that are far smaller than the rest, as attention
/// scores are beside their mask. Empty if the magnitudes have no such gap.
std::vector<uint8_t> allButTheSmall(const Tensor& precise, std::span<const uint8_t> skipped) {
  constexpr int kMinGap = 6;
  constexpr int64_t kMinCount = 16;
  constexpr int kExponents = 2048;
  if (!isFloat(precise.type())) return {};
  const auto values = viewReals(precise);
  // Zeros count as large: a legal device may have what the large ones err by in place of one.
  const auto exponent_of = [&](size_t i) {
    const bool counts = std::isnormal(values[i]) && (skipped.empty() || !skipped[i]);
    return counts ? static_cast<int>(std::bit_cast<uint64_t>(std::abs(values[i])) >> 52) : 0;
  };
  std::array<int64_t, kExponents> counts{};
  for (size_t i = 0; i < values.size(); ++i) ++counts[exponent_of(i)];

  int64_t below = 0;
  int last = 0;
  int split = 0;
  for (int exponent = 1; exponent < kExponents; ++exponent) {
    if (counts[exponent] == 0) continue;
    if (exponent - last > kMinGap && below >= kMinCount) split = exponent;
    below += counts[exponent];
    last = exponent;
  }
  std::vector<uint8_t> others(split > 0 ? values.size() : 0);
  for (size_t i = 0; i < others.size(); ++i)
    others[i] = exponent_of(i) == 0 || exponent_of(i) >= split;
  return others;
}

Decision compareWithSpread(const Samples& samples, const Tensor& model, const DeviceTensor& device,
                           std::span<const uint8_t> skipped, const Tensor& reference) {
  const Spread spread = measureSpread(samples, model, skipped);
  const DeviceDeviation deviation =
      deviationOf(samples, model, device.values, skipped, reference ? reference : samples.precise);
  const double rms = std::sqrt(deviation.finite.sum_of_squares /
                               static_cast<double>(std::max<int64_t>(spread.count, 1)));
  // Another reference errs as much as the device may.
  const double both = reference ? 2 : 1;
  const auto exceeds = [&](double spreads) {
    return rms > spreads * both * spread.rms ||
           deviation.finite.largest > spreads * both * spread.largest;
  };

  Decision decision{.grounds = {Basis::Trials}};
  if (spread.signal > 0) {
    decision.grounds.band = {decibels(spread.signal, spread.greatest_rms),
                             decibels(spread.signal, spread.least_rms),
                             decibels(spread.signal, rms)};
    decision.grounds.hidden_error = kOriginSpreads * both * spread.rms / spread.signal;
  }
  // A NaN among a convolution's inputs frees all of its results, and fast methods do spread it.
  const bool has_wrong_class = deviation.wrong_class > 0 && !deviation.has_legal_nan;
  if ((exceeds(kOriginSpreads) || has_wrong_class) && !spread.has_overflows) {
    blameWhole(reference ? reference : model, device, kOriginSpreads * both * spread.largest,
               decision);
    return decision;
  }
  if (deviation.wrong_class + deviation.overflowed > 0 ||
      (spread.has_overflows && exceeds(kCleanSpreads))) {
    return undecidable(decision, "an overflow or a NaN before it lifts the accuracy rules");
  }
  if (spread.greatest_rms > spread.signal || rms > kMaxNoise * spread.signal) {
    return undecidable(decision, "legal rounding errors are about as large as its values");
  }
  if (exceeds(kCleanSpreads)) {
    return undecidable(decision,
                       fmt::format("it is over {} times as far off as the furthest trial, but not "
                                   "the {} times that would be blamed",
                                   kCleanSpreads, kOriginSpreads));
  }
  return decision;
}

}  // namespace

Decision compareWithTrials(const Samples& samples, const Tensor& model, const DeviceTensor& device,
                           std::span<const uint8_t> skipped, const Tensor& reference) {
  if (!isFloat(model.type()) && samples.margin.value) {
    return compareWithMargin(samples, model, device, skipped, reference);
  }
  Decision whole = compareWithSpread(samples, model, device, skipped, reference);
  if (whole.legality == Legality::Illegal) return whole;
  // The rounding of the large elements would hide any fault in the small ones. Those may also be
  // mere noise, so only a blame counts.
  const std::vector<uint8_t> large = allButTheSmall(samples.precise, skipped);
  if (large.empty()) return whole;
  Decision small = compareWithSpread(samples, model, device, large, reference);
  if (small.legality != Legality::Illegal) return whole;
  small.expected.unconstrained = Tensor::zeros(DType::Bool, model.shape());
  std::ranges::copy(large, small.expected.unconstrained.mutableData<uint8_t>());
  return wrongElements(small.expected, device, 1).empty() ? whole : small;
}

void blameWhole(const Tensor& model, const DeviceTensor& device, double tolerance,
                Decision& decision) {
  decision.legality = Legality::Illegal;
  decision.expected = widen({model}, {.absolute = tolerance});
  if (wrongElements(decision.expected, device, 1).empty()) {
    tolerance = measure(model, device).max_error / 2;
    decision.expected = widen({model}, {.absolute = tolerance});
  }
  decision.tolerance = tolerance;
}

}  // namespace assay
