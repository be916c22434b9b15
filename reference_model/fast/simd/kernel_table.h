// All kernels, for the instruction set whose primitives have been defined.
#pragma once

#include "fast/simd/functions.h"
// The kernels come after what they call.
#include "fast/simd/copy.h"
#include "fast/simd/depthwise.h"
#include "fast/simd/gemm.h"
#include "fast/simd/interleave.h"
#include "fast/simd/lanes.h"
#include "fast/simd/reduce.h"
#include "fast/simd/winograd.h"

namespace assay::fast {
namespace {

constexpr Kernels kernelTable(const char* name) {
  return {.name = name,
          .vector_bytes = kBytes,
          .mr = kMr,
          .nr_vectors = kNrVectors,
          .quad_offset = kQuadOffset,
          .convert = findConvert,
          .store = findStore,
          .transpose = findTranspose,
          .gemm = findGemm<kHasQuads>,
          .interleave = findInterleave<kHasQuads>,
          .depthwise = findDepthwise<kHasQuads>,
          .reduce = findReduce,
          .lanes = findLanes,
          .transform_inputs = transformInputs,
          .transform_weights = transformWeights,
          .transform_sums = transformSums};
}

}  // namespace
}  // namespace assay::fast
