// The specification's scalar arithmetic. Every function is defined for all arguments that its
// comment allows; the kernels check the REQUIREs, with the predicates given here.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

namespace assay {

/// The values from `lowest` to `highest`, both included.
struct IntegerRange {
  int64_t lowest;
  int64_t highest;

  constexpr bool contains(int64_t value) const { return lowest <= value && value <= highest; }
  /// apply_clip_s and apply_clip_u.
  constexpr int64_t clip(int64_t value) const { return std::clamp(value, lowest, highest); }
};

/// For 1 to 64 bits.
constexpr IntegerRange signedRange(int bits) {
  const auto highest = static_cast<int64_t>((uint64_t{1} << (bits - 1)) - 1);
  return {-highest - 1, highest};
}
/// For 1 to 63 bits.
constexpr IntegerRange unsignedRange(int bits) { return {0, signedRange(bits + 1).highest}; }

inline constexpr IntegerRange kInt32Range = signedRange(32);

/// sign_extend: the low bits of a value, read as a two's complement number.
constexpr int64_t signExtend(int64_t value, int bits) {
  return static_cast<int64_t>(static_cast<uint64_t>(value) << (64 - bits)) >> (64 - bits);
}
/// zero_extend.
constexpr int64_t zeroExtend(int64_t value, int bits) {
  return value & unsignedRange(bits).highest;
}

/// Shape checks use these two, since a file may hold any number.
constexpr int64_t saturatingAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return a < 0 ? INT64_MIN : INT64_MAX;
}
constexpr int64_t saturatingMultiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (!__builtin_mul_overflow(a, b, &product)) return product;
  return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
}

/// idiv_floor and its counterpart, for a positive divisor.
constexpr int64_t floorDivide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t ceilDivide(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }

/// value / 2^shift, with halves rounded up. For a shift of 1 to 63.
constexpr int64_t roundingShift(int64_t value, int shift) {
  return (value >> shift) + ((value >> (shift - 1)) & 1);
}

/// A factor of multiplier / 2^shift.
struct Scale {
  int64_t multiplier;
  int shift;
};

inline constexpr IntegerRange kScaleShifts{2, 62};

/// The values that a 32-bit multiplier may scale.
constexpr IntegerRange scale32Inputs(int shift) { return signedRange(shift); }

/// apply_scale_32 and apply_scale_16, for a shift in kScaleShifts and a product that fits in 63
/// bits: 32 by 32 bits, or 48 by 16.
constexpr int64_t applyScale(int64_t value, Scale scale, bool double_round = false) {
  constexpr int64_t kFirstRounding = int64_t{1} << 30;
  int64_t product = value * scale.multiplier;
  if (double_round && scale.shift > 31) product += value >= 0 ? kFirstRounding : -kFirstRounding;
  return roundingShift(product, scale.shift);
}

/// reciprocal_scale: the scale by which AVG_POOL2D divides by a count of 1 to 2^32.
constexpr Scale reciprocalScale(int64_t count) {
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(count - 1)));
  return {(((int64_t{1} << 30) + 1) << bits) / count, 30 + bits};
}

/// apply_max_s: the larger of two values, and `a` of two equal ones. With `ignore_nan` a number
/// beats a NaN.
template <class T>
constexpr T maximumOf(T a, T b, bool ignore_nan) {
  if (a != a) return ignore_nan ? b : a;
  if (b != b) return ignore_nan ? a : b;
  return a >= b ? a : b;
}

/// apply_min_s: the smaller of two values, and `b` of two equal ones.
template <class T>
constexpr T minimumOf(T a, T b, bool ignore_nan) {
  if (a != a) return ignore_nan ? b : a;
  if (b != b) return ignore_nan ? a : b;
  return a < b ? a : b;
}

/// Hosts differ in the sign and payload of the NaNs that they compute. Every operator that does
/// arithmetic therefore gives this one: positive and quiet, with no payload.
template <class T>
constexpr T canonical(T value) {
  return value != value ? std::numeric_limits<T>::quiet_NaN() : value;
}

}  // namespace assay
