// Tiles of dot products, the inner loop of convolutions and MATMUL.
#pragma once

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

template <DotForm kForm, class V>
ASSAY_INLINE V accumulate(V sum, V row, V column) {
  if constexpr (kForm == DotForm::Int8Quads) {
    return addQuadProducts(sum, row, column);
  } else if constexpr (kForm == DotForm::Int16Pairs) {
    return addPairProducts(sum, row, column);
  } else {
    return sum + row * column;
  }
}

template <DotForm kForm, class V, int kVectors>
ASSAY_INLINE void accumulateRow(V (&sums)[kVectors], V row, const V (&columns)[kVectors]) {
  if constexpr (kForm == DotForm::Int16Pairs && !kHasQuads) {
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

template <DotForm kForm, class T, int kRows, int kVectors>
[[gnu::noinline]] void dotTile(const Dots& dots, int64_t first_row) {
  using V = Vector<T>;
  constexpr bool kInBlocks = kForm == DotForm::Fp32Blocks;
  V sums[kRows][kVectors];
  [[maybe_unused]] V totals[kRows][kVectors] = {};
  const std::byte* rows[kRows];
  ASSAY_UNROLL for (int r = 0; r < kRows; ++r) {
    rows[r] = dots.rows[first_row + r];
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = V{};
  }

  const std::byte* panel = dots.panel;
  const int64_t* segment = dots.segments;
  const int64_t* const segments_end = segment + dots.segment_count;
  do {
    int64_t at = *segment;
    const int64_t end = at + dots.segment_steps * kSizeOf<T>;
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

  const int64_t stride = dots.sums_stride;
  std::byte* const results = dots.sums + first_row * stride;
  const std::byte* const biases = dots.bias;
  ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
    const V bias = load<V>(biases + v * kBytes);
    ASSAY_UNROLL for (int r = 0; r < kRows; ++r) {
      store(results + r * stride + v * kBytes, add(kInBlocks ? totals[r][v] : sums[r][v], bias));
    }
  }
}

template <DotForm kForm, class T, int kVectors = kDotVectors>
void dotRows(const Dots& dots) {
  if constexpr (kVectors > 1) {
    if (dots.vectors < kVectors) return dotRows<kForm, T, kVectors - 1>(dots);
  }
  int64_t row = 0;
  for (; row + kDotRows <= dots.row_count; row += kDotRows) {
    dotTile<kForm, T, kDotRows, kVectors>(dots, row);
  }
  for (; row + 2 <= dots.row_count; row += 2) dotTile<kForm, T, 2, kVectors>(dots, row);
  if (row < dots.row_count) dotTile<kForm, T, 1, kVectors>(dots, row);
}

template <bool kWithQuads>
DotKernel findDots(DotForm form) {
  switch (form) {
    case DotForm::Int8Quads:
      if constexpr (kWithQuads) return dotRows<DotForm::Int8Quads, int32_t>;
      break;
    case DotForm::Int16Pairs: return dotRows<DotForm::Int16Pairs, int32_t>;
    case DotForm::Fp32: return dotRows<DotForm::Fp32, float>;
    case DotForm::Fp32Blocks: return dotRows<DotForm::Fp32Blocks, float>;
    case DotForm::Fp64: return dotRows<DotForm::Fp64, double>;
  }
  return nullptr;
}

}  // namespace
}  // namespace assay::fast
