// The primitives of AVX-512 F, BW, DQ, VL and VNNI. avx2.cpp says what each one does.
#if defined(__x86_64__)

// GCC 12 warns of the undefined vectors that its own intrinsics start from.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>

namespace {
constexpr int kBytes = 64;
}

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

constexpr int kMr = 6;
constexpr int kNrVectors = 4;
constexpr bool kHasQuads = true;
// vpdpbusd takes unsigned bytes on one side.
constexpr int kQuadOffset = 128;

template <class V>
ASSAY_INLINE void keepInRegister(V& value) {
  asm volatile("" : "+v"(value));
}

ASSAY_INLINE I32 widenInt8(const void* from) {
  return I32(_mm512_cvtepi8_epi32(load<__m128i>(from)));
}
ASSAY_INLINE I32 widenInt16(const void* from) {
  return I32(_mm512_cvtepi16_epi32(load<__m256i>(from)));
}
ASSAY_INLINE I16 widenInt8ToInt16(const void* from) {
  return I16(_mm512_cvtepi8_epi16(load<__m256i>(from)));
}
ASSAY_INLINE F32 widenFp16(const void* from) { return _mm512_cvtph_ps(load<__m256i>(from)); }
ASSAY_INLINE void narrowToInt8(void* to, I32 value) {
  store(to, _mm512_cvtepi32_epi8(__m512i(value)));
}
ASSAY_INLINE I8 narrowFour(I32 a, I32 b, I32 c, I32 d) {
  const __m512i bytes = _mm512_packs_epi16(_mm512_packs_epi32(__m512i(a), __m512i(b)),
                                           _mm512_packs_epi32(__m512i(c), __m512i(d)));
  const I32 order{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return I8(_mm512_permutexvar_epi32(__m512i(order), bytes));
}
ASSAY_INLINE void narrowToInt16(void* to, I32 value) {
  store(to, _mm512_cvtepi32_epi16(__m512i(value)));
}
ASSAY_INLINE void narrowToFp16(void* to, F32 value) {
  store(to, _mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT));
}

template <int kUsual, class V>
ASSAY_INLINE void storeFirst(void* to, V value, int64_t size) {
  _mm512_mask_storeu_epi8(to, ~uint64_t{0} >> (kBytes - size), __m512i(value));
}

ASSAY_INLINE I32 lookUpInt8(const int32_t* table, I32 indices) {
  const auto among = [&](const int32_t* half) {
    return I32(_mm512_permutex2var_epi32(load<__m512i>(half), __m512i(indices >> 2),
                                         load<__m512i>(half + 16)));
  };
  const I32 words = (indices & 128) != 0 ? among(table + 32) : among(table);
  return shiftLeft(words, (~indices & 3) << 3) >> 24;
}

ASSAY_INLINE I8 loadPieces(const std::byte* from, int64_t stride) {
  __m512i pieces = _mm512_broadcast_i32x4(load<__m128i>(from));
  pieces = _mm512_mask_broadcast_i32x4(pieces, 0x00f0, load<__m128i>(from + stride));
  pieces = _mm512_mask_broadcast_i32x4(pieces, 0x0f00, load<__m128i>(from + 2 * stride));
  return I8(_mm512_mask_broadcast_i32x4(pieces, 0xf000, load<__m128i>(from + 3 * stride)));
}

template <int kSize>
ASSAY_INLINE void interleave(I8 a, I8 b, I8& low, I8& high) {
  const auto x = __m512i(a);
  const auto y = __m512i(b);
  low = I8(kSize == 1   ? _mm512_unpacklo_epi8(x, y)
           : kSize == 2 ? _mm512_unpacklo_epi16(x, y)
           : kSize == 4 ? _mm512_unpacklo_epi32(x, y)
                        : _mm512_unpacklo_epi64(x, y));
  high = I8(kSize == 1   ? _mm512_unpackhi_epi8(x, y)
            : kSize == 2 ? _mm512_unpackhi_epi16(x, y)
            : kSize == 4 ? _mm512_unpackhi_epi32(x, y)
                         : _mm512_unpackhi_epi64(x, y));
}

ASSAY_INLINE I32 addPairProducts(I32 sum, I32 a, I32 b) {
  return I32(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
}
ASSAY_INLINE I32 addQuadProducts(I32 sum, I32 a, I32 b) {
  return I32(_mm512_dpbusd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
}
template <int kCount>
ASSAY_INLINE I32 loadQuads(const std::byte* const (&sources)[4], int64_t at) {
  const auto own_byte =
      __m512i(I32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x01010101);
  const auto piece = [&](int i) { return _mm512_broadcast_i32x4(load<__m128i>(sources[i] + at)); };
  __m512i quads = _mm512_shuffle_epi8(piece(0), own_byte);
  ASSAY_UNROLL for (int i = 1; i < kCount; ++i) {
    quads = _mm512_mask_shuffle_epi8(quads, uint64_t{0x1111111111111111} << i, piece(i), own_byte);
  }
  return I32(quads);
}

ASSAY_INLINE I32 multiplyHigh(I32 a, I32 b) {
  const auto odd = [](I32 lanes) { return _mm512_shuffle_epi32(__m512i(lanes), _MM_PERM_DDBB); };
  const __m512i even_products = _mm512_mul_epi32(__m512i(a), __m512i(b));
  const __m512i odd_products = _mm512_mul_epi32(odd(a), odd(b));
  return I32(_mm512_mask_shuffle_epi32(odd_products, 0x5555, even_products, _MM_PERM_DDBB));
}

ASSAY_INLINE F32 squareRoot(F32 value) { return _mm512_sqrt_ps(value); }
ASSAY_INLINE F64 squareRoot(F64 value) { return _mm512_sqrt_pd(value); }
ASSAY_INLINE F32 roundDown(F32 value) { return _mm512_floor_ps(value); }
ASSAY_INLINE F64 roundDown(F64 value) { return _mm512_floor_pd(value); }
ASSAY_INLINE F64 roundToNearest(F64 value) {
  return _mm512_roundscale_pd(value, _MM_FROUND_TO_NEAREST_INT);
}

}  // namespace
}  // namespace assay::fast

#define ASSAY_SLEEF_FP32(name) Sleef_cinz_##name##f16_u10avx512fnofma
#define ASSAY_SLEEF_FP64(name) Sleef_cinz_##name##d8_u10avx512fnofma
#include "fast/simd/kernel_table.h"

constinit const assay::fast::Kernels assay::fast::kAvx512Kernels = kernelTable("avx512");

#endif
