#include "judge/tolerance.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/text.h"
#include "judge/accuracy_rule.h"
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
  if (kind == "abs") tolerance.absolute = value;
  if (kind == "rel") tolerance.relative = value;
  if (kind == "ulp") tolerance.ulp = value;
  return kind == "abs" || kind == "rel" || kind == "ulp";
}

}  // namespace

Tolerance parseTolerance(std::string_view text) {
  Tolerance tolerance;
  const size_t at = text.find('@');
  if (at != std::string_view::npos) tolerance.target = text.substr(at + 1);
  const std::string_view limits = text.substr(0, at);
  for (size_t start = 0; start <= limits.size();) {
    const size_t end = std::min(limits.find(',', start), limits.size());
    if (!parseLimit(limits.substr(start, end - start), tolerance)) {
      throw CannotRun(fmt::format(
          "{} is no limit: write abs=, rel= or ulp= and a number from 0 up, as in ulp=4@MUL",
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
  return wider;
}

bool matchesPattern(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

}  // namespace assay
