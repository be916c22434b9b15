#include "bounds/trial_comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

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

/// The binary exponent of an element. It is 0 for those that are skipped, and for zeros: a legal
/// device may have what the large ones err by in place of one.
int exponentAt(std::span<const double> values, std::span<const uint8_t> skipped, size_t index) {
  const bool counts = std::isnormal(values[index]) && (skipped.empty() || !skipped[index]);
  return counts ? static_cast<int>(std::bit_cast<uint64_t>(std::abs(values[index])) >> 52) : 0;
}

/// The exponents below which elements are far smaller than the rest, as attention scores are beside
/// their mask. Each costs a pass over the trials, so only the highest few are given.
std::vector<int> gapsOf(std::span<const double> values, std::span<const uint8_t> skipped) {
  constexpr int kMinGap = 6;
  constexpr int kMaxGaps = 4;
  constexpr int kExponents = 2048;
  std::array<bool, kExponents> occurs{};
  for (size_t i = 0; i < values.size(); ++i) occurs[exponentAt(values, skipped, i)] = true;

  std::vector<int> gaps;
  int above = 0;
  for (int exponent = kExponents - 1; exponent > 0 && std::ssize(gaps) < kMaxGaps; --exponent) {
    if (!occurs[exponent]) continue;
    if (above - exponent > kMinGap) gaps.push_back(above);
    above = exponent;
  }
  return gaps;
}

/// Whether elements on which all trials agree well are off by half of their value or more. Where
/// rows or channels differ in scale, the pooled spread would hide that.
bool losesSmallElements(const Samples& samples, const Tensor& device,
                        std::span<const uint8_t> skipped) {
  constexpr double kMaxOwnNoise = 1.0 / 16;
  // A few trials say little about one element, so some may be off by chance.
  const int64_t by_chance = 1 + device.size() / 4096;
  int64_t lost = 0;
  forEachChunk<double>(device, samples.precise, [&](int64_t first, auto actuals, auto references) {
    for (int64_t i = 0; i < std::ssize(actuals); ++i) {
      const double size = std::abs(references[i]);
      if (!(std::abs(actuals[i] - references[i]) > size / 2)) continue;
      if (!skipped.empty() && skipped[first + i]) continue;
      lost += std::ranges::all_of(samples.trials, [&](const Tensor& trial) {
        return std::abs(realAt(trial, first + i) - references[i]) < kMaxOwnNoise * size;
      });
    }
    return lost <= by_chance;
  });
  return lost > by_chance;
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
  const bool has_wrong_class =
      deviation.wrong_class > 0 && !(deviation.has_legal_nan && samples.may_spread_nans);
  if ((exceeds(kOriginSpreads) || has_wrong_class) && !spread.has_overflows) {
    blameWhole(reference ? reference : model, device, kOriginSpreads * both * spread.largest,
               decision);
    return decision;
  }
  if (deviation.wrong_class + deviation.overflowed > 0 ||
      (spread.has_overflows && exceeds(kCleanSpreads))) {
    return undecidable(decision, "an overflow or a NaN before it lifts the accuracy rules");
  }
  // Trials that would not even blame zeros vouch for nothing, so the device must be near by itself.
  constexpr double kNear = 1.0 / 32;
  const double max_error = spread.rms > kMaxNoise * spread.signal ? kNear : kMaxNoise;
  if (spread.greatest_rms > spread.signal || rms > max_error * spread.signal) {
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

/// Holds the elements below a gap to a spread of their own. They may be mere noise, so only a blame
/// is returned.
std::optional<Decision> blameBelow(int gap, const Samples& samples, const Tensor& model,
                                   const DeviceTensor& device, std::span<const uint8_t> skipped,
                                   const Tensor& reference) {
  constexpr int64_t kMany = 16;
  const auto values = viewReals(samples.precise);
  std::vector<uint8_t> large(values.size());
  for (size_t i = 0; i < large.size(); ++i) {
    const int exponent = exponentAt(values, skipped, i);
    large[i] = exponent == 0 || exponent >= gap;
  }
  Decision small = compareWithSpread(samples, model, device, large, reference);
  if (small.legality != Legality::Illegal) return std::nullopt;
  // A few may be small by chance, and clamped to zero in every trial but not in a legal device.
  const Spread spread = measureSpread(samples, model, large);
  if (spread.count < kMany && spread.rms > kMaxNoise * spread.signal) return std::nullopt;
  small.expected.unconstrained = Tensor::zeros(DType::Bool, model.shape());
  std::ranges::copy(large, small.expected.unconstrained.mutableData<uint8_t>());
  if (wrongElements(small.expected, device, 1).empty()) return std::nullopt;
  return small;
}

}  // namespace

Decision compareWithTrials(const Samples& samples, const Tensor& model, const DeviceTensor& device,
                           std::span<const uint8_t> skipped, const Tensor& reference) {
  if (!isFloat(model.type()) && samples.margin.value) {
    return compareWithMargin(samples, model, device, skipped, reference);
  }
  Decision whole = compareWithSpread(samples, model, device, skipped, reference);
  if (whole.legality == Legality::Illegal || !isFloat(model.type())) return whole;
  // The rounding of the large elements would hide any fault in the small ones.
  for (const int gap : gapsOf(viewReals(samples.precise), skipped)) {
    std::optional<Decision> blame = blameBelow(gap, samples, model, device, skipped, reference);
    if (blame) return std::move(*blame);
  }
  if (whole.legality == Legality::Legal && losesSmallElements(samples, device.values, skipped)) {
    return undecidable(whole,
                       "some small elements are far from every trial, though by no more than "
                       "legal rounding moves the large ones");
  }
  return whole;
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
