// Kernels that move matrices: conversions and transposition.
#pragma once

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

/// Calls step(from, to), which handles kCount elements, for all of a matrix and no more.
template <int64_t kFromSize, int64_t kToSize, int64_t kCount, class Step>
ASSAY_INLINE void copyWith(Copy copy, Step step) {
  if (copy.from_stride == copy.columns * kFromSize && copy.to_stride == copy.columns * kToSize) {
    copy.columns *= copy.rows;
    copy.rows = 1;
  }
  const int64_t last = copy.columns - kCount;
  for (; copy.rows > 0; --copy.rows, copy.from += copy.from_stride, copy.to += copy.to_stride) {
    if (last >= 0) {
      _Pragma("GCC unroll 2") for (int64_t i = 0; i < last; i += kCount) {
        step(copy.from + i * kFromSize, copy.to + i * kToSize);
      }
      step(copy.from + last * kFromSize, copy.to + last * kToSize);
    } else {
      std::byte from[kCount * kFromSize] = {};
      std::byte to[kCount * kToSize];
      __builtin_memcpy(from, copy.from, copy.columns * kFromSize);
      step(from, to);
      __builtin_memcpy(copy.to, to, copy.columns * kToSize);
    }
  }
}

struct Fp16 {
  uint16_t bits;
};
struct Bf16 {
  uint16_t bits;
};

/// The nearest Bf16, ties to even, in the high half of each lane. Not for NaNs with a payload.
ASSAY_INLINE I32 roundToBf16(F32 value) {
  const auto bits = U32(value);
  return I32((bits + 0x7fff + ((bits >> 16) & 1)) & 0xffff0000);
}

ASSAY_INLINE F32 throughFp16(F32 value) {
  std::byte narrow[kBytes / 2];
  narrowToFp16(narrow, value);
  return widenFp16(narrow);
}

/// As many elements as there are Int32 lanes, as 32-bit values or wider ones.
ASSAY_INLINE I32 loadAs(int8_t, const std::byte* from) { return widenInt8(from); }
ASSAY_INLINE I32 loadAs(int16_t, const std::byte* from) { return widenInt16(from); }
ASSAY_INLINE I32 loadAs(int32_t, const std::byte* from) { return load<I32>(from); }
ASSAY_INLINE F32 loadAs(Fp16, const std::byte* from) { return widenFp16(from); }
ASSAY_INLINE F32 loadAs(Bf16, const std::byte* from) { return F32(U32(widenInt16(from)) << 16); }
ASSAY_INLINE F32 loadAs(float, const std::byte* from) { return load<F32>(from); }
ASSAY_INLINE F64 loadAs(double, const std::byte* from) { return load<F64>(from); }

ASSAY_INLINE void storeAs(int8_t, std::byte* to, I32 value) { narrowToInt8(to, value); }
ASSAY_INLINE void storeAs(int16_t, std::byte* to, I32 value) { narrowToInt16(to, value); }
ASSAY_INLINE void storeAs(int32_t, std::byte* to, I32 value) { store(to, value); }
ASSAY_INLINE void storeAs(Fp16, std::byte* to, F32 value) { narrowToFp16(to, value); }
ASSAY_INLINE void storeAs(Bf16, std::byte* to, F32 value) {
  narrowToInt16(to, roundToBf16(value) >> 16);
}
ASSAY_INLINE void storeAs(float, std::byte* to, F32 value) { store(to, value); }
template <class V>
ASSAY_INLINE void storeAs(double, std::byte* to, V value) {
  const auto wide = __builtin_convertvector(value, Vector<double, 2 * kBytes>);
  __builtin_memcpy(to, &wide, sizeof wide);
}

template <class From, class To>
void convert(const Copy& copy, int32_t offset) {
  copyWith<kSizeOf<From>, kSizeOf<To>, kLanes<int32_t>>(copy, [=](auto* from, auto* to) {
    auto value = loadAs(From{}, from);
    if constexpr (sizeof(From) == 1) value -= offset;
    storeAs(To{}, to, value);
  });
}

void convertInt32ToInt8(const Copy& copy, int32_t offset) {
  const bool is_dense = copy.to_stride == copy.columns && copy.from_stride == 4 * copy.columns;
  if ((is_dense ? copy.rows : 1) * copy.columns < kBytes)
    return convert<int32_t, int8_t>(copy, offset);
  copyWith<4, 1, kBytes>(copy, [](auto* from, auto* to) {
    const auto part = [from](int i) { return load<I32>(from + i * kBytes); };
    store(to, narrowFour(part(0), part(1), part(2), part(3)));
  });
}

void offsetInt8(const Copy& copy, int32_t offset) {
  copyWith<1, 1, kBytes>(copy, [=](auto* from, auto* to) {
    store(to, load<Vector<uint8_t>>(from) - static_cast<uint8_t>(offset));
  });
}

void convertInt8ToInt16(const Copy& copy, int32_t offset) {
  copyWith<1, 2, kLanes<int16_t>>(copy, [=](auto* from, auto* to) {
    store(to, widenInt8ToInt16(from) - static_cast<int16_t>(offset));
  });
}

template <class From, class To>
void convertWide(const Copy& copy, int32_t /*offset*/) {
  copyWith<8, 8, kLanes<double>>(copy, [](auto* from, auto* to) {
    store(to, __builtin_convertvector(load<Vector<From>>(from), Vector<To>));
  });
}

