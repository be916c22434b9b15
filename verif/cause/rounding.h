// The ways to round that hardware uses in place of the specification's.
#pragma once

#include <cstdint>
#include <string_view>

namespace assay {

enum class Rounding : uint8_t { Down, Up, TowardZero, HalfUp, HalfDown, HalfAway, HalfEven };

/// Such as "half to even".
std::string_view nameOf(Rounding rounding);
/// The function that rounds so in a formula, such as "half_even".
std::string_view functionOf(Rounding rounding);
/// For a divisor of 1 to 2^62.
int64_t divideRounded(int64_t value, int64_t divisor, Rounding rounding);
/// To a whole number. Infinities and NaNs stay.
double roundReal(double value, Rounding rounding);

}  // namespace assay
