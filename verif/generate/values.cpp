#include "generate/values.h"

#include <cmath>

#include "core/float_format.h"

namespace assay::generate {
namespace {

double withSign(Random& random, double magnitude) {
  return random.oneIn(2) ? magnitude : -magnitude;
}

double floatInBinades(Random& random, DType type, int64_t lowest, int64_t highest) {
  const double significand = withSign(random, 1 + random.fraction());
  return nearestOf(type,
                   std::ldexp(significand, static_cast<int>(random.between(lowest, highest))));
}

double drawFloat(Random& random, DType type, Style style) {
  const FloatFormat format = formatOf(valueTypeOf(type));
  if (style == Style::Ties) {
    const double half = drawBetween(random, -9, 9) / 2;
    const double beside = std::ldexp(random.pick({-1, 0, 0, 0, 0, 1}), -format.fraction_bits);
    return nearestOf(type, half + half * beside);
  }
  if (style != Style::Ladder) return floatInBinades(random, type, -3, 2);
  // Most binades of a wide type are far from anything that an operator treats differently.
  const int reach = random.oneIn(3) ? INT16_MAX : 40;
  return floatInBinades(random, type, std::max(std::ilogb(format.normal_min), -reach),
                        std::min(std::ilogb(format.normal_max), reach));
}

double drawInteger(Random& random, DType type, Style style) {
  const IntegerRange range = rangeOf(type);
  if (style == Style::Ties) return clipTo(range, drawBetween(random, -3, 3));
  if (style != Style::Ladder || type == DType::Bool)
    return drawBetween(random, range.lowest, range.highest);
  const int64_t power = int64_t{1} << random.between(0, bitWidth(type) - 2);
  const int64_t above = random.between(0, power - 1);
  const int64_t magnitude = power + random.pick<int64_t>({-1, 0, above, above});
  return clipTo(range, withSign(random, static_cast<double>(magnitude)));
}

std::vector<double> everyValueOf(DType type) {
  std::vector<double> values;
  for (int64_t bits = 0; bits < (1 << bitWidth(type)); ++bits) {
    const double value =
        isFloat(type) ? decodeFloat(type, bits) : static_cast<double>(rangeOf(type).lowest + bits);
    if (isFloat(type) ? std::isfinite(value) : value == clipTo(rangeOf(type), value))
      values.push_back(value);
  }
  return values;
}

}  // namespace

IntegerRange rangeOf(DType type) {
  if (type == DType::Bool) return {0, 1};
  // The specification leaves -8 out.
  if (type == DType::Int4) return {-7, 7};
  constexpr int64_t kLastDoubleOfInt64 = INT64_MAX - 1023;
  const IntegerRange range = signedRange(bitWidth(type));
  return {range.lowest, std::min(range.highest, kLastDoubleOfInt64)};
}

double nearestOf(DType type, double value) {
  const double largest = formatOf(valueTypeOf(type)).normal_max;
  return roundTo(valueTypeOf(type), std::clamp(value, -largest, largest));
}

std::vector<double> cornerValuesOf(DType type, Style style) {
  std::vector<double> corners;
  if (!isFloat(type)) {
    const auto [lowest, highest] = rangeOf(type);
    // The thirds have alternating bits.
    for (const int64_t corner : {lowest, lowest + 1, lowest / 3 * 2, int64_t{-1}, int64_t{0},
                                 int64_t{1}, highest / 3 * 2 + 1, highest - 1, highest}) {
      corners.push_back(clipTo({lowest, highest}, static_cast<double>(corner)));
    }
    return corners;
  }
  const FloatFormat format = formatOf(valueTypeOf(type));
  const double step = std::ldexp(1, -format.fraction_bits);
  const std::vector<double> magnitudes =
      style == Style::Special
          ? std::vector<double>{0, format.normal_min * step, 1, format.normal_max, HUGE_VAL}
          : std::vector<double>{format.normal_min, 1 - step / 2, 1, 1 + step, format.normal_max};
  for (const double magnitude : magnitudes) corners.insert(corners.end(), {magnitude, -magnitude});
  corners.push_back(style == Style::Special ? NAN : 0);
  return corners;
}

double drawValue(Random& random, DType type, Style style) {
  return drawValues(random, type, style, 1).front();
}

std::vector<double> drawValues(Random& random, DType type, Style style, int64_t count,
                               int64_t special_one_in) {
  std::vector<double> values;
  if (style == Style::Ladder && bitWidth(type) <= 8 && count >= (1 << bitWidth(type))) {
    values = everyValueOf(type);
    random.shuffle(values);
  }
  const std::vector<double> corners = cornerValuesOf(type, style);
  while (std::ssize(values) < count) {
    const bool is_corner = (style == Style::Limits && !random.oneIn(4)) ||
                           (style == Style::Special && random.oneIn(special_one_in));
    values.push_back(is_corner ? random.pick(corners)
                               : (isFloat(type) ? drawFloat : drawInteger)(random, type, style));
  }
  return values;
}

}  // namespace assay::generate
