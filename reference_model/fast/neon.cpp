// The primitives of NEON with the dot product extension. avx2.cpp says what each one does.
#if defined(__aarch64__)

#include <arm_neon.h>

namespace {
constexpr int kBytes = 16;
}

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

constexpr int kMr = 6;
constexpr int kNrVectors = 4;
constexpr bool kHasQuads = true;
constexpr int kQuadOffset = 0;

template <class V>
ASSAY_INLINE void keepInRegister(V& /*value*/) {}

ASSAY_INLINE I32 widenInt8(const void* from) {
  return I32(vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(load<uint32_t>(from))))));
}
ASSAY_INLINE I32 widenInt16(const void* from) { return I32(vmovl_s16(load<int16x4_t>(from))); }
ASSAY_INLINE I16 widenInt8ToInt16(const void* from) { return I16(vmovl_s8(load<int8x8_t>(from))); }
ASSAY_INLINE F32 widenFp16(const void* from) { return F32(vcvt_f32_f16(load<float16x4_t>(from))); }
ASSAY_INLINE void narrowToInt8(void* to, I32 value) {
  const int16x4_t halves = vmovn_s32(int32x4_t(value));
  store(to, vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0));
}
ASSAY_INLINE I8 narrowFour(I32 a, I32 b, I32 c, I32 d) {
  const auto halves = [](I32 low, I32 high) {
    return vqmovn_high_s32(vqmovn_s32(int32x4_t(low)), int32x4_t(high));
  };
  return I8(vqmovn_high_s16(vqmovn_s16(halves(a, b)), halves(c, d)));
}
ASSAY_INLINE void narrowToInt16(void* to, I32 value) { store(to, vmovn_s32(int32x4_t(value))); }
ASSAY_INLINE void narrowToFp16(void* to, F32 value) { store(to, vcvt_f16_f32(float32x4_t(value))); }

template <int kUsual, class V>
ASSAY_INLINE void storeFirst(void* to, V value, int64_t size) {
  storeThroughMemory<kUsual>(to, value, size);
}

template <class V>
V lookUpInt8(const int32_t* table, V indices) = delete;

ASSAY_INLINE I8 loadPieces(const std::byte* from, int64_t /*stride*/) { return load<I8>(from); }

template <int kSize>
ASSAY_INLINE void interleave(I8 a, I8 b, I8& low, I8& high) {
  low = kSize == 1   ? I8(vzip1q_s8(int8x16_t(a), int8x16_t(b)))
        : kSize == 2 ? I8(vzip1q_s16(int16x8_t(a), int16x8_t(b)))
        : kSize == 4 ? I8(vzip1q_s32(int32x4_t(a), int32x4_t(b)))
                     : I8(vzip1q_s64(int64x2_t(a), int64x2_t(b)));
  high = kSize == 1   ? I8(vzip2q_s8(int8x16_t(a), int8x16_t(b)))
         : kSize == 2 ? I8(vzip2q_s16(int16x8_t(a), int16x8_t(b)))
         : kSize == 4 ? I8(vzip2q_s32(int32x4_t(a), int32x4_t(b)))
                      : I8(vzip2q_s64(int64x2_t(a), int64x2_t(b)));
}

ASSAY_INLINE I32 addPairProducts(I32 sum, I32 a, I32 b) {
  const auto x = int16x8_t(a);
  const auto y = int16x8_t(b);
  const int32x4_t low = vmull_s16(vget_low_s16(x), vget_low_s16(y));
  return add(sum, I32(vpaddq_s32(low, vmull_high_s16(x, y))));
}
ASSAY_INLINE I32 addQuadProducts(I32 sum, I32 a, I32 b) {
  return I32(vdotq_s32(int32x4_t(sum), int8x16_t(a), int8x16_t(b)));
}
template <int kCount>
ASSAY_INLINE I32 loadQuads(const std::byte* const (&sources)[4], int64_t at) {
  U32 words{};
  ASSAY_UNROLL for (int i = 0; i < kCount; ++i) words[i] = load<uint32_t>(sources[i] + at);
  const uint8x16_t transposed{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return I32(vqtbl1q_u8(uint8x16_t(words), transposed));
}

/// vqdmulh doubles the product, and saturates only if both factors are negative.
ASSAY_INLINE I32 multiplyHigh(I32 a, I32 b) {
  return I32(vqdmulhq_s32(int32x4_t(a), int32x4_t(b))) >> 1;
}

ASSAY_INLINE F32 squareRoot(F32 value) { return F32(vsqrtq_f32(float32x4_t(value))); }
ASSAY_INLINE F64 squareRoot(F64 value) { return F64(vsqrtq_f64(float64x2_t(value))); }
ASSAY_INLINE F32 roundDown(F32 value) { return F32(vrndmq_f32(float32x4_t(value))); }
ASSAY_INLINE F64 roundDown(F64 value) { return F64(vrndmq_f64(float64x2_t(value))); }
ASSAY_INLINE F64 roundToNearest(F64 value) { return F64(vrndnq_f64(float64x2_t(value))); }

}  // namespace
}  // namespace assay::fast

#define ASSAY_SLEEF_FP32(name) Sleef_cinz_##name##f4_u10advsimdnofma
#define ASSAY_SLEEF_FP64(name) Sleef_cinz_##name##d2_u10advsimdnofma
#include "fast/simd/kernel_table.h"

constinit const assay::fast::Kernels assay::fast::kNeonKernels = kernelTable("neon");

#endif
