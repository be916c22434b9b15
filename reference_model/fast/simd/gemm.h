// The GEMM microkernel: the inner loop of convolutions and MATMUL.
#pragma once

#include <cassert>

#include "fast/simd/copy.h"
#include "fast/simd/store.h"

namespace assay::fast {
namespace {

template <GemmForm kForm, class V>
ASSAY_INLINE V accumulate(V sum, V row, V column) {
  if constexpr (kForm == GemmForm::Int8Quads) {
    return addQuadProducts(sum, row, column);
  } else if constexpr (kForm == GemmForm::Int16Pairs) {
    return addPairProducts(sum, row, column);
  } else if constexpr (kForm == GemmForm::Fp16) {
    return throughFp16(sum + throughFp16(row * column));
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

/// Takes one step along kRows rows.
template <GemmForm kForm, class T, int kRows, int kVectors>
ASSAY_INLINE void accumulateStep(Vector<T> (&sums)[kRows][kVectors],
                                 const std::byte* const (&rows)[kRows], int64_t at,
                                 const std::byte* panel) {
  using V = Vector<T>;
  constexpr bool kInHalves = kForm == GemmForm::Bf16Pairs;
  ASSAY_UNROLL for (int half = 0; half < (kInHalves ? 2 : 1); ++half) {
    const auto operand = [half](V lanes) {
      return !kInHalves ? lanes : V(half == 0 ? U32(lanes) << 16 : U32(lanes) & 0xffff0000);
    };
    V columns[kVectors];
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) columns[v] =
        operand(load<V>(panel + v * kBytes));
    ASSAY_UNROLL for (int r = 0; r < kRows; ++r) {
      const V row =
          kInHalves ? V(splat(load<int32_t>(rows[r] + at))) : splat(load<T>(rows[r] + at));
      accumulateRow<kForm>(sums[r], operand(row), columns);
    }
  }
}

/// Asks for one line of memory in each step, from `upcoming` on.
template <GemmForm kForm, class T, int kRows, int kVectors>
[[gnu::noinline]] bool gemmMicrokernel(const GemmArgs& args, int64_t first_row,
                                       uintptr_t upcoming) {
  using V = Vector<T>;
  constexpr bool kInBlocks = kForm == GemmForm::Fp32Blocks;
  V sums[kRows][kVectors];
  [[maybe_unused]] V totals[kRows][kVectors] = {};
  const std::byte* rows[kRows];
  ASSAY_UNROLL for (int r = 0; r < kRows; ++r) {
    rows[r] = args.rows[first_row + r];
    // Integers may be added in any order.
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = kIsInteger<T> ? load<V>(args.bias + v * kBytes) : V{};
      keepInRegister(sums[r][v]);
    }
  }

  const std::byte* panel = args.panel;
  const int64_t* segment = args.segments;
  const int64_t* const segments_end = segment + args.segment_count;
  do {
    int64_t at = *segment;
    const int64_t end = at + args.segment_steps * kSizeOf<T>;
    do {
      accumulateStep<kForm, T>(sums, rows, at, panel);
      prefetch(upcoming);
      upcoming += kCacheLine;
      panel += kVectors * kBytes;
      at += kSizeOf<T>;
      if constexpr (kInBlocks) {
        if ((end - at) % (kBlockSize * kSizeOf<T>) == 0) endBlock(sums, totals);
      }
    } while (at != end);
  } while (++segment != segments_end);

  ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
    ASSAY_UNROLL for (int r = 0; r < kRows; ++r) {
      if constexpr (!kIsInteger<T>)
        sums[r][v] = (kInBlocks ? totals[r][v] : sums[r][v]) + load<V>(args.bias + v * kBytes);
      // Without this, GCC carries a second copy of each sum through the loop.
      keepInRegister(sums[r][v]);
    }
  }
  return withRowStore<T, kVectors>(args.target, 0, [&](auto& store_row) ASSAY_INLINE_LAMBDA {
    ASSAY_UNROLL for (int r = 0; r < kRows; ++r) store_row(first_row + r, sums[r]);
  });
}

template <GemmForm kForm, class T, int kVectors = kNrVectors>
bool gemmRows(const GemmArgs& args, Upcoming& upcoming) {
  if constexpr (kVectors > 1) {
    if (args.target.columns <= (kVectors - 1) * kLanes<T>)
      return gemmRows<kForm, T, kVectors - 1>(args, upcoming);
  }
  assert(args.target.columns <= kVectors * kLanes<T>);
  assert(args.segment_count >= 1 && args.segment_steps >= 1);
  assert(kForm != GemmForm::Fp32Blocks || args.segment_steps % kBlockSize == 0);
  assert(args.panel != nullptr && args.bias != nullptr && args.target.data != nullptr);
  const int64_t share = args.segment_count * args.segment_steps * kCacheLine;
  const auto next_share = [&] {
    const auto start = reinterpret_cast<uintptr_t>(upcoming.size > 0 ? upcoming.data : args.panel);
    const int64_t size = lesser(share, upcoming.size);
    upcoming = {upcoming.data + size, upcoming.size - size};
    return start;
  };

  bool passes = true;
  int64_t row = 0;
  // These two spend their time on converting, and gain nothing from a larger tile.
  if constexpr (kForm != GemmForm::Bf16Pairs && kForm != GemmForm::Fp16) {
    for (; row + kMr <= args.row_count; row += kMr)
      passes &= gemmMicrokernel<kForm, T, kMr, kVectors>(args, row, next_share());
  }
  for (; row + 2 <= args.row_count; row += 2)
    passes &= gemmMicrokernel<kForm, T, 2, kVectors>(args, row, next_share());
  if (row < args.row_count)
    passes &= gemmMicrokernel<kForm, T, 1, kVectors>(args, row, next_share());
  return passes;
}

template <bool kWithQuads>
GemmKernel findGemm(GemmForm form) {
  switch (form) {
    case GemmForm::Int8Quads:
      if constexpr (kWithQuads) return gemmRows<GemmForm::Int8Quads, int32_t>;
      break;
    case GemmForm::Int16Pairs: return gemmRows<GemmForm::Int16Pairs, int32_t>;
    case GemmForm::Bf16Pairs: return gemmRows<GemmForm::Bf16Pairs, float>;
    case GemmForm::Fp16: return gemmRows<GemmForm::Fp16, float>;
    case GemmForm::Fp32: return gemmRows<GemmForm::Fp32, float>;
    case GemmForm::Fp32Blocks: return gemmRows<GemmForm::Fp32Blocks, float>;
    case GemmForm::Fp64: return gemmRows<GemmForm::Fp64, double>;
  }
  return nullptr;
}

}  // namespace
}  // namespace assay::fast
