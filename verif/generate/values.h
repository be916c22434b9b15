// Element values in several styles. They are doubles, as in the samples' notation.
#pragma once

#include <vector>

#include "core/arithmetic.h"
#include "samples/random.h"
#include "tosa_assay/dtype.h"

namespace assay::generate {

using samples::Random;

enum class Style : uint8_t {
  Spread,   ///< Integers of the whole range; floats near 1 that use every fraction bit.
  Limits,   ///< Mostly cornerValuesOf() the type.
  Ladder,   ///< Magnitudes at every power of two; every value of a type of up to 8 bits.
  Ties,     ///< A few values, often repeated. Floats lie on and beside halves.
  Special,  ///< Spread, with NaN, infinities, zeros of both signs and subnormals in between.
};

/// The values of an integer type or of Bool, as far as doubles hold its ends.
IntegerRange rangeOf(DType type);
/// The nearest finite value of a float type.
double nearestOf(DType type, double value);

/// The values at which arithmetic in a type changes its behaviour. They are finite unless the style
/// is Special.
std::vector<double> cornerValuesOf(DType type, Style style);

double drawValue(Random& random, DType type, Style style);
/// With Style::Special, one in `special_one_in` is special.
std::vector<double> drawValues(Random& random, DType type, Style style, int64_t count,
                               int64_t special_one_in = 2);

/// A whole number, as the double that holds it.
inline double drawBetween(Random& random, int64_t lowest, int64_t highest) {
  return static_cast<double>(random.between(lowest, highest));
}
inline double clipTo(IntegerRange range, double value) {
  return std::clamp(value, static_cast<double>(range.lowest), static_cast<double>(range.highest));
}

}  // namespace assay::generate
