// The functions of core/real_math.h on vectors. The including file defines the two macros that
// spell SLEEF's names for its instruction set.
#pragma once

#include <sleef.h>

#include "core/fp32_functions.h"
#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

using Single = Fp32Functions<F32, I32>;

ASSAY_INLINE F32 exponential(F32 x) { return Single::exp(x); }
ASSAY_INLINE F32 logarithm(F32 x) { return Single::log(x); }
ASSAY_INLINE F32 sine(F32 x) { return ASSAY_SLEEF_FP32(sin)(x); }
ASSAY_INLINE F32 cosine(F32 x) { return ASSAY_SLEEF_FP32(cos)(x); }
ASSAY_INLINE F32 hyperbolicTangent(F32 x) { return Single::tanh(x); }
ASSAY_INLINE F32 errorFunction(F32 x) { return Single::erf(x); }
ASSAY_INLINE F32 sigmoid(F32 x) { return Single::sigmoid(x); }

ASSAY_INLINE F64 exponential(F64 x) { return ASSAY_SLEEF_FP64(exp)(x); }
ASSAY_INLINE F64 logarithm(F64 x) { return ASSAY_SLEEF_FP64(log)(x); }
ASSAY_INLINE F64 sine(F64 x) { return ASSAY_SLEEF_FP64(sin)(x); }
ASSAY_INLINE F64 cosine(F64 x) { return ASSAY_SLEEF_FP64(cos)(x); }
ASSAY_INLINE F64 hyperbolicTangent(F64 x) { return ASSAY_SLEEF_FP64(tanh)(x); }
ASSAY_INLINE F64 errorFunction(F64 x) { return ASSAY_SLEEF_FP64(erf)(x); }
ASSAY_INLINE F64 sigmoid(F64 x) { return 1 / (1 + exponential(-x)); }
ASSAY_INLINE F64 raise(F64 x, F64 y) { return ASSAY_SLEEF_FP64(pow)(x, y); }

}  // namespace
}  // namespace assay::fast
