#include "core/float_format.h"

#include <Eigen/Core>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "core/arithmetic.h"

namespace assay {
namespace {

constexpr uint64_t kFp8Sign = 0x80;
constexpr uint64_t kE4M3NaN = 0x7F;
constexpr uint64_t kE5M2Infinity = 0x7C;
constexpr uint64_t kE5M2NaN = 0x7E;

/// Narrows to float, marking an inexact result by an odd last bit. Rounding that to a still
/// narrower format gives what rounding the double would.
float roundToOdd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  auto bits = std::bit_cast<uint32_t>(nearest);
  if (std::abs(nearest) > std::abs(value)) --bits;
  return std::bit_cast<float>(bits | 1U);
}

double decodeHalf(uint64_t bits) {
  return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(static_cast<uint16_t>(bits)));
}

double decodeE4M3(uint64_t bits) {
  if ((bits & kE4M3NaN) == kE4M3NaN) return std::numeric_limits<double>::quiet_NaN();
  // Moved into an fp16's fields, the number is 2^8 too small: the exponent biases are 7 and 15.
  return decodeHalf((bits & kFp8Sign) << 8 | (bits & ~kFp8Sign & 0xFF) << 7) * 256;
}

uint64_t encodeFp8(DType type, double value) {
  const bool has_infinity = type == DType::Fp8E5M2;
  if (std::isnan(value)) return has_infinity ? kE5M2NaN : kE4M3NaN;
  const FloatFormat format = formatOf(type);
  const double magnitude = std::min(std::abs(value), 2 * format.normal_max);
  const int lowest_exponent = std::ilogb(format.normal_min);
  const int exponent = std::ilogb(std::max(magnitude, format.normal_min));
  // Counted in units of the last place, a carry out of the fraction runs on into the exponent.
  const double units = std::nearbyint(std::ldexp(magnitude, format.fraction_bits - exponent));
  const uint64_t code =
      (static_cast<uint64_t>(exponent - lowest_exponent) << format.fraction_bits) +
      static_cast<uint64_t>(units);
  const uint64_t sign = std::signbit(value) ? kFp8Sign : 0;
  if (has_infinity) return sign | std::min(code, kE5M2Infinity);
  return code >= kE4M3NaN ? kE4M3NaN : sign | code;
}

[[noreturn]] void notAFloatFormat() { throw std::logic_error("not a floating-point format"); }

}  // namespace

FloatFormat formatOf(DType type) {
  switch (type) {
    case DType::Fp8E4M3: return {3, 0x1p-6, 448};
    case DType::Fp8E5M2: return {2, 0x1p-14, 57344};
    case DType::Fp16: return {10, 0x1p-14, 65504};
    case DType::Bf16: return {7, 0x1p-126, 0x1.FEp127};
    case DType::Fp32: return {23, 0x1p-126, std::numeric_limits<float>::max()};
    case DType::Fp64: return {52, 0x1p-1022, std::numeric_limits<double>::max()};
    default: notAFloatFormat();
  }
}

double decodeFloat(DType type, uint64_t bits) {
  switch (type) {
    case DType::Fp8E4M3: return decodeE4M3(bits);
    case DType::Fp8E5M2: return decodeHalf(bits << 8);
    case DType::Fp16: return decodeHalf(bits);
    case DType::Bf16: return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case DType::Fp32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case DType::Fp64: return std::bit_cast<double>(bits);
    default: notAFloatFormat();
  }
}

uint64_t encodeFloat(DType type, double value) {
  value = canonical(value);
  switch (type) {
    case DType::Fp8E4M3:
    case DType::Fp8E5M2: return encodeFp8(type, value);
    case DType::Fp16: return Eigen::numext::bit_cast<uint16_t>(Eigen::half(roundToOdd(value)));
    case DType::Bf16: return Eigen::numext::bit_cast<uint16_t>(Eigen::bfloat16(roundToOdd(value)));
    case DType::Fp32: return std::bit_cast<uint32_t>(static_cast<float>(value));
    case DType::Fp64: return std::bit_cast<uint64_t>(value);
    default: notAFloatFormat();
  }
}

}  // namespace assay
