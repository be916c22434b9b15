#include "cause/rounding.h"

#include <array>
#include <cmath>

#include "core/arithmetic.h"

namespace assay {
namespace {

/// A value that lies strictly between two whole numbers.
struct Between {
  bool is_negative;
  bool lower_is_odd;
  bool is_tie;
  bool is_past_half;
};

bool roundsUp(Between value, Rounding rounding) {
  switch (rounding) {
    case Rounding::Down: return false;
    case Rounding::Up: return true;
    case Rounding::TowardZero: return value.is_negative;
    case Rounding::HalfUp: return value.is_past_half || value.is_tie;
    case Rounding::HalfDown: return value.is_past_half;
    case Rounding::HalfAway: return value.is_past_half || (value.is_tie && !value.is_negative);
    case Rounding::HalfEven: return value.is_past_half || (value.is_tie && value.lower_is_odd);
  }
  return false;
}

}  // namespace

std::string_view nameOf(Rounding rounding) {
  constexpr std::array kNames{
      "down", "up", "toward zero", "half up", "half down", "half away from zero", "half to even"};
  return kNames[static_cast<size_t>(rounding)];
}

std::string_view functionOf(Rounding rounding) {
  constexpr std::array kNames{"down",      "up",        "toward_zero", "half_up",
                              "half_down", "half_away", "half_even"};
  return kNames[static_cast<size_t>(rounding)];
}

int64_t divideRounded(int64_t value, int64_t divisor, Rounding rounding) {
  const int64_t lower = floorDivide(value, divisor);
  const int64_t rest = value % divisor + (value % divisor < 0 ? divisor : 0);
  if (rest == 0) return lower;
  const Between between{value<0, (lower & 1) != 0, 2 * rest == divisor, 2 * rest> divisor};
  return lower + (roundsUp(between, rounding) ? 1 : 0);
}

double roundReal(double value, Rounding rounding) {
  const double lower = std::floor(value);
  if (!(lower < value)) return value;
  const Between between{value<0, std::fmod(lower, 2) != 0, value == lower + 0.5, value> lower +
                        0.5};
  return std::copysign(lower + (roundsUp(between, rounding) ? 1 : 0), value);
}

}  // namespace assay
