// Stands in for the compiler's header of this name, so that fast/avx512.cpp runs on a processor
// with only AVX2: SIMDe supplies the intrinsics.
#pragma once
#pragma GCC system_header

#include_next <immintrin.h>
#if !defined(SIMDE_ENABLE_NATIVE_ALIASES)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

// What SIMDe 0.7 lacks.
template <class Result, class Wide, class Narrow, class Source>
Result convertedLanes(Source source) {
  return Result(__builtin_convertvector(Narrow(source), Wide));
}
typedef signed char Bytes16 __attribute__((vector_size(16)));
#undef _mm512_cvtepi8_epi32
#define _mm512_cvtepi8_epi32(a) convertedLanes<__m512i, __v16si, Bytes16>(a)
#undef _mm512_cvtepi16_epi32
#define _mm512_cvtepi16_epi32(a) convertedLanes<__m512i, __v16si, __v16hi>(a)
#undef _mm512_cvtepi32_epi8
#define _mm512_cvtepi32_epi8(a) convertedLanes<__m128i, Bytes16, __v16si>(a)
#undef _mm512_cvtepi32_epi16
#define _mm512_cvtepi32_epi16(a) convertedLanes<__m256i, __v16hi, __v16si>(a)
#undef _mm512_cvtph_ps
#define _mm512_cvtph_ps(a) \
  inHalves<__m128i, __m512>(a, [](__m128i h) { return _mm256_cvtph_ps(h); })
#undef _mm512_maskz_cvtps_ph
#define _mm512_maskz_cvtps_ph(all, a, mode) \
  inHalves<__m256, __m256i>(a, [](__m256 h) { return _mm256_cvtps_ph(h, mode); })
#undef _mm512_floor_ps
#define _mm512_floor_ps(a) inHalves<__m256, __m512>(a, [](__m256 h) { return _mm256_floor_ps(h); })
#undef _mm512_floor_pd
#define _mm512_floor_pd(a) \
  inHalves<__m256d, __m512d>(a, [](__m256d h) { return _mm256_floor_pd(h); })
#undef _mm512_shuffle_epi32
#define _mm512_shuffle_epi32(a, order) \
  inHalves<__m256i, __m512i>(a, [](__m256i h) { return _mm256_shuffle_epi32(h, order); })
#undef _mm512_mask_shuffle_epi32
#define _mm512_mask_shuffle_epi32(rest, mask, a, order) \
  _mm512_mask_mov_epi32(rest, mask, _mm512_shuffle_epi32(a, order))

template <class Half, class Result, class Whole, class Function>
Result inHalves(Whole whole, Function function) {
  Half halves[2];
  __builtin_memcpy(halves, &whole, sizeof whole);
  const decltype(function(halves[0])) results[] = {function(halves[0]), function(halves[1])};
  Result result;
  __builtin_memcpy(&result, results, sizeof result);
  return result;
}
#endif
