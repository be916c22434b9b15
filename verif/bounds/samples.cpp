#include "bounds/samples.h"

#include "bounds/accuracy_rule.h"
#include "bounds/chunks.h"

namespace assay {
namespace {

/// Sets the figures that describe the precise values. Returns the deviation of one last rounding,
/// below which no spread is believed.
Deviation measureSignal(const Tensor& precise, std::span<const uint8_t> skipped, Spread& spread) {
  const bool is_float = isFloat(precise.type());
  const FloatFormat format = is_float ? formatOf(precise.type()) : FloatFormat{};
  Deviation rounding;
  double sum = 0;
  double sum_of_squares = 0;
  forEachChunk<double>(precise, [&](int64_t first, std::span<double> values) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i]) || (!skipped.empty() && skipped[first + i])) continue;
      ++spread.count;
      sum += values[i];
      sum_of_squares += values[i] * values[i];
      if (is_float) rounding.add(ulpAt(format, values[i]) / 2);
    }
    return true;
  });
  if (!is_float) rounding.add(1);
  const auto count = static_cast<double>(std::max<int64_t>(spread.count, 1));
  spread.signal = std::sqrt(sum_of_squares / count);
  spread.variation = std::sqrt(std::max(sum_of_squares - sum * sum / count, 0.0) / count);
  return rounding;
}

Deviation deviationOf(const Tensor& device, const Tensor& precise, std::span<const uint8_t> skipped,
                      Spread& spread) {
  Deviation deviation;
  forEachChunk<double>(device, precise, [&](int64_t first, auto values, auto references) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (!skipped.empty() && skipped[first + i]) continue;
      const double error = values[i] - references[i];
      if (std::isfinite(error)) {
        deviation.add(error);
      } else if (!isSameClass(values[i], references[i])) {
        spread.has_overflows = true;
      }
    }
    return true;
  });
  return deviation;
}

/// How far one float may be off, going by its own trials. They say little about it, so this is
/// generous, and matters only for elements that are far smaller than the largest.
double ownRadius(const Samples& samples, const Tensor& model, int64_t index) {
  constexpr double kLeastShare = 1.0 / 16;
  const double spreads = 64 / static_cast<double>(samples.trials.size());
  const double precise = viewReals(samples.precise)[index];
  double furthest = std::abs(realAt(model, index) - precise);
  for (const Tensor& trial : samples.trials) {
    furthest = std::max(furthest, std::abs(viewReals(trial)[index] - precise));
  }
  // Every trial may be clamped, or sum only zeros, where a legal device is not or does not.
  if (precise == 0 || !(furthest > 0)) return HUGE_VAL;
  return std::max(spreads * furthest, kLeastShare * std::abs(precise));
}

}  // namespace

bool isSameClass(double a, double b) {
  return a == b || (std::isfinite(a) && std::isfinite(b)) || (std::isnan(a) && std::isnan(b));
}

Spread measureSpread(const Samples& samples, const Tensor& model,
                     std::span<const uint8_t> skipped) {
  Spread spread;
  Deviation furthest = measureSignal(samples.precise, skipped, spread);
  double nearest = furthest.sum_of_squares;
  std::vector<Tensor> devices = samples.trials;
  devices.push_back(model);
  std::vector<double> sums;
  for (const Tensor& device : devices) {
    const Deviation deviation = deviationOf(device, samples.precise, skipped, spread);
    furthest.sum_of_squares = std::max(furthest.sum_of_squares, deviation.sum_of_squares);
    furthest.largest = std::max(furthest.largest, deviation.largest);
    if (deviation.sum_of_squares > 0) sums.push_back(deviation.sum_of_squares);
  }
  if (!sums.empty()) nearest = std::ranges::min(sums);

  const auto count = static_cast<double>(std::max<int64_t>(spread.count, 1));
  spread.least_rms = std::sqrt(nearest / count);
  spread.greatest_rms = std::sqrt(furthest.sum_of_squares / count);
  // Three standard errors of a deviation that is estimated from this many values.
  const double chance = 1 + 3 / std::sqrt(2 * count * static_cast<double>(devices.size()));
  spread.rms = chance * spread.greatest_rms;
  spread.largest = chance * furthest.largest;
  return spread;
}

bool mayOverflow(const Samples& samples, const Tensor& model, int64_t index) {
  const double precise = realAt(samples.precise, index);
  const auto differs = [&](const Tensor& device) {
    return !isSameClass(realAt(device, index), precise);
  };
  return differs(model) || std::ranges::any_of(samples.trials, differs);
}

Envelope pooledMargin(const Samples& samples, const Tensor& model, const Spread& spread) {
  Envelope margin{model, copyAsReals(samples.precise), copyAsReals(samples.precise)};
  const auto lower = mutableReals(margin.lower);
  const auto upper = mutableReals(margin.upper);
  const bool is_float = isFloat(model.type());
  const double pooled = kCleanSpreads * spread.largest;
  // An integer that left its type's range would wrap.
  const double limit = is_float ? HUGE_VAL : std::ldexp(1.0, bitWidth(model.type()) - 1);
  for (int64_t i = 0; i < model.size(); ++i) {
    const double radius = is_float ? std::min(pooled, ownRadius(samples, model, i)) : pooled;
    lower[i] = is_float ? lower[i] - radius : std::max(std::ceil(lower[i] - radius), -limit);
    upper[i] = is_float ? upper[i] + radius : std::min(std::floor(upper[i] + radius), limit - 1);
    if (spread.has_overflows && mayOverflow(samples, model, i)) margin.setUnconstrained(i);
  }
  return margin;
}

}  // namespace assay
