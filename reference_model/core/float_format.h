// The floating-point formats, and conversions of single values.
#pragma once

#include <array>
#include <cstdint>

#include "tosa_assay/dtype.h"

namespace assay {

struct FloatFormat {
  int fraction_bits;
  double normal_min;
  double normal_max;
};

/// MxInt8 is described as a float with one exponent. A block-scaled type has the precision of its
/// values, and is taken to be normal wherever Fp32 is.
FloatFormat formatOf(DType type);

/// The value of a bit pattern of a float type.
double decodeFloat(DType type, uint64_t bits);
/// The nearest value of the type, ties to even. What is too large becomes infinity, or NaN in
/// Fp8E4M3 and Fp8UE8M0, which have none. Every NaN becomes the canonical one. A type that
/// saturates() has neither. A block-scaled value gets the scale that it would have alone.
uint64_t encodeFloat(DType type, double value);
inline double roundTo(DType type, double value) {
  return decodeFloat(type, encodeFloat(type, value));
}

/// Whether the type has only finite values: fp6, fp4 and MxInt8.
bool saturates(DType type);

/// For a float type of one byte, the value of each bit pattern.
using ByteValues = std::array<double, 256>;
const ByteValues& valuesOfBytes(DType type);

}  // namespace assay
