#pragma once

#include <cstdint>

#include "tosa_assay/dtype.h"

namespace assay {

/// How far a result may lie from the reference that Mode::Precise computes. This is one entry of
/// desc.json's meta.compliance.tensors, under the same names. "The bounds" below are the tensor
/// that Mode::Bounds computes.
struct Accuracy {
  enum class Kind : uint8_t {
    Exact,
    Ulp,             ///< ulp above the reference's magnitude, ulp_lower below.
    AbsError,        ///< calcAbsErrorBound, from the bounds and the five fields below.
    DotProduct,      ///< The bounds are the sum of the products' magnitudes.
    FpSpecial,       ///< Dot products of special values. Only a test asks for this.
    ReduceProduct,   ///< A product of n factors.
    MaxRelative,     ///< Relative to the largest input.
    Precomputed,     ///< The bounds are the absolute error allowed.
    RescaleInexact,  ///< The reference and the bounds are the ends of an interval.
    FromBlock,       ///< A cast from a block-scaled type. The bounds are the scales.
  };
  Kind kind = Kind::Exact;

  double ulp = 0;
  double ulp_lower = 0;

  double lower_bound = 0;
  double normal_divisor = 1;
  double base_bound = 0;
  double max_compare = 0;
  bool bound_as_magnitude = false;

  /// The specification's test data set, 0 to 5, or -1 for other data. The limits on the bias and
  /// variance of the errors hold only for those sets.
  int s = -1;
  int64_t ksb = 0;
  double abs_bound = 0;
  double variance_error_bound = 0;
  /// How many products each sum has, and the type that they are added in. No file holds these two.
  int64_t terms = 0;
  DType accumulator = DType::Unknown;

  int64_t n = 0;

  double max = 0;
  double scale = 0;
  double ulp_bound = 0;

  bool unsigned_data = false;
};

/// The specification's calcAbsErrorBound: `factor` steps of the type's precision at `magnitude`,
/// but at least `lower_bound` steps at 1. A `divisor` of 2 halves the bits of that precision.
double absoluteErrorBound(DType type, double magnitude, double factor, double lower_bound,
                          double divisor = 1);

}  // namespace assay
