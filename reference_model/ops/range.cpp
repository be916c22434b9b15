#include "ops/range.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/elements.h"
#include "core/float_format.h"

namespace assay {
namespace {

std::string formatEnd(const Range& range, WideInteger end) {
  if (!range.is_real) return fmt::format("{}", end);
  const double value = realOfOrdinal(end);
  const bool fits_float = std::abs(value) <= formatOf(DType::Fp32).normal_max;
  return fits_float && static_cast<float>(value) == value
             ? fmt::format("{}", static_cast<float>(value))
             : fmt::format("{}", value);
}

}  // namespace

Range Range::integers(WideInteger lowest, WideInteger highest, WideInteger step) {
  if (lowest > highest) return {};
  // Any divisor of a step is a step too.
  if (step > UINT32_MAX) step = commonDivisor(step, WideInteger{1} << 31);
  if (step > 1) highest -= (highest - lowest) % step;
  if (lowest == highest) return integer(lowest);
  return {lowest, highest, std::max(static_cast<uint32_t>(step), 1U)};
}

Range Range::reals(double low, double high, bool may_be_nan) {
  assert(!std::isnan(low) && !std::isnan(high));
  Range range{.is_real = true, .may_be_nan = may_be_nan};
  if (low > high) return range;
  range.lowest = ordinalOf(low);
  range.highest = ordinalOf(high);
  return range;
}

Range Range::real(double value) {
  return std::isnan(value) ? reals(1, 0, true) : reals(value, value);
}

bool Range::has(WideInteger value) const {
  if (value < lowest || value > highest || (value == 0 && skips_zero)) return false;
  return step <= 1 || (value - lowest) % step == 0;
}

bool Range::contains(const Range& other) const {
  if (other.may_be_nan && !may_be_nan) return false;
  if (!other.hasNumbers()) return true;
  if (!has(other.lowest) || !has(other.highest) || (skips_zero && other.has(0))) return false;
  return step <= 1 || other.step % step == 0;
}

bool Range::isFinite() const { return !may_be_nan && std::isfinite(magnitude()); }

double Range::low() const { return is_real ? realOfOrdinal(lowest) : static_cast<double>(lowest); }

double Range::high() const {
  return is_real ? realOfOrdinal(highest) : static_cast<double>(highest);
}

double Range::magnitude() const { return hasNumbers() ? std::max(-low(), high()) : 0; }

int64_t ordinalOf(double value) {
  const auto distance_from_zero = std::bit_cast<int64_t>(std::abs(value));
  return value < 0 ? -distance_from_zero : distance_from_zero;
}

double realOfOrdinal(WideInteger ordinal) {
  const auto magnitude = std::bit_cast<double>(std::abs(static_cast<int64_t>(ordinal)));
  return ordinal < 0 ? -magnitude : magnitude;
}

Range join(const Range& a, const Range& b) {
  Range both = a.hasNumbers() ? a : b;
  both.is_real = a.is_real || b.is_real;
  both.may_be_nan = a.may_be_nan || b.may_be_nan;
  if (!a.hasNumbers() || !b.hasNumbers()) return both;
  both.lowest = std::min(a.lowest, b.lowest);
  both.highest = std::max(a.highest, b.highest);
  if (both.is_real) return both;
  if (a.step == 1 || b.step == 1) {
    both = {both.lowest, both.highest};
  } else {
    both = Range::integers(both.lowest, both.highest,
                           commonDivisor(std::gcd(a.step, b.step), a.lowest - b.lowest));
  }
  both.skips_zero = both.has(0) && !a.has(0) && !b.has(0);
  return both;
}

Range between(Range range, WideInteger lowest, WideInteger highest) {
  range.may_be_nan = false;
  if (lowest <= range.lowest && range.highest <= highest) return range;
  lowest = std::max(lowest, range.lowest);
  highest = std::min(highest, range.highest);
  if (lowest > highest) return {.is_real = range.is_real};
  if (range.is_real) return {.lowest = lowest, .highest = highest, .is_real = true};
  if (range.step > 1) lowest += (range.step - (lowest - range.lowest) % range.step) % range.step;
  const Range part = Range::integers(lowest, highest, range.step);
  return range.skips_zero ? withoutZero(part) : part;
}

Range meet(const Range& a, const Range& b) {
  const auto [sparser, denser] = a.step >= b.step ? std::pair(&a, &b) : std::pair(&b, &a);
  Range both = between(*sparser, denser->lowest, denser->highest);
  if (denser->skips_zero) both = withoutZero(both);
  both.may_be_nan = a.may_be_nan && b.may_be_nan;
  return both;
}

Range withoutZero(Range integers) {
  if (!integers.has(0)) return integers;
  const WideInteger step = std::max(integers.step, 1U);
  if (integers.lowest == 0) return Range::integers(step, integers.highest, step);
  if (integers.highest == 0) return Range::integers(integers.lowest, -step, step);
  integers.skips_zero = true;
  return integers;
}

Range anyValue(DType type) {
  return isFloat(type) ? Range::reals(-HUGE_VAL, HUGE_VAL, true) : finiteValues(type);
}

Range finiteValues(DType type) {
  switch (type) {
    case DType::Bool: return Range::integers(0, 1);
    case DType::Int4: return Range::integers(-7, 7);
    case DType::Shape: return Range::integers(signedRange(64));
    case DType::Fp8UE8M0: return Range::reals(formatOf(type).normal_min, formatOf(type).normal_max);
    default: break;
  }
  if (!isFloat(type)) return Range::integers(signedRange(bitWidth(type)));
  const double largest = formatOf(type).normal_max;
  // MxInt8 is in two's complement, and so reaches one step further below zero than above.
  const bool is_fixed_point = valueTypeOf(type) == DType::MxInt8;
  return Range::reals(is_fixed_point ? -largest / INT8_MAX * -INT8_MIN : -largest, largest);
}

Range rangeAt(const Tensor& tensor, int64_t index) {
  return isFloat(tensor.type()) ? Range::real(realAt(tensor, index))
                                : Range::integer(integerAt(tensor, index));
}

WideInteger commonDivisor(WideInteger a, WideInteger b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a < 0 ? -a : a;
}

int signedBitsFor(const Range& integers) {
  int bits = 1;
  for (WideInteger rest = std::max(~integers.lowest, integers.highest); rest > 0; rest /= 2) ++bits;
  return bits;
}

std::string formatRange(const Range& range) {
  if (!range.hasNumbers()) return range.may_be_nan ? "NaN" : "no value";
  std::string text = formatEnd(range, range.lowest);
  if (range.lowest != range.highest) text += " to " + formatEnd(range, range.highest);
  if (range.step > 1) text += fmt::format(" in steps of {}", range.step);
  if (range.skips_zero) text += " without 0";
  return range.may_be_nan ? text + ", or NaN" : text;
}

}  // namespace assay
