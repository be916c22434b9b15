#include "core/float_format.h"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "core/arithmetic.h"
#include "core/block_scaled.h"

namespace assay {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// A format of at most 8 bits with a sign, an exponent and a fraction.
struct SmallFloat {
  FloatFormat format;
  uint64_t sign;
  /// The patterns of what is too large, and of a NaN. Where a type has no NaN any pattern is legal,
  /// and this is the one that Arm's model gives.
  uint64_t overflow;
  uint64_t nan;
};

/// In the order of their types, from Fp8E4M3 on.
constexpr std::array<SmallFloat, 5> kSmallFloats{{
    {{3, 0x1p-6, 448}, 0x80, 0x7F, 0x7F},
    {{2, 0x1p-14, 57344}, 0x80, 0x7C, 0x7E},
    {{3, 1, 7.5}, 0x20, 0x1F, 0x18},
    {{2, 0.25, 28}, 0x20, 0x1F, 0x1C},
    {{1, 1, 6}, 0x08, 0x07, 0x06},
}};

bool isSmallFloat(DType type) { return type >= DType::Fp8E4M3 && type <= DType::Fp4E2M1; }

size_t placeOf(DType type) {
  return static_cast<size_t>(type) - static_cast<size_t>(DType::Fp8E4M3);
}

constexpr int kScaleBias = 127;
constexpr uint64_t kScaleNaN = 0xFF;
constexpr double kMxInt8Steps = 64;

/// Faster than ilogb and ldexp, for normal doubles.
int exponentOf(double magnitude) {
  return static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023;
}
double powerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

/// Ties to even, for a magnitude below 2^51.
int64_t nearestInteger(double value) {
  constexpr double kNoFraction = 0x1.8p52;
  return static_cast<int64_t>(value + kNoFraction - kNoFraction);
}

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

double decodeSmallFloat(DType type, uint64_t bits) {
  if (type == DType::Fp8E5M2) return decodeHalf(bits << 8);
  const auto& [format, sign, overflow, nan] = kSmallFloats[placeOf(type)];
  const uint64_t code = bits & (sign - 1);
  if (type == DType::Fp8E4M3 && code == nan) return kNaN;
  // Subnormal numbers have the steps of the first exponent.
  const uint64_t doublings = std::max<uint64_t>(code >> format.fraction_bits, 1) - 1;
  const auto units = static_cast<double>(code - (doublings << format.fraction_bits));
  const double magnitude =
      units * format.normal_min * powerOfTwo(static_cast<int>(doublings) - format.fraction_bits);
  return (bits & sign) != 0 ? -magnitude : magnitude;
}

uint64_t encodeSmallFloat(DType type, double value) {
  const auto& [format, sign, overflow, nan] = kSmallFloats[placeOf(type)];
  if (std::isnan(value)) return nan;
  const double magnitude = std::min(std::abs(value), 2 * format.normal_max);
  const int exponent = exponentOf(std::max(magnitude, format.normal_min));
  // Counted in units of the last place, a carry out of the fraction runs on into the exponent.
  const int64_t units = nearestInteger(magnitude * powerOfTwo(format.fraction_bits - exponent));
  const int64_t doublings = exponent - exponentOf(format.normal_min);
  const uint64_t code = std::min<uint64_t>((doublings << format.fraction_bits) + units, overflow);
  if (type == DType::Fp8E4M3 && code == nan) return nan;
  return code | (std::signbit(value) ? sign : 0);
}

uint64_t encodeScale(double value) {
  constexpr double kPastLargest = 0x1.8p127;
  if (!(value >= 0 && value < kPastLargest)) return kScaleNaN;
  value = std::max(value, 0x1p-127);
  const int exponent = exponentOf(value);
  return exponent + kScaleBias + (value >= 1.5 * powerOfTwo(exponent) ? 1 : 0);
}

uint64_t encodeMxInt8(double value) {
  if (std::isnan(value)) return INT8_MAX;
  return nearestInteger(std::clamp<double>(value * kMxInt8Steps, INT8_MIN, INT8_MAX)) & 0xFF;
}

uint64_t encodeAlone(DType value_type, double value) {
  const double scale = blockScaleFor(value_type, std::abs(value));
  return encodeScale(scale) << 8 | encodeFloat(value_type, value / scale);
}

[[noreturn]] void notAFloatFormat() { throw std::logic_error("not a floating-point format"); }

}  // namespace

