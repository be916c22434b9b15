// The values that a tensor may legally have, element by element.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/float_format.h"
#include "tosa_assay/tensor.h"

namespace assay {

/// The values from `lower` to `upper`. If both are NaN, only a NaN is in it.
struct Interval {
  double lower;
  double upper;
};

struct Envelope {
  /// One legal result: the model's own.
  Tensor value;
  /// The ends of each element's interval, stored as Fp64. Empty if only `value` is legal.
  Tensor lower;
  Tensor upper;
  /// Bool: the elements that may hold anything, NaN and X included. Empty if there are none.
  Tensor unconstrained;
  /// Empty unless some element's legal results have gaps between them, as those of a kept and of a
  /// flushed subnormal do. Then an element is legal if it is so in any part, and the members above
  /// are only their hull. A part has no parts.
  std::vector<Envelope> parts;

  bool isExact() const { return !lower && !unconstrained; }
  bool isUnconstrained(int64_t index) const {
    return unconstrained && unconstrained.data<uint8_t>()[index] != 0;
  }
  /// For an element that is not unconstrained.
  Interval intervalAt(int64_t index) const;
  /// Only for the code that made `unconstrained`, as copies of an envelope share their tensors.
  void setUnconstrained(int64_t index);
};

/// Every element may hold anything.
Envelope unconstrainedEnvelope(const Tensor& value);
/// The results that any of the parts allows. There must be at least one.
Envelope unionOf(const Tensor& value, std::vector<Envelope> parts);
/// A copy of the hull that has `lower` and `upper`, and whose intervals and unconstrained elements
/// may be changed.
Envelope copyWithIntervals(const Envelope& envelope);

/// A tensor of any type, stored as Fp64. That is exact for all but INT64 values from 2^53 on.
Tensor copyAsReals(const Tensor& tensor);
/// The elements of a tensor that is stored as Fp64.
inline std::span<const double> viewReals(const Tensor& tensor) {
  return {tensor.data<double>(), static_cast<size_t>(tensor.size())};
}
inline std::span<double> mutableReals(Tensor& tensor) {
  return {tensor.mutableData<double>(), static_cast<size_t>(tensor.size())};
}

/// The least finite value of a float type.
double lowestOf(DType type);

/// Decides whether a stored value of one type lies in an interval. A zero stands for any subnormal
/// of a type that may be flushed, and an infinity for anything past the largest finite value. In
/// a type that saturates that value itself does, and any value stands for a NaN.
class IntervalTest {
 public:
  explicit IntervalTest(DType type);

  bool accepts(Interval allowed, double value) const;
  /// Magnitudes under this may be flushed to zero; it is 0 if the type allows no flushing.
  double flushLimit() const { return flush_limit_; }
  /// The largest finite value of a float type; infinity for an integer type.
  double overflowLimit() const { return overflow_limit_; }

 private:
  double flush_limit_ = 0;
  double overflow_limit_;
  bool overflows_to_nan_;
  /// The least and the greatest value of a type that saturates.
  std::optional<Interval> saturation_;
};

}  // namespace assay
