// Arithmetic on ranges. Each result holds all that the operation gives on values of its operands,
// which must not be empty. On single integers it is exact.
#pragma once

#include <algorithm>
#include <array>

#include "ops/accuracy.h"
#include "ops/range.h"

namespace assay {

/// Integers are computed without overflow. Reals are computed as doubles, as the reference of the
/// accuracy rules is, with IEEE 754's infinities and NaN.
Range operator-(const Range& a);
Range operator+(const Range& a, const Range& b);
Range operator-(const Range& a, const Range& b);
Range operator*(const Range& a, const Range& b);
Range absoluteOf(const Range& a);
/// The product of each value with itself.
Range squareOf(const Range& a);
Range maximumOf(const Range& a, const Range& b, bool ignore_nan);
Range minimumOf(const Range& a, const Range& b, bool ignore_nan);
/// The negative integers, and the others. Either may be empty.
std::array<Range, 2> bySign(const Range& integers);
/// Divided by 2^amount and rounded down, or with `round` to nearest with halves up. The range may
/// be empty.
Range shiftedRight(const Range& integers, int amount, bool round);
Range clipped(const Range& integers, IntegerRange limits);

/// The results of a function of two integers that is monotonic in each while the other is fixed.
template <class Function>
Range overCorners(const Range& a, const Range& b, Function function) {
  const std::array<WideInteger, 4> corners{
      function(a.lowest, b.lowest), function(a.lowest, b.highest), function(a.highest, b.lowest),
      function(a.highest, b.highest)};
  return Range::integers(std::ranges::min(corners), std::ranges::max(corners));
}

/// The integers modulo 2^bits, counted from `lowest`.
Range wrapped(const Range& integers, int bits, WideInteger lowest);
/// What is left of the integers when they are stored in that type.
Range wrappedTo(DType type, const Range& integers);
/// What a bit pattern of that width stands for when it is read as unsigned.
Range zeroExtended(const Range& integers, int bits);

/// A Bool that can have the given values.
Range booleans(bool may_be_false, bool may_be_true);

/// The values of a float type that lie in a range of reals. What is past the largest finite value
/// counts as the type's overflow: an infinity, or NaN.
Range representable(DType type, const Range& reals);
/// With the zero that a device may put in place of a subnormal value. Integers stay as they are.
Range flushed(DType type, const Range& range);
/// The results of a float type that a rule in ulps allows for some reference value in the range.
Range withinUlps(DType type, const Accuracy& accuracy, const Range& reference);

}  // namespace assay
