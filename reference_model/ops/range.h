// The set of values that one element can have, whatever the graph's inputs are.
#pragma once

#include <cstdint>
#include <string>

#include "core/arithmetic.h"
#include "core/rule.h"
#include "tosa_assay/tensor.h"

namespace assay {

/// An interval of integers or of reals. The default one is empty.
///
/// The ends of a real range are ordinals, which number all doubles in ascending order. So one set
/// of functions joins, intersects and splits both kinds. The ordinal 0 stands for both zeros.
struct Range {
  WideInteger lowest = 1;
  WideInteger highest = 0;
  /// Integers lie a multiple of this from `lowest`. It is 0 if there is only one.
  uint32_t step = 1;
  /// Integers of both signs, but not 0.
  bool skips_zero = false;
  bool is_real = false;
  bool may_be_nan = false;

  static Range integers(WideInteger lowest, WideInteger highest, WideInteger step = 1);
  static Range integers(IntegerRange range) { return integers(range.lowest, range.highest); }
  static Range integer(WideInteger value) { return {value, value, 0}; }
  /// Neither end may be NaN.
  static Range reals(double low, double high, bool may_be_nan = false);
  /// The value may be NaN.
  static Range real(double value);

  bool hasNumbers() const { return lowest <= highest; }
  bool isEmpty() const { return !hasNumbers() && !may_be_nan; }
  bool isSingle() const { return lowest == highest && !may_be_nan; }
  /// Whether it holds an integer, or the real with that ordinal.
  bool has(WideInteger value) const;
  bool contains(const Range& other) const;
  /// Without NaN and the infinities.
  bool isFinite() const;

  /// The ends as numbers. An integer of more than 53 bits is rounded.
  double low() const;
  double high() const;
  double magnitude() const;

  bool operator==(const Range&) const = default;
};

int64_t ordinalOf(double value);
double realOfOrdinal(WideInteger ordinal);

/// The least range that holds both.
Range join(const Range& a, const Range& b);
/// A range that holds all that is in both.
Range meet(const Range& a, const Range& b);
/// The numbers of a range from one integer or ordinal to another.
Range between(Range range, WideInteger lowest, WideInteger highest);
Range withoutZero(Range integers);

/// Every value of the type, with any NaN and infinity.
Range anyValue(DType type);
/// Every value of the type that an input is taken to have: for a float, the finite ones.
Range finiteValues(DType type);
Range rangeAt(const Tensor& tensor, int64_t index);

/// The greatest common divisor of the magnitudes.
WideInteger commonDivisor(WideInteger a, WideInteger b);
/// The width of the narrowest two's complement number that holds the integers.
int signedBitsFor(const Range& integers);
/// Such as "-128 to 127", "0 to inf, or NaN" or "7".
std::string formatRange(const Range& range);

}  // namespace assay
