// Vector types and what is the same for all instruction sets, in the compilers' vector extension.
//
// The headers of this folder are compiled once for each set, under its flags. Everything in them
// therefore has internal linkage, and they call no inline function of the standard library.
// The including file defines kBytes first, and its primitives before it includes kernel_table.h.
#pragma once

#include "fast/kernels.h"

#define ASSAY_INLINE [[gnu::always_inline]] inline
#define ASSAY_INLINE_LAMBDA __attribute__((always_inline))
/// Lets arrays of vectors live in registers.
#define ASSAY_UNROLL _Pragma("GCC unroll 16")

namespace assay::fast {
namespace {

template <class T, int kSize>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kSize)));
};
template <class T, int kSize = kBytes>
using Vector = typename VectorOf<T, kSize>::Type;

using I8 = Vector<int8_t>;
using I16 = Vector<int16_t>;
using I32 = Vector<int32_t>;
using U32 = Vector<uint32_t>;
using I64 = Vector<int64_t>;
using F32 = Vector<float>;
using F64 = Vector<double>;

constexpr int64_t kCacheLine = 64;

template <class T>
constexpr int64_t kSizeOf = sizeof(T);
template <class T>
constexpr int64_t kLanes = kBytes / kSizeOf<T>;
template <class T>
constexpr bool kIsInteger = static_cast<T>(0.5) == 0;

template <class V>
ASSAY_INLINE V load(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
ASSAY_INLINE void store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

/// Out of line, so that it costs the kernels no registers.
template <class V>
[[gnu::cold, gnu::noinline]] void storeBytes(void* to, V value, int64_t size) {
  __builtin_memcpy(to, &value, size);
}

/// storeFirst, for a set without masked stores.
template <int kUsual, class V>
ASSAY_INLINE void storeThroughMemory(void* to, V value, int64_t size) {
  if (size != kUsual) return storeBytes(to, value, size);
  __builtin_memcpy(to, &value, kUsual);
}

/// Asks for a line of memory in the second-level cache. Any address will do.
ASSAY_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0,
                     2);  // NOLINT(performance-no-int-to-ptr)
}

/// Subtracting zero, unlike adding it, keeps the sign of a zero.
template <class T>
ASSAY_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}

// Integer arithmetic wraps around.
ASSAY_INLINE I32 add(I32 a, I32 b) { return I32(U32(a) + U32(b)); }
ASSAY_INLINE I32 subtract(I32 a, I32 b) { return I32(U32(a) - U32(b)); }
ASSAY_INLINE I32 multiply(I32 a, I32 b) { return I32(U32(a) * U32(b)); }
ASSAY_INLINE I32 shiftLeft(I32 a, I32 bits) { return I32(U32(a) << U32(bits)); }
template <class V>
ASSAY_INLINE V add(V a, V b) {
  return a + b;
}
template <class V>
ASSAY_INLINE V subtract(V a, V b) {
  return a - b;
}
template <class V>
ASSAY_INLINE V multiply(V a, V b) {
  return a * b;
}

ASSAY_INLINE int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

/// Negative where `sum`, the wrapped a + b, overflowed.
ASSAY_INLINE I32 overflowOfSum(I32 a, I32 b, I32 sum) { return (a ^ sum) & (b ^ sum); }

ASSAY_INLINE bool anyNegative(I32 flags) {
  int32_t all = 0;
  for (int lane = 0; lane < kLanes<int32_t>; ++lane) all |= flags[lane];
  return all < 0;
}

/// All ones in the first `count` lanes.
ASSAY_INLINE I32 firstLanes(int64_t count) {
  constexpr int32_t kIndices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<I32>(kIndices) < static_cast<int32_t>(count);
}

/// The lane-wise maximumOf and minimumOf of core/arithmetic.h, but for which NaN they give.
template <bool kIgnoreNan = false, class V>
ASSAY_INLINE V maximum(V a, V b) {
  const V larger = b > a ? b : a;
  return (kIgnoreNan ? a != a : b != b) ? b : larger;
}
template <bool kIgnoreNan = false, class V>
ASSAY_INLINE V minimum(V a, V b) {
  const V smaller = a < b ? a : b;
  return (kIgnoreNan ? b != b : a != a) ? a : smaller;
}

template <class T>
class Clamper {
 public:
  using V = Vector<T>;
  ASSAY_INLINE explicit Clamper(const Bounds& bounds)
      : low_(splat(static_cast<T>(bounds.low))), high_(splat(static_cast<T>(bounds.high))) {
    if constexpr (!kIsInteger<T>) nan_ = splat(static_cast<T>(bounds.nan));
  }

  ASSAY_INLINE V operator()(V value) const {
    const V low = low_;
    const V high = high_;
    const V raised = low > value ? low : value;
    const V clamped = raised < high ? raised : high;
    if constexpr (kIsInteger<T>) return clamped;
    return value != value ? nan_ : clamped;
  }

 private:
  V low_;
  V high_;
  V nan_{};
};

}  // namespace
}  // namespace assay::fast
