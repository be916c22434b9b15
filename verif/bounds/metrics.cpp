#include "bounds/metrics.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bounds/accuracy_rule.h"
#include "bounds/chunks.h"
#include "core/elements.h"
#include "core/real_math.h"
#include "core/rule.h"

namespace assay {
namespace {

struct Sums {
  double signal = 0;
  double device = 0;
  double product = 0;
  double noise = 0;
  /// A NaN or an infinity stands where the other side has something else.
  bool is_spoilt = false;
};

void finish(const Sums& sums, Metrics& metrics) {
  if (sums.is_spoilt) metrics.cosine = metrics.sqnr = 0;
  if (sums.is_spoilt || sums.noise == 0) return;
  const double norms = std::sqrt(sums.signal) * std::sqrt(sums.device);
  metrics.cosine = norms > 0 ? std::clamp(sums.product / norms, -1.0, 1.0) : 0;
  metrics.sqnr = decibels(sums.signal, sums.noise) / 2;
}

}  // namespace

double errorAt(const Tensor& expected, const Tensor& actual, int64_t index) {
  if (expected.type() != DType::Int64) return realAt(actual, index) - realAt(expected, index);
  return static_cast<double>(WideInteger{integerAt(actual, index)} - integerAt(expected, index));
}

double decibels(double signal, double noise) {
  return 20 * kLog.precise(signal / noise) / std::numbers::ln10;
}

Metrics measure(const Tensor& expected, const DeviceTensor& device) {
  if (device.states.empty() && identical(expected, device.values)) {
    return {.compared = expected.size()};
  }
  const bool is_float = isFloat(expected.type());
  const bool is_int64 = expected.type() == DType::Int64;
  const FloatFormat format = is_float ? formatOf(expected.type()) : FloatFormat{};
  Metrics metrics;
  Sums sums;
  forEachChunk<double>(expected, device.values, [&](int64_t first, auto models, auto actuals) {
    for (int64_t i = 0; i < std::ssize(models); ++i) {
      if (device.stateAt(first + i) != ElementState::Known) continue;
      const double model = models[i];
      const double actual = actuals[i];
      const double error =
          std::abs(is_int64 ? errorAt(expected, device.values, first + i) : actual - model);
      ++metrics.compared;
      const bool differs =
          (model != actual || error > 0) && !(std::isnan(model) && std::isnan(actual));
      metrics.different += differs;
      if (!std::isfinite(error)) {
        sums.is_spoilt = sums.is_spoilt || differs;
        continue;
      }
      sums.signal += model * model;
      sums.device += actual * actual;
      sums.product += model * actual;
      sums.noise += error * error;
      metrics.max_error = std::max(metrics.max_error, error);
      if (!is_float) continue;
      const double ulp = ulpAt(format, std::max(std::abs(model), format.normal_min));
      metrics.max_ulp = std::max(metrics.max_ulp, error / ulp);
    }
    return true;
  });
  if (!is_float) metrics.max_ulp = metrics.max_error;
  finish(sums, metrics);
  return metrics;
}

}  // namespace assay
