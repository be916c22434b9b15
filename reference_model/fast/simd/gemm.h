// The GEMM microkernel: the inner loop of convolutions and MATMUL.
#pragma once

#include <cassert>

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

template <GemmForm kForm, class V>
ASSAY_INLINE V accumulate(V sum, V row, V column) {
  if constexpr (kForm == GemmForm::Int8Quads) {
    return addQuadProducts(sum, row, column);
  } else if constexpr (kForm == GemmForm::Int16Pairs) {
    return addPairProducts(sum, row, column);
  } else {
    return sum + row * column;
  }
}

template <GemmForm kForm, class V, int kVectors>
ASSAY_INLINE void accumulateRow(V (&sums)[kVectors], V row, const V (&columns)[kVectors]) {
  if constexpr (kForm == GemmForm::Int16Pairs && !kHasQuads) {
    // Where adding is an instruction of its own, this order spreads the work best over the units.
    V products[kVectors];
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
      products[v] = accumulate<kForm>(V{}, row, columns[v]);
      keepInRegister(products[v]);
    }
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = add(sums[v], products[v]);
  } else {
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
        accumulate<kForm>(sums[v], row, columns[v]);
  }
  ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) keepInRegister(sums[v]);
}

template <class V, int kRows, int kVectors>
ASSAY_INLINE void endBlock(V (&sums)[kRows][kVectors], V (&totals)[kRows][kVectors]) {
  ASSAY_UNROLL for (int r = 0; r < kRows; ++r) {
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
      totals[r][v] += sums[r][v];
      sums[r][v] = V{};
    }
  }
}

template <GemmForm kForm, class T, int kRows, int kVectors>
[[gnu::noinline]] void gemmMicrokernel(const GemmArgs& args, int64_t first_row) {
  using V = Vector<T>;
  constexpr bool kInBlocks = kForm == GemmForm::Fp32Blocks;
  V sums[kRows][kVectors];
  [[maybe_unused]] V totals[kRows][kVectors] = {};
  const std::byte* rows[kRows];
  ASSAY_UNROLL for (int r = 0; r < kRows; ++r) {
    rows[r] = args.rows[first_row + r];
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = V{};
  }

  const std::byte* panel = args.panel;
  const int64_t* segment = args.segments;
  const int64_t* const segments_end = segment + args.segment_count;
  do {
    int64_t at = *segment;
    const int64_t end = at + args.segment_steps * kSizeOf<T>;
    do {
      V columns[kVectors];
      ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) columns[v] = load<V>(panel + v * kBytes);
      ASSAY_UNROLL for (int r = 0; r < kRows; ++r) {
        accumulateRow<kForm>(sums[r], splat(load<T>(rows[r] + at)), columns);
      }
      panel += kVectors * kBytes;
      at += kSizeOf<T>;
      if constexpr (kInBlocks) {
        if ((end - at) % (kBlockSize * kSizeOf<T>) == 0) endBlock(sums, totals);
      }
    } while (at != end);
  } while (++segment != segments_end);

  const int64_t stride = args.sums_stride;
  std::byte* const results = args.sums + first_row * stride;
  const std::byte* const biases = args.bias;
  ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
    const V bias = load<V>(biases + v * kBytes);
    ASSAY_UNROLL for (int r = 0; r < kRows; ++r) {
      store(results + r * stride + v * kBytes, add(kInBlocks ? totals[r][v] : sums[r][v], bias));
    }
  }
}

template <GemmForm kForm, class T, int kVectors = kNrVectors>
void gemmRows(const GemmArgs& args) {
  if constexpr (kVectors > 1) {
    if (args.vectors < kVectors) return gemmRows<kForm, T, kVectors - 1>(args);
  }
  assert(args.vectors == kVectors);
  assert(args.segment_count >= 1 && args.segment_steps >= 1);
  assert(kForm != GemmForm::Fp32Blocks || args.segment_steps % kBlockSize == 0);
  assert(args.panel != nullptr && args.bias != nullptr && args.sums != nullptr);
  int64_t row = 0;
  for (; row + kMr <= args.row_count; row += kMr) {
    gemmMicrokernel<kForm, T, kMr, kVectors>(args, row);
  }
  for (; row + 2 <= args.row_count; row += 2) gemmMicrokernel<kForm, T, 2, kVectors>(args, row);
  if (row < args.row_count) gemmMicrokernel<kForm, T, 1, kVectors>(args, row);
}

template <bool kWithQuads>
GemmKernel findGemm(GemmForm form) {
  switch (form) {
    case GemmForm::Int8Quads:
      if constexpr (kWithQuads) return gemmRows<GemmForm::Int8Quads, int32_t>;
      break;
    case GemmForm::Int16Pairs: return gemmRows<GemmForm::Int16Pairs, int32_t>;
    case GemmForm::Fp32: return gemmRows<GemmForm::Fp32, float>;
    case GemmForm::Fp32Blocks: return gemmRows<GemmForm::Fp32Blocks, float>;
    case GemmForm::Fp64: return gemmRows<GemmForm::Fp64, double>;
  }
  return nullptr;
}

}  // namespace
}  // namespace assay::fast
