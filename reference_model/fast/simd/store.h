// How a kernel puts a row of vectors into a Target, straight from its registers.
#pragma once

#include "fast/simd/scale.h"

namespace assay::fast {
namespace {

/// Each of the three stores takes the columns from `column` on, of which the last vector may hold
/// fewer than its lanes.
template <class T, int kVectors>
class WholeStore {
 public:
  ASSAY_INLINE WholeStore(const Target& target, int64_t column)
      : data_(target.data + column * kSizeOf<T>), stride_(target.stride) {}

  ASSAY_INLINE void operator()(int64_t row, const Vector<T> (&lanes)[kVectors]) const {
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v)
        store(data_ + row * stride_ + v * kBytes, lanes[v]);
  }

 private:
  std::byte* data_;
  int64_t stride_;
};

template <class T, int kVectors>
class ClampingStore {
 public:
  ASSAY_INLINE ClampingStore(const Target& target, int64_t column)
      : clamp_(target.constants->bounds),
        data_(target.data + column * kSizeOf<T>),
        stride_(target.stride),
        last_bytes_(lesser((target.columns - column) * kSizeOf<T> - kLast * kBytes, kBytes)) {}

  ASSAY_INLINE void operator()(int64_t row, const Vector<T> (&lanes)[kVectors]) const {
    std::byte* const to = data_ + row * stride_;
    ASSAY_UNROLL for (int v = 0; v < kLast; ++v) store(to + v * kBytes, clamp_(lanes[v]));
    storeFirst<kBytes>(to + kLast * kBytes, clamp_(lanes[kLast]), last_bytes_);
  }

 private:
  static constexpr int kLast = kVectors - 1;

  Clamper<T> clamp_;
  std::byte* data_;
  int64_t stride_;
  int64_t last_bytes_;
};

template <bool kIsSimple, int kVectors>
class RequantisingStore {
 public:
  ASSAY_INLINE RequantisingStore(const Target& target, int64_t column)
      : clamp_(target.constants->bounds),
        data_(target.data + column),
        stride_(target.stride),
        columns_(lesser(target.columns - column, kColumns)) {
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
      scalers_[v] = {*target.constants, target.first_column + column + v * kLanes<int32_t>};
    }
  }

  ASSAY_INLINE void operator()(int64_t row, const I32 (&lanes)[kVectors]) {
    I32 scaled[4];
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
      scaled[v] = scalers_[v](lanes[v], v == kVectors - 1 ? lost_in_last_ : lost_);
    }
    ASSAY_UNROLL for (int v = kVectors; v < 4; ++v) scaled[v] = scaled[v % kVectors];
    const I8 bytes = clamp_(narrowFour(scaled[0], scaled[1], scaled[2], scaled[3]));
    storeFirst<kColumns>(data_ + row * stride_, bytes, columns_);
  }

  ASSAY_INLINE bool passes() const {
    const I32 in_use = firstLanes(columns_ - kColumns + kLanes<int32_t>);
    return kIsSimple || !anyNegative((lost_ | (lost_in_last_ & in_use)) != 0);
  }

 private:
  static constexpr int64_t kColumns = kVectors * kLanes<int32_t>;

  Scaler<kIsSimple> scalers_[kVectors];
  Clamper<int8_t> clamp_;
  I32 lost_{};
  I32 lost_in_last_{};
  std::byte* data_;
  int64_t stride_;
  int64_t columns_;
};

/// Calls `write` with the store that the target asks for.
template <class T, int kVectors, class Write>
ASSAY_INLINE bool withRowStore(const Target& target, int64_t column, Write write) {
  if (target.constants == nullptr) {
    WholeStore<T, kVectors> store_row(target, column);
    write(store_row);
  } else if constexpr (!kIsInteger<T>) {
    ClampingStore<T, kVectors> store_row(target, column);
    write(store_row);
  } else if (target.constants->is_simple) {
    RequantisingStore<true, kVectors> store_row(target, column);
    write(store_row);
  } else {
    RequantisingStore<false, kVectors> store_row(target, column);
    write(store_row);
    return store_row.passes();
  }
  return true;
}

/// Fills a target's rows, four vectors of columns at a time, by calling produce(lanes, row,
/// column).
template <class T, int kVectors = 4, class Produce>
ASSAY_INLINE bool fillTarget(const Target& target, int64_t rows, Produce produce,
                             int64_t column = 0) {
  bool passes = true;
  for (; target.columns - column > (kVectors - 1) * kLanes<T>; column += kVectors * kLanes<T>) {
    passes &= withRowStore<T, kVectors>(target, column, [&](auto& store_row) ASSAY_INLINE_LAMBDA {
      for (int64_t row = 0; row < rows; ++row) {
        Vector<T> lanes[kVectors];
        produce(lanes, row, column);
        store_row(row, lanes);
      }
    });
  }
  if constexpr (kVectors > 1) passes &= fillTarget<T, kVectors - 1>(target, rows, produce, column);
  return passes;
}

template <class T>
bool storeTile(const std::byte* from, int64_t stride, int64_t rows, const Target& target) {
  const auto read = [=]<int kVectors>(Vector<T>(&lanes)[kVectors], int64_t row,
                                      int64_t column) ASSAY_INLINE_LAMBDA {
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
      lanes[v] = load<Vector<T>>(from + row * stride + column * kSizeOf<T> + v * kBytes);
    }
  };
  return fillTarget<T>(target, rows, read);
}

StoreKernel findStore(DType lane) {
  if (lane == DType::Int32) return storeTile<int32_t>;
  return lane == DType::Fp32 ? storeTile<float> : storeTile<double>;
}

}  // namespace
}  // namespace assay::fast
