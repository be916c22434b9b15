#include "bounds/accuracy_rule.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/real_math.h"

namespace assay {
namespace {

using Kind = Accuracy::Kind;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

bool needsBounds(const Accuracy& accuracy) {
  return accuracy.kind == Kind::AbsError || accuracy.kind == Kind::DotProduct ||
         accuracy.kind == Kind::FpSpecial || accuracy.kind == Kind::Precomputed ||
         accuracy.kind == Kind::RescaleInexact || accuracy.kind == Kind::FromBlock;
}

AccuracyRule::AccuracyRule(const Accuracy& accuracy, DType type)
    : accuracy_(accuracy), type_(type) {
  if (!isFloat(type)) return;
  format_ = formatOf(type);
  epsilon_ = std::ldexp(1.0, -format_.fraction_bits);
  // The specification's divisors are 1 and 2.
  const double divisor = accuracy.normal_divisor;
  abs_error_unit_ = divisor == 1   ? epsilon_
                    : divisor == 2 ? std::sqrt(epsilon_)
                                   : power(2, -format_.fraction_bits / divisor);
  product_error_ =
      accuracy.n == 0 ? 0 : power(1 + epsilon_ / 2, static_cast<double>(accuracy.n)) - 1;
}

bool AccuracyRule::allowed(double reference, double bound, Interval& interval) const {
  interval = {reference, reference};
  if (std::isnan(reference)) return true;
  if (accuracy_.kind == Kind::RescaleInexact) {
    // An unsigned range that passes the sign bit is no interval of stored values.
    interval.upper = bound;
    return reference <= bound;
  }

  const double error = errorBound(reference, bound);
  if (!std::isfinite(error)) return false;
  double outward = error;
  double inward = error;
  if (accuracy_.kind == Kind::Ulp && accuracy_.ulp_lower > 0) {
    outward = accuracy_.ulp * ulp(reference);
    inward = accuracy_.ulp_lower * ulp(reference);
  }
  interval.lower -= reference < 0 ? outward : inward;
  interval.upper += reference < 0 ? inward : outward;
  return true;
}

bool AccuracyRule::isSpecialValue(double reference, double bound) const {
  if (accuracy_.kind != Kind::AbsError) return false;
  // Each bound grows with the operand but LOG's, and only LOG has both a lower bound and infinite
  // results.
  return bound == 0 || std::isinf(bound) || (std::isinf(reference) && accuracy_.lower_bound > 0);
}

double AccuracyRule::errorBound(double reference, double bound) const {
  switch (accuracy_.kind) {
    case Kind::Exact:
    case Kind::RescaleInexact: return 0;
    case Kind::Ulp: return std::max(accuracy_.ulp, accuracy_.ulp_lower) * ulp(reference);
    case Kind::AbsError:
      return std::max(accuracy_.bound_as_magnitude
                          ? absErrorBound(bound, accuracy_.base_bound)
                          : absErrorBound(reference, accuracy_.base_bound + bound),
                      accuracy_.max_compare);
    case Kind::DotProduct: return dotProductBound(bound);
    case Kind::FpSpecial: return kInfinity;
    case Kind::ReduceProduct:
      return std::max(std::abs(reference), format_.normal_min) * product_error_;
    case Kind::MaxRelative:
      return std::max(absErrorBound(accuracy_.max, accuracy_.ulp_bound),
                      accuracy_.max * accuracy_.scale);
    case Kind::Precomputed: return bound;
    case Kind::FromBlock:
      if (!std::isfinite(reference) || reference == 0 || std::isnan(bound)) return 0;
      return std::max(ulpAt(format_, reference / bound) * bound, format_.normal_min);
  }
  return kInfinity;
}

double AccuracyRule::dotProductUnit(double bound) const {
  return std::max(bound * epsilon_ / 2, format_.normal_min);
}

bool AccuracyRule::dotProductIsFree(double bound) const {
  const double largest = bound * (1 + accuracy_.abs_bound * epsilon_ / 2);
  if (largest <= format_.normal_max) return false;
  return std::isnan(bound) || std::isinf(roundTo(type_, largest));
}

double AccuracyRule::ulp(double value) const {
  return type_ == DType::MxInt8 ? epsilon_ : ulpAt(format_, value);
}

double AccuracyRule::absErrorBound(double magnitude, double factor) const {
  if (!std::isfinite(factor) && magnitude == 0) return 0;
  double scale = std::max(std::abs(magnitude), format_.normal_min);
  if (accuracy_.lower_bound > 0) scale = std::max(accuracy_.lower_bound / factor, scale);
  return abs_error_unit_ * scale * factor;
}

double AccuracyRule::dotProductBound(double bound) const {
  if (dotProductIsFree(bound)) return kInfinity;
  return bound == 0 ? 0 : accuracy_.abs_bound * dotProductUnit(bound);
}

}  // namespace assay
