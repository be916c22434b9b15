#include "bounds/tolerance.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "bounds/accuracy_rule.h"
#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

bool parseLimit(std::string_view text, Tolerance& tolerance) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) return false;
  double value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + equals + 1, last, value);
  if (error != std::errc() || end != last || !std::isfinite(value) || value < 0) return false;

  const std::string kind = toLower(text.substr(0, equals));
  if (kind == "abs" || kind == "rel" || kind == "ulp") {
    (kind == "abs"   ? tolerance.absolute
     : kind == "rel" ? tolerance.relative
                     : tolerance.ulp) = value;
    tolerance.limits_elements = true;
    return true;
  }
  // A NaN makes both figures 0, which must not pass.
  if (kind == "sqnr") tolerance.sqnr = value;
  if (kind == "cosine") tolerance.cosine = value;
  return value > 0 && (kind == "sqnr" || (kind == "cosine" && value <= 1));
}

/// The value that many places further along the floats of a format.
double stepped(FloatFormat format, double value, double steps) {
  if (!std::isfinite(value)) return value;
  const double per_binade = std::ldexp(1.0, format.fraction_bits);
  const double least = format.normal_min / per_binade;
  const double magnitude = std::abs(value);
  const int binade = std::ilogb(std::max(magnitude / format.normal_min, 1.0));
  const double place = binade * per_binade + std::ldexp(magnitude / least, -binade);

  const double target = std::copysign(place, value) + steps;
  const int new_binade = std::max(static_cast<int>(std::abs(target) / per_binade) - 1, 0);
  const double result =
      std::ldexp((std::abs(target) - new_binade * per_binade) * least, new_binade);
  return std::copysign(result, target);
}

}  // namespace

int bitsAllowed(BitRule rule, FloatFormat format) {
  const int precision = format.fraction_bits + 1;
  const int third = (precision + 1) / 3;
  return precision - (rule == BitRule::Isolated ? 2 * third : third);
}

Tolerance parseTolerance(std::string_view text) {
  Tolerance tolerance{.limits_elements = false};
  const size_t at = text.find('@');
  if (at != std::string_view::npos) tolerance.target = text.substr(at + 1);
  const std::string_view limits = text.substr(0, at);
  for (size_t start = 0; start <= limits.size();) {
    const size_t end = std::min(limits.find(',', start), limits.size());
    if (!parseLimit(limits.substr(start, end - start), tolerance)) {
      throw CannotRun(
          fmt::format("{} is no limit: write abs=, rel= or ulp= and a number from 0 up, sqnr= and "
                      "decibels above "
                      "0, or cosine= and a number above 0 and up to 1, as in ulp=4@MUL",
                      quote(text)));
    }
    start = end + 1;
  }
  return tolerance;
}

Envelope widen(const Envelope& envelope, const Tolerance& tolerance) {
  const DType type = envelope.value.type();
  const FloatFormat format = isFloat(type) ? formatOf(type) : FloatFormat{};
  const auto limit_at = [&](double value) {
    if (!std::isfinite(value)) return 0.0;
    const double magnitude = std::abs(value);
    const double ulp = isFloat(type) ? ulpAt(format, std::max(magnitude, format.normal_min)) : 1;
    const double limit = tolerance.absolute + tolerance.relative * magnitude + tolerance.ulp * ulp;
    return isFloat(type) ? limit : std::floor(limit);
  };
  Envelope wider = copyWithIntervals(envelope);
  for (double& lower : mutableReals(wider.lower)) lower -= limit_at(lower);
  for (double& upper : mutableReals(wider.upper)) upper += limit_at(upper);
  if (tolerance.bits != BitRule::None && isFloat(type)) {
    const double steps = std::ldexp(1.0, bitsAllowed(tolerance.bits, format));
    for (double& lower : mutableReals(wider.lower)) lower = stepped(format, lower, -steps);
    for (double& upper : mutableReals(wider.upper)) upper = stepped(format, upper, steps);
  }
  return wider;
}

Envelope recentred(const Envelope& envelope, const Tensor& value) {
  if (!envelope.lower) return {.value = value, .unconstrained = envelope.unconstrained};
  Envelope moved = copyWithIntervals({.value = value, .unconstrained = envelope.unconstrained});
  for (int64_t i = 0; i < value.size(); ++i) {
    const double width = viewReals(envelope.upper)[i] - viewReals(envelope.lower)[i];
    if (!std::isfinite(width)) continue;
    mutableReals(moved.lower)[i] -= width;
    mutableReals(moved.upper)[i] += width;
  }
  return moved;
}

bool matchesPattern(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

}  // namespace assay
