#include "bounds/compliance.h"

#include <fmt/format.h>

#include <cmath>

#include "bounds/accuracy_rule.h"
#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/real_math.h"
#include "core/shape.h"

namespace assay {
namespace {

using Kind = Accuracy::Kind;

Compliance failure(std::string reason) { return {false, std::move(reason)}; }

/// Fails at the first element for which `flaw` gives a text, and counts the others.
template <class Flaw>
Compliance checkElements(const Tensor& result, Flaw flaw) {
  std::string first;
  int64_t count = 0;
  for (int64_t i = 0; i < result.size(); ++i) {
    const std::string text = flaw(i);
    if (text.empty() || count++ > 0) continue;
    first = fmt::format("element {} is {}, but {}", formatShape(coordinatesOf(i, result.shape())),
                        formatElement(result, i), text);
  }
  if (count == 0) return {};
  return failure(fmt::format("{} ({} of {} elements fail)", first, count, result.size()));
}

/// For inexact rounding the reference holds the lowest legal results, and the bounds the highest.
Compliance checkIntegers(const Tensor& result, const Tensor& lowest, const Tensor& highest,
                         bool is_unsigned) {
  const auto read = [&](const Tensor& tensor, int64_t index) {
    const int64_t value = integerAt(tensor, index);
    return is_unsigned ? zeroExtend(value, std::min(bitWidth(tensor.type()), 63)) : value;
  };
  return checkElements(result, [&](int64_t i) -> std::string {
    const IntegerRange legal{read(lowest, i), read(highest, i)};
    if (legal.contains(read(result, i))) return {};
    if (legal.lowest == legal.highest) return fmt::format("must be {}", legal.lowest);
    return fmt::format("must be from {} to {}", legal.lowest, legal.highest);
  });
}

/// The three tensors of a float check.
struct Reals {
  std::vector<double> result;
  std::vector<double> reference;
  std::vector<double> bounds;
};

Compliance checkIntervals(const Accuracy& accuracy, const Tensor& result, const Reals& reals) {
  const AccuracyRule rule(accuracy, result.type());
  const IntervalTest test(result.type());
  return checkElements(result, [&](int64_t i) -> std::string {
    Interval legal{reals.reference[i], reals.reference[i]};
    const bool is_special = rule.isSpecialValue(reals.reference[i], reals.bounds[i]);
    if (!is_special && !rule.allowed(reals.reference[i], reals.bounds[i], legal)) return {};
    if (legal.lower > legal.upper) return "its error bound is negative";
    if (test.accepts(legal, reals.result[i])) return {};
    if (!(legal.lower < legal.upper)) return fmt::format("must be {}", reals.reference[i]);
    return fmt::format("must be from {} to {}, around the reference {}", legal.lower, legal.upper,
                       reals.reference[i]);
  });
}

/// With the bounds of 1.1, which are the largest partial products, REDUCE_PRODUCT may also give
/// what an overflow or an underflow on the way would.
Compliance checkProducts(const Accuracy& accuracy, const Tensor& result, const Reals& reals) {
  const AccuracyRule rule(accuracy, result.type());
  const IntervalTest test(result.type());
  const FloatFormat format = formatOf(result.type());
  const Accuracy of_roundings{.kind = Kind::ReduceProduct, .n = accuracy.n - 1};
  const double growth = 1 + AccuracyRule(of_roundings, result.type()).errorBound(1, 0);
  const double half_subnormal = std::ldexp(format.normal_min, -format.fraction_bits - 1);
  return checkElements(result, [&](int64_t i) -> std::string {
    const double reference = reals.reference[i];
    const double largest = reals.bounds[i];
    // Only a factor that is NaN makes the bound one. Any other NaN is zero times infinity.
    if (std::isnan(reference))
      return std::isnan(reals.result[i]) || !std::isnan(largest) ? "" : "must be NaN";
    Interval legal{};
    if (!rule.allowed(std::abs(reference), 0, legal)) {
      return std::isnan(reals.result[i]) && std::isfinite(largest) ? "must not be NaN" : "";
    }
    // No partial product is below reference / largest, and none is rounded by over half of itself.
    const double magnitude = std::abs(reference);
    const double each_rounding = std::min(0.5, half_subnormal * largest / magnitude);
    const double error =
        magnitude * (power(1 + each_rounding, static_cast<double>(accuracy.n)) - 1);
    legal = {std::min(legal.lower, magnitude - error), std::max(legal.upper, magnitude + error)};
    const double value = reference < 0 ? -reals.result[i] : reals.result[i];
    const bool may_overflow = largest * growth > format.normal_max;
    const bool has_overflowed = std::isnan(value) ? legal.lower <= 0 : value == HUGE_VAL;
    if (test.accepts(legal, value) || (may_overflow && has_overflowed)) return {};
    return fmt::format("must have a magnitude from {} to {}, and the sign of the reference {}",
                       legal.lower, legal.upper, reference);
  });
}

/// The draft's bound for RESIZE would let an fp8 result be anything. Like tosa_verify, this allows
/// the error of FP32, and then a rounding.
Compliance checkFp8Resize(const Accuracy& accuracy, const Tensor& result, Reals reals) {
  const double in_fp32 = AccuracyRule(accuracy, DType::Fp32).errorBound(0, 0);
  const FloatFormat format = formatOf(result.type());
  for (size_t i = 0; i < reals.bounds.size(); ++i) {
    const double reference = std::isfinite(reals.reference[i]) ? reals.reference[i] : 0;
    const double unrounded = std::max(std::abs(reference) + in_fp32, format.normal_min);
    reals.bounds[i] = in_fp32 + std::ldexp(unrounded, -format.fraction_bits);
  }
  return checkIntervals({.kind = Kind::Precomputed}, result, reals);
}

/// Only the class of each result counts: NaN, infinite or finite, and its sign.
Compliance checkSpecialValues(const Tensor& result, const Reals& reals) {
  return checkElements(result, [&](int64_t i) -> std::string {
    const double value = reals.result[i];
    const double reference = reals.reference[i];
    bool agrees = false;
    if (std::isnan(value)) {
      // Padding times an infinity may give a NaN, and the bounds show where.
      agrees = std::isnan(reference) || std::isnan(reals.bounds[i]);
    } else if (!std::isnan(reference)) {
      agrees = (value == 0 && reference == 0) || (std::isinf(value) == std::isinf(reference) &&
                                                  std::signbit(value) == std::signbit(reference));
    }
    return agrees ? "" : fmt::format("must have the class and sign of {}", reference);
  });
}

Compliance checkErrorStatistics(const Accuracy& accuracy, double sum, double sum_of_squares,
                                double count) {
  const double variance_limit = accuracy.variance_error_bound * count;
  // The other test sets are all of one sign, so that their errors may be biased.
  const bool has_bias_limit = accuracy.s >= 3 && accuracy.s <= 5;
  if (has_bias_limit && std::abs(sum) > std::sqrt(10 * variance_limit)) {
    return failure(fmt::format("the errors are biased: their sum is {:.6g}, and the limit {:.6g}",
                               sum, std::sqrt(10 * variance_limit)));
  }
  if (sum_of_squares > variance_limit) {
    return failure(fmt::format("the variance of the errors is {:.6g}, and the limit {:.6g}",
                               sum_of_squares / count, accuracy.variance_error_bound));
  }
  return {};
}

Compliance checkDotProducts(const Accuracy& accuracy, const Tensor& result, const Reals& reals) {
  const AccuracyRule rule(accuracy, result.type());
  double sum = 0;
  double sum_of_squares = 0;
  Compliance elements = checkElements(result, [&](int64_t i) -> std::string {
    const double value = reals.result[i];
    const double reference = reals.reference[i];
    const double bound = reals.bounds[i];
    if (std::isnan(reference)) return std::isnan(value) ? "" : "must be NaN";
    if (rule.dotProductIsFree(bound)) return {};
    if (bound == 0) return value == 0 && reference == 0 ? "" : "all of its products are zero";

    const double error = (value - reference) / rule.dotProductUnit(bound);
    sum += error;
    sum_of_squares += error * error;
    if (std::abs(error) <= accuracy.abs_bound) return {};
    return fmt::format("the reference is {}: an error of {:.6g} units where {} are allowed",
                       reference, error, accuracy.abs_bound);
  });
  if (!elements.compliant) return elements;
  return checkErrorStatistics(accuracy, sum, sum_of_squares, static_cast<double>(result.size()));
}

/// Each scale may be a step off. The values are then judged by the scale that they really have.
Compliance checkBlocks(const Accuracy& accuracy, const Tensor& result, const Tensor& reference) {
  const Tensor scales = result.scales();
  const Tensor values = result.values();
  const bool is_exact = accuracy.kind == Kind::Exact;
  Reals scale_reals{realsOf(scales), realsOf(reference.scales()),
                    std::vector<double>(scales.size())};
  Reals reals{realsOf(values), realsOf(reference.values()), std::vector<double>(values.size())};
  for (int64_t i = 0; !is_exact && i < values.size(); ++i) {
    double& scale = scale_reals.result[i / kBlockSize];
    const double reference_scale = scale_reals.reference[i / kBlockSize];
    if (std::isnan(reference_scale)) {
      // A block that is not finite may become anything.
      scale = reference_scale;
      reals.reference[i] = reals.result[i];
    } else {
      reals.reference[i] *= reference_scale / scale;
    }
  }
  const Compliance verdict = checkIntervals({.kind = accuracy.kind, .ulp = 1}, scales, scale_reals);
  if (!verdict.compliant) return failure("among the scales, " + verdict.reason);
  return checkIntervals(accuracy, values, reals);
}

}  // namespace

Compliance checkCompliance(const Accuracy& accuracy, const Tensor& result, const Tensor& reference,
                           const Tensor& bounds) {
  const bool reads_bounds =
      needsBounds(accuracy) || (accuracy.kind == Kind::ReduceProduct && bounds);
  if (reads_bounds && !bounds) return failure("this compliance mode needs a bounds file");
  if (reference.size() != result.size() || (reads_bounds && bounds.size() != result.size())) {
    return failure("the result, the reference and the bounds differ in size");
  }

  const bool is_inexact_rescale = accuracy.kind == Kind::RescaleInexact;
  if (!isFloat(result.type())) {
    if (is_inexact_rescale) return checkIntegers(result, reference, bounds, accuracy.unsigned_data);
    if (accuracy.kind == Kind::Exact) return checkIntegers(result, reference, reference, false);
    return failure("this compliance mode is for floating-point results");
  }
  if (is_inexact_rescale) return failure("this compliance mode is for integer results");

  if (isBlockScaled(result.type())) {
    if (accuracy.kind == Kind::Exact || accuracy.kind == Kind::Ulp) {
      return checkBlocks(accuracy, result, reference);
    }
    return failure("this compliance mode is not for block-scaled results");
  }

  const Reals reals{realsOf(result), realsOf(reference),
                    reads_bounds ? realsOf(bounds) : std::vector<double>(result.size())};
  if (accuracy.kind == Kind::DotProduct) return checkDotProducts(accuracy, result, reals);
  if (accuracy.kind == Kind::ReduceProduct && bounds) return checkProducts(accuracy, result, reals);
  if (accuracy.kind == Kind::MaxRelative &&
      (result.type() == DType::Fp8E4M3 || result.type() == DType::Fp8E5M2))
    return checkFp8Resize(accuracy, result, reals);
  if (accuracy.kind == Kind::FpSpecial) return checkSpecialValues(result, reals);
  return checkIntervals(accuracy, result, reals);
}

}  // namespace assay
