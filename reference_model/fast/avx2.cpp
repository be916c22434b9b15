// The primitives of AVX2 with F16C. Their comments here hold for the other sets too.
#if defined(__x86_64__)

#include <immintrin.h>

namespace {
constexpr int kBytes = 32;
}

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

constexpr int kMr = 6;
constexpr int kNrVectors = 2;
// vpmaddubsw saturates, so there is no exact product of bytes.
constexpr bool kHasQuads = false;
constexpr int kQuadOffset = 0;

/// Stops the compiler from reordering a tile's arithmetic in ways that need more registers.
template <class V>
ASSAY_INLINE void keepInRegister(V& value) {
  asm volatile("" : "+x"(value));
}

/// Each of these loads or stores as many elements as the vector has lanes. Narrowed integers fit.
ASSAY_INLINE I32 widenInt8(const void* from) {
  return I32(_mm256_cvtepi8_epi32(_mm_loadl_epi64(static_cast<const __m128i*>(from))));
}
ASSAY_INLINE I32 widenInt16(const void* from) {
  return I32(_mm256_cvtepi16_epi32(load<__m128i>(from)));
}
ASSAY_INLINE I16 widenInt8ToInt16(const void* from) {
  return I16(_mm256_cvtepi8_epi16(load<__m128i>(from)));
}
ASSAY_INLINE F32 widenFp16(const void* from) { return _mm256_cvtph_ps(load<__m128i>(from)); }
ASSAY_INLINE __m128i packed(I32 value) {
  return _mm_packs_epi32(_mm256_castsi256_si128(__m256i(value)),
                         _mm256_extracti128_si256(__m256i(value), 1));
}
ASSAY_INLINE void narrowToInt8(void* to, I32 value) {
  _mm_storel_epi64(static_cast<__m128i*>(to), _mm_packs_epi16(packed(value), packed(value)));
}
/// Unlike the others, this one saturates.
ASSAY_INLINE I8 narrowFour(I32 a, I32 b, I32 c, I32 d) {
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(__m256i(a), __m256i(b)),
                                           _mm256_packs_epi32(__m256i(c), __m256i(d)));
  return I8(_mm256_permutevar8x32_epi32(bytes, __m256i(I32{0, 4, 1, 5, 2, 6, 3, 7})));
}
ASSAY_INLINE void narrowToInt16(void* to, I32 value) { store(to, packed(value)); }
ASSAY_INLINE void narrowToFp16(void* to, F32 value) {
  store(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

/// Stores the first `size` bytes, which are mostly kUsual.
template <int kUsual, class V>
ASSAY_INLINE void storeFirst(void* to, V value, int64_t size) {
  storeThroughMemory<kUsual>(to, value, size);
}

/// For each lane, the byte of a table of 256 that its low byte selects.
template <class V>
V lookUpInt8(const int32_t* table, V indices) = delete;

/// A vector of pieces of 16 bytes that lie `stride` bytes apart.
ASSAY_INLINE I8 loadPieces(const std::byte* from, int64_t stride) {
  return I8(_mm256_set_m128i(load<__m128i>(from + stride), load<__m128i>(from)));
}

/// Alternates elements of kSize bytes from `a` and `b`, within each 16 bytes.
template <int kSize>
ASSAY_INLINE void interleave(I8 a, I8 b, I8& low, I8& high) {
  const auto x = __m256i(a);
  const auto y = __m256i(b);
  low = I8(kSize == 1   ? _mm256_unpacklo_epi8(x, y)
           : kSize == 2 ? _mm256_unpacklo_epi16(x, y)
           : kSize == 4 ? _mm256_unpacklo_epi32(x, y)
                        : _mm256_unpacklo_epi64(x, y));
  high = I8(kSize == 1   ? _mm256_unpackhi_epi8(x, y)
            : kSize == 2 ? _mm256_unpackhi_epi16(x, y)
            : kSize == 4 ? _mm256_unpackhi_epi32(x, y)
                         : _mm256_unpackhi_epi64(x, y));
}

/// Adds to each lane the products of its two 16-bit halves in `a` and `b`.
ASSAY_INLINE I32 addPairProducts(I32 sum, I32 a, I32 b) {
  return add(sum, I32(_mm256_madd_epi16(__m256i(a), __m256i(b))));
}
/// Likewise for four bytes.
template <class V>
V addQuadProducts(V sum, V a, V b) = delete;
/// Lanes that take their four bytes from four places. Those past kCount are any value.
template <int kCount>
I32 loadQuads(const std::byte* const (&sources)[4], int64_t at) = delete;

/// The high half of each signed 64-bit product. `b` is never negative.
ASSAY_INLINE I32 multiplyHigh(I32 a, I32 b) {
  const auto odd = [](auto lanes) { return _mm256_shuffle_epi32(__m256i(lanes), 0xf5); };
  const __m256i even_products = _mm256_mul_epi32(__m256i(a), __m256i(b));
  return I32(_mm256_blend_epi32(odd(even_products), _mm256_mul_epi32(odd(a), odd(b)), 0xaa));
}

ASSAY_INLINE F32 squareRoot(F32 value) { return _mm256_sqrt_ps(value); }
ASSAY_INLINE F64 squareRoot(F64 value) { return _mm256_sqrt_pd(value); }
ASSAY_INLINE F32 roundDown(F32 value) { return _mm256_floor_ps(value); }
ASSAY_INLINE F64 roundDown(F64 value) { return _mm256_floor_pd(value); }
ASSAY_INLINE F64 roundToNearest(F64 value) {
  return _mm256_round_pd(value, _MM_FROUND_TO_NEAREST_INT);
}

}  // namespace
}  // namespace assay::fast

#define ASSAY_SLEEF_FP32(name) Sleef_cinz_##name##f8_u10avx
#define ASSAY_SLEEF_FP64(name) Sleef_cinz_##name##d4_u10avx
#include "fast/simd/kernel_table.h"

constinit const assay::fast::Kernels assay::fast::kAvx2Kernels = kernelTable("avx2");

#endif
