#include "ops/range_arithmetic.h"

#include <cassert>
#include <cmath>

#include "core/float_format.h"

namespace assay {
namespace {

/// For a sum or a product, whose extremes lie at the corners. A corner that is NaN stands for
/// `beside_nan`, which is what the finite values next to it give.
template <class Function>
Range overRealCorners(const Range& a, const Range& b, Function function, const Range& beside_nan) {
  Range result = Range::reals(1, 0, a.may_be_nan || b.may_be_nan);
  if (!a.hasNumbers() || !b.hasNumbers()) return result;
  for (const double x : {a.low(), a.high()}) {
    for (const double y : {b.low(), b.high()}) {
      const double corner = function(x, y);
      result = join(result, Range::real(corner));
      if (std::isnan(corner)) result = join(result, beside_nan);
    }
  }
  return result;
}

/// The power of two at or below a finite magnitude, but no less than the least normal value.
double binadeOf(const FloatFormat& format, double magnitude) {
  return magnitude < format.normal_min ? format.normal_min : std::ldexp(1, std::ilogb(magnitude));
}

double spacingAt(const FloatFormat& format, double value) {
  return std::ldexp(binadeOf(format, std::abs(value)), -format.fraction_bits);
}

double roundUp(const FloatFormat& format, double value) {
  if (value > format.normal_max) return HUGE_VAL;
  if (value < -format.normal_max) return -HUGE_VAL;
  const double spacing = spacingAt(format, value);
  return std::ceil(value / spacing) * spacing;
}

/// The least result that is allowed for a reference from `low` to `high`.
double lowestAllowed(const FloatFormat& format, const Accuracy& accuracy, double low, double high) {
  if (low == 0 || std::isinf(low)) return low;
  if (low < 0) return low - accuracy.ulp * spacingAt(format, low);
  const double ulps = std::max(accuracy.ulp, accuracy.ulp_lower);
  double lowest = low - ulps * spacingAt(format, low);
  // An ulp doubles at the next power of two, so the error may reach further down from there.
  const double next = 2 * binadeOf(format, low);
  if (next <= high) lowest = std::min(lowest, next - ulps * spacingAt(format, next));
  return std::max(lowest, 0.0);
}

}  // namespace

Range operator-(const Range& a) {
  Range negated = a;
  if (!a.hasNumbers()) return a;
  negated.lowest = -a.highest;
  negated.highest = -a.lowest;
  return negated;
}

Range operator+(const Range& a, const Range& b) {
  if (a.is_real) return overRealCorners(a, b, std::plus(), {});
  const WideInteger step = a.step == 1 || b.step == 1 ? 1 : commonDivisor(a.step, b.step);
  const Range sum = Range::integers(a.lowest + b.lowest, a.highest + b.highest, step);
  const auto is_zero = [](const Range& range) { return range == Range::integer(0); };
  return is_zero(a) ? b : is_zero(b) ? a : sum;
}

Range operator-(const Range& a, const Range& b) { return a + -b; }

Range operator*(const Range& a, const Range& b) {
  if (a.is_real) {
    Range product = overRealCorners(a, b, std::multiplies(), Range::real(0));
    product.may_be_nan |=
        (a.has(0) && std::isinf(b.magnitude())) || (b.has(0) && std::isinf(a.magnitude()));
    return product;
  }
  Range product = overCorners(a, b, std::multiplies());
  if (!product.isSingle() && (a.step != 1 || b.step != 1)) {
    const WideInteger step = commonDivisor(commonDivisor(a.step * b.lowest, b.step * a.lowest),
                                           WideInteger{a.step} * b.step);
    product = Range::integers(product.lowest, product.highest, step);
  }
  return a.has(0) || b.has(0) ? product : withoutZero(product);
}

Range absoluteOf(const Range& a) {
  Range magnitudes = join(between(a, 0, a.highest), -between(a, a.lowest, 0));
  magnitudes.may_be_nan = a.may_be_nan;
  return magnitudes;
}

Range squareOf(const Range& a) {
  const Range size = absoluteOf(a);
  if (!a.is_real) return size * size;
  if (!a.hasNumbers()) return a;
  return Range::reals(size.low() * size.low(), size.high() * size.high(), a.may_be_nan);
}

Range maximumOf(const Range& a, const Range& b, bool ignore_nan) {
  Range result{.is_real = a.is_real};
  if (a.hasNumbers() && b.hasNumbers())
    result = join(between(a, b.lowest, a.highest), between(b, a.lowest, b.highest));
  if (ignore_nan && a.may_be_nan) result = join(result, b);
  if (ignore_nan && b.may_be_nan) result = join(result, a);
  result.may_be_nan = ignore_nan ? a.may_be_nan && b.may_be_nan : a.may_be_nan || b.may_be_nan;
  return result;
}

Range minimumOf(const Range& a, const Range& b, bool ignore_nan) {
  return -maximumOf(-a, -b, ignore_nan);
}

std::array<Range, 2> bySign(const Range& integers) {
  return {between(integers, integers.lowest, -1), between(integers, 0, integers.highest)};
}

Range shiftedRight(const Range& integers, int amount, bool round) {
  if (amount == 0 || integers.isEmpty()) return integers;
  const WideInteger divisor = WideInteger{1} << amount;
  const WideInteger half = round ? divisor / 2 : 0;
  return Range::integers((integers.lowest + half) >> amount, (integers.highest + half) >> amount,
                         integers.step % divisor == 0 ? integers.step / divisor : 1);
}

Range clipped(const Range& integers, IntegerRange limits) {
  return minimumOf(maximumOf(integers, Range::integer(limits.lowest), false),
                   Range::integer(limits.highest), false);
}

Range wrapped(const Range& integers, int bits, WideInteger lowest) {
  const WideInteger period = WideInteger{1} << bits;
  const WideInteger highest = lowest + period - 1;
  if (lowest <= integers.lowest && integers.highest <= highest) return integers;
  const Range moved = integers - Range::integer(((integers.lowest - lowest) >> bits) * period);
  if (moved.highest <= highest) return moved;
  if (moved.highest - moved.lowest < period) {
    return join(between(moved, lowest, highest),
                between(moved, highest + 1, moved.highest) - Range::integer(period));
  }
  // Wrapping leaves the low bits as they are.
  const WideInteger step = commonDivisor(moved.step, period);
  return Range::integers(lowest + (moved.lowest - lowest) % step, highest, step);
}

Range wrappedTo(DType type, const Range& integers) {
  return wrapped(integers, bitWidth(type), signedRange(bitWidth(type)).lowest);
}

Range zeroExtended(const Range& integers, int bits) { return wrapped(integers, bits, 0); }

Range booleans(bool may_be_false, bool may_be_true) {
  return Range::integers(may_be_false ? 0 : 1, may_be_true ? 1 : 0);
}

Range representable(DType type, const Range& reals) {
  if (!reals.hasNumbers()) return reals;
  const FloatFormat format = formatOf(type);
  const Range values =
      Range::reals(roundUp(format, reals.low()), -roundUp(format, -reals.high()), reals.may_be_nan);
  if (type != DType::Fp8E4M3 || std::isfinite(values.magnitude())) return values;
  return join(meet(values, finiteValues(type)), Range::real(NAN));
}

Range flushed(DType type, const Range& range) {
  const bool may_flush = type == DType::Fp32 || type == DType::Fp16 || type == DType::Bf16;
  if (!may_flush || !range.hasNumbers()) return range;
  const double normal_min = formatOf(type).normal_min;
  return range.low() < normal_min && range.high() > -normal_min ? join(range, Range::real(0))
                                                                : range;
}

Range withinUlps(DType type, const Accuracy& accuracy, const Range& reference) {
  assert(accuracy.kind == Accuracy::Kind::Ulp || accuracy.kind == Accuracy::Kind::Exact);
  if (!reference.hasNumbers()) return reference;
  const FloatFormat format = formatOf(type);
  const double low = lowestAllowed(format, accuracy, reference.low(), reference.high());
  const double high = -lowestAllowed(format, accuracy, -reference.high(), -reference.low());
  return flushed(type, representable(type, Range::reals(low, high, reference.may_be_nan)));
}

}  // namespace assay
