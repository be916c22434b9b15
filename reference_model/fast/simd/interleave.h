// Lanes for a dot product whose terms lie in different rows.
#pragma once

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

ASSAY_INLINE I32 pairsOf(I32 low, I32 high) { return I32((U32(low) & 0xffff) | (U32(high) << 16)); }

template <GemmForm kForm, int kCount>
void interleaveRuns(const Interleaving& shared_runs) {
  const Interleaving runs = shared_runs;
  const std::byte* const first = runs.sources[0];
  const std::byte* const second = runs.sources[1];
  for (int64_t run = 0; run < runs.runs; ++run) {
    std::byte* const to = runs.to + run * runs.to_stride;
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < runs.lanes; i += kLanes<int32_t>) {
      const int64_t at = run * runs.source_stride + (kForm == GemmForm::Bf16Pairs ? 2 * i : i);
      if constexpr (kForm == GemmForm::Int8Quads) {
        store(to + 4 * i, Vector<uint8_t>(loadQuads<kCount>(runs.sources, at)) -
                              static_cast<uint8_t>(runs.offset));
      } else if constexpr (kForm == GemmForm::Int16Pairs) {
        store(to + 4 * i, I16(pairsOf(widenInt8(first + at), widenInt8(second + at))) -
                              static_cast<int16_t>(runs.offset));
      } else {
        store(to + 4 * i, pairsOf(widenInt16(first + at), widenInt16(second + at)));
      }
    }
  }
}

template <bool kWithQuads>
InterleaveKernel findInterleave(GemmForm form) {
  if (form == GemmForm::Int16Pairs) return interleaveRuns<GemmForm::Int16Pairs, 2>;
  if (form == GemmForm::Bf16Pairs) return interleaveRuns<GemmForm::Bf16Pairs, 2>;
  if constexpr (kWithQuads) {
    if (form == GemmForm::Int8Quads) {
      return [](const Interleaving& runs) {
        if (runs.source_count < 4) return interleaveRuns<GemmForm::Int8Quads, 3>(runs);
        interleaveRuns<GemmForm::Int8Quads, 4>(runs);
      };
    }
  }
  return nullptr;
}

}  // namespace
}  // namespace assay::fast