FloatFormat formatOf(DType type) {
  if (isSmallFloat(type)) return kSmallFloats[placeOf(type)].format;
  if (isBlockScaled(type)) {
    const FloatFormat values = formatOf(valueTypeOf(type));
    return {values.fraction_bits, 0x1p-126, values.normal_max * 0x1p127};
  }
  switch (type) {
    case DType::Fp8UE8M0: return {0, 0x1p-127, 0x1p127};
    case DType::MxInt8: return {6, 1, INT8_MAX / kMxInt8Steps};
    case DType::Fp16: return {10, 0x1p-14, 65504};
    case DType::Bf16: return {7, 0x1p-126, 0x1.FEp127};
    case DType::Fp32: return {23, 0x1p-126, std::numeric_limits<float>::max()};
    case DType::Fp64: return {52, 0x1p-1022, std::numeric_limits<double>::max()};
    default: notAFloatFormat();
  }
}

double decodeFloat(DType type, uint64_t bits) {
  if (isSmallFloat(type)) return decodeSmallFloat(type, bits);
  switch (type) {
    case DType::Fp8UE8M0:
      return bits == kScaleNaN ? kNaN : powerOfTwo(static_cast<int>(bits) - kScaleBias);
    case DType::MxInt8: return static_cast<int8_t>(bits) / kMxInt8Steps;
    case DType::Fp16: return decodeHalf(bits);
    case DType::Bf16: return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case DType::Fp32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case DType::Fp64: return std::bit_cast<double>(bits);
    default:
      if (!isBlockScaled(type)) notAFloatFormat();
      return decodeFloat(valueTypeOf(type), bits & 0xFF) * decodeFloat(DType::Fp8UE8M0, bits >> 8);
  }
}

uint64_t encodeFloat(DType type, double value) {
  value = canonical(value);
  if (isSmallFloat(type)) return encodeSmallFloat(type, value);
  switch (type) {
    case DType::Fp8UE8M0: return encodeScale(value);
    case DType::MxInt8: return encodeMxInt8(value);
    case DType::Fp16: return Eigen::numext::bit_cast<uint16_t>(Eigen::half(roundToOdd(value)));
    case DType::Bf16: return Eigen::numext::bit_cast<uint16_t>(Eigen::bfloat16(roundToOdd(value)));
    case DType::Fp32: return std::bit_cast<uint32_t>(static_cast<float>(value));
    case DType::Fp64: return std::bit_cast<uint64_t>(value);
    default:
      if (!isBlockScaled(type)) notAFloatFormat();
      return encodeAlone(valueTypeOf(type), value);
  }
}

bool saturates(DType type) {
  return (type >= DType::Fp6E2M3 && type <= DType::Fp4E2M1) || type == DType::MxInt8;
}

const ByteValues& valuesOfBytes(DType type) {
  static const auto kTables = [] {
    std::array<ByteValues, 8> tables{};
    for (const DType format : {DType::Fp8E4M3, DType::Fp8E5M2, DType::Fp6E2M3, DType::Fp6E3M2,
                               DType::Fp4E2M1, DType::Fp8UE8M0, DType::MxInt8}) {
      for (uint64_t bits = 0; double& value : tables[placeOf(format)]) {
        value = decodeFloat(format, bits++);
      }
    }
    return tables;
  }();
  return kTables.at(placeOf(type));
}

}  // namespace assay
