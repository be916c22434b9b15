// All kernels, for the instruction set whose primitives have been defined.
#pragma once

#include "fast/simd/sleef_functions.h"
// The kernels come after what they call.
#include "fast/simd/copy.h"
#include "fast/simd/dots.h"
#include "fast/simd/fold.h"
#include "fast/simd/lanes.h"
#include "fast/simd/winograd.h"

namespace assay::fast {
namespace {

constexpr Kernels kernelTable(const char* name) {
  return {name,        kBytes,          kDotRows,         kDotVectors,         kQuadOffset,
          findConvert, findClamp,       findTranspose,    findDots<kHasQuads>, findFold,
          findLanes,   transformInputs, transformWeights, transformSums};
}

}  // namespace
}  // namespace assay::fast