constexpr int pairOf(DType from, DType to) {
  return static_cast<int>(from) * 256 + static_cast<int>(to);
}

ConvertKernel findConvert(DType from, DType to) {
  using enum DType;
  switch (pairOf(from, to)) {
    case pairOf(Int8, Int8): return offsetInt8;
    case pairOf(Int8, Int16): return convertInt8ToInt16;
    case pairOf(Int8, Int32): return convert<int8_t, int32_t>;
    case pairOf(Int8, Fp64): return convert<int8_t, double>;
    case pairOf(Fp16, Fp16):
    case pairOf(Bf16, Bf16):
    case pairOf(Int16, Int16): return convert<int16_t, int16_t>;
    case pairOf(Int16, Int32): return convert<int16_t, int32_t>;
    case pairOf(Int16, Fp64): return convert<int16_t, double>;
    case pairOf(Int32, Int8): return convertInt32ToInt8;
    case pairOf(Int32, Int16): return convert<int32_t, int16_t>;
    case pairOf(Int32, Int32):
    case pairOf(Fp32, Fp32): return convert<int32_t, int32_t>;
    case pairOf(Int48, Fp64): return convertWide<int64_t, double>;
    case pairOf(Fp16, Fp32): return convert<fast::Fp16, float>;
    case pairOf(Fp16, Fp64): return convert<fast::Fp16, double>;
    case pairOf(Bf16, Fp32): return convert<fast::Bf16, float>;
    case pairOf(Bf16, Fp64): return convert<fast::Bf16, double>;
    case pairOf(Fp32, Fp16): return convert<float, fast::Fp16>;
    case pairOf(Fp32, Bf16): return convert<float, fast::Bf16>;
    case pairOf(Fp32, Fp64): return convert<float, double>;
    case pairOf(Fp64, Int48): return convertWide<double, int64_t>;
    case pairOf(Fp64, Fp64): return convertWide<int64_t, int64_t>;
    default: return nullptr;
  }
}

/// Transposes a block of one vector's worth of rows by 16 bytes of columns. Each 16 bytes of a
/// vector hold a square of their own, which repeated interleaving transposes.
template <int kSize>
ASSAY_INLINE void transposeBlock(const std::byte* from, int64_t from_stride, std::byte* to,
                                 int64_t to_stride) {
  constexpr int kSide = 16 / kSize;
  I8 rows[kSide];
  ASSAY_UNROLL for (int i = 0; i < kSide; ++i) {
    rows[i] = loadPieces(from + i * from_stride, kSide * from_stride);
  }
  ASSAY_UNROLL for (int round = 0; round < __builtin_ctz(kSide); ++round) {
    I8 mixed[kSide];
    ASSAY_UNROLL for (int i = 0; i < kSide / 2; ++i) {
      interleave<kSize>(rows[i], rows[i + kSide / 2], mixed[2 * i], mixed[2 * i + 1]);
    }
    ASSAY_UNROLL for (int i = 0; i < kSide; ++i) rows[i] = mixed[i];
  }
  ASSAY_UNROLL for (int i = 0; i < kSide; ++i) store(to + i * to_stride, rows[i]);
}

template <int kSize>
void transposeElements(const Copy& copy) {
  const auto [from, from_stride, to, to_stride, rows, columns] = copy;
  const auto run = [](const std::byte* source, int64_t source_step, std::byte* target,
                      int64_t target_step, int64_t count) {
    ASSAY_UNROLL for (int64_t i = 0; i < count; ++i) {
      __builtin_memcpy(target + i * target_step, source + i * source_step, kSize);
    }
  };
  if (rows < columns) {
    for (int64_t row = 0; row < rows; ++row) {
      run(from + row * from_stride, kSize, to + row * kSize, to_stride, columns);
    }
  } else {
    for (int64_t column = 0; column < columns; ++column) {
      run(from + column * kSize, from_stride, to + column * to_stride, kSize, rows);
    }
  }
}

template <int kSize>
void transpose(const Copy& copy) {
  const auto [from, from_stride, to, to_stride, rows, columns] = copy;
  constexpr int64_t kRows = kBytes / kSize;
  constexpr int64_t kColumns = 16 / kSize;
  if (rows < kRows || columns < kColumns) return transposeElements<kSize>(copy);
  // The last block of each direction overlaps its neighbour.
  for (int64_t next_row = 0; next_row < rows; next_row += kRows) {
    // The processor does not foresee so many short streams, so the next rows are asked for in turn.
    auto upcoming = reinterpret_cast<uintptr_t>(from) + (next_row + kRows) * from_stride;
    const int64_t row = next_row + kRows > rows ? rows - kRows : next_row;
    for (int64_t next = 0; next < columns; next += kColumns) {
      const int64_t column = next + kColumns > columns ? columns - kColumns : next;
      ASSAY_UNROLL for (int64_t i = 0; i < kRows * 16; i += kCacheLine) {
        prefetch(upcoming);
        upcoming += kCacheLine;
      }
      transposeBlock<kSize>(from + row * from_stride + column * kSize, from_stride,
                            to + column * to_stride + row * kSize, to_stride);
    }
  }
}

TransposeKernel findTranspose(size_t element_size) {
  switch (element_size) {
    case 1: return transpose<1>;
    case 2: return transpose<2>;
    case 4: return transpose<4>;
    default: return transpose<8>;
  }
}

}  // namespace
}  // namespace assay::fast
