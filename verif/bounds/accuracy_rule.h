// The specification's accuracy rules, as intervals around a reference.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "bounds/envelope.h"
#include "ops/accuracy.h"

namespace assay {

/// One unit in the last place of a float type, at a value. It is 0 at zero, infinity and NaN.
inline double ulpAt(FloatFormat format, double value) {
  if (!std::isnormal(value)) return 0;
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & kExponentBits);
  const auto epsilon =
      std::bit_cast<double>(static_cast<uint64_t>(1023 - format.fraction_bits) << 52);
  return std::max(binade, format.normal_min) * epsilon;
}

/// Whether the rule reads the tensor that Mode::Bounds computes.
bool needsBounds(const Accuracy& accuracy);

/// A rule, applied to single elements of one type.
class AccuracyRule {
 public:
  AccuracyRule(const Accuracy& accuracy, DType type);

  /// The legal results, given an element of the precise reference and of the bounds (if the rule
  /// has none, any number). Returns false if the rule allows anything there.
  bool allowed(double reference, double bound, Interval& interval) const;
  /// Whether a reference and its bound show that the operand was a zero or an infinity, for which
  /// the operator's table of special values gives the one legal result.
  bool isSpecialValue(double reference, double bound) const;
  /// The largest error that the rule allows, above or below. It is infinite if there is no limit.
  double errorBound(double reference, double bound) const;
  /// The unit in which a dot product's error is counted.
  double dotProductUnit(double bound) const;
  /// Whether a dot product may overflow, or its bound is NaN: either way it has no limit.
  bool dotProductIsFree(double bound) const;

 private:
  double ulp(double value) const;
  double absErrorBound(double magnitude, double factor) const;
  double dotProductBound(double bound) const;

  Accuracy accuracy_;
  DType type_;
  FloatFormat format_{};
  /// 2^-fraction_bits.
  double epsilon_ = 0;
  double abs_error_unit_ = 0;
  /// The relative error that the roundings of REDUCE_PRODUCT can add up to.
  double product_error_ = 0;
};

}  // namespace assay
