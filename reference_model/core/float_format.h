// The floating-point formats, and conversions of single values.
#pragma once

#include <cstdint>

#include "tosa_assay/dtype.h"

namespace assay {

struct FloatFormat {
  int fraction_bits;
  double normal_min;
  double normal_max;
};

/// For Fp8E4M3, Fp8E5M2, Fp16, Bf16, Fp32 and Fp64.
FloatFormat formatOf(DType type);

/// The value of a bit pattern of such a type.
double decodeFloat(DType type, uint64_t bits);
/// The nearest value of the type, ties to even. What is too large becomes infinity, or NaN in
/// Fp8E4M3, which has none. Every NaN becomes the canonical one.
uint64_t encodeFloat(DType type, double value);
inline double roundTo(DType type, double value) {
  return decodeFloat(type, encodeFloat(type, value));
}

}  // namespace assay
