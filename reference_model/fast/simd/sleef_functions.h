// SLEEF's reproducible functions, as overloads. The including file defines the two macros that
// spell their names for its instruction set.
#pragma once

#include <sleef.h>

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

#define ASSAY_SLEEF_OVERLOADS(overload, name)                                    \
  ASSAY_INLINE F32 overload(F32 value) { return ASSAY_SLEEF_FP32(name)(value); } \
  ASSAY_INLINE F64 overload(F64 value) { return ASSAY_SLEEF_FP64(name)(value); }

ASSAY_SLEEF_OVERLOADS(sleefExp, exp)
ASSAY_SLEEF_OVERLOADS(sleefLog, log)
ASSAY_SLEEF_OVERLOADS(sleefSin, sin)
ASSAY_SLEEF_OVERLOADS(sleefCos, cos)
ASSAY_SLEEF_OVERLOADS(sleefTanh, tanh)
ASSAY_SLEEF_OVERLOADS(sleefErf, erf)

}  // namespace
}  // namespace assay::fast
