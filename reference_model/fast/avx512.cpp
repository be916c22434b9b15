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
ASSAY_INLINE void keepInRegister([[maybe_unused]] V& value) {
#if defined(__AVX512F__)
  asm volatile("" : "+v"(value));
#endif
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

/// SLEEF's AVX functions are those that have been seen to give the plain kernels' bits.
template <class Half, auto kFunction, class Whole>
ASSAY_INLINE Whole byHalves(Whole value) {
  Half halves[2];
  __builtin_memcpy(halves, &value, sizeof value);
  for (Half& half : halves) half = kFunction(half);
  __builtin_memcpy(&value, halves, sizeof value);
  return value;
}

}  // namespace
}  // namespace assay::fast

#define ASSAY_SLEEF_FP32(name) byHalves<Vector<float, 32>, Sleef_cinz_##name##f8_u10avx>
#define ASSAY_SLEEF_FP64(name) byHalves<Vector<double, 32>, Sleef_cinz_##name##d4_u10avx>
#include "fast/simd/kernel_table.h"

constinit const assay::fast::Kernels assay::fast::kAvx512Kernels = kernelTable("avx512");

#endif
