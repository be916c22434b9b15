// Folds over windows: depthwise convolution, pooling and reductions.
#pragma once

#include "fast/simd/copy.h"

namespace assay::fast {
namespace {

/// Folds kPixels pixels by kVectors vectors of channels, and returns the flags of overflow.
template <Fold kFold, class Input, class T, int kPixels, int kVectors>
ASSAY_INLINE I32 foldBlock(const Taps& taps, int64_t pixel, int64_t channel) {
  using V = Vector<T>;
  constexpr bool kWeighted = kFold == Fold::WeightedSum;
  constexpr bool kIgnoreNan = kFold == Fold::MaxIgnoringNan || kFold == Fold::MinIgnoringNan;
  V results[kPixels][kVectors];
  const V initial = kWeighted ? V{} : splat(static_cast<T>(taps.initial));
  ASSAY_UNROLL for (int p = 0; p < kPixels; ++p) {
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) results[p][v] = initial;
  }

  I32 overflow{};
  const std::byte* origin = taps.input + pixel * taps.pixel_step + channel * kSizeOf<Input>;
  for (int64_t row = 0; row < taps.rows; ++row) {
    int64_t input_at = row * taps.row_step;
    int64_t weight_at = row * taps.weight_row_step + channel * kSizeOf<T>;
    for (int64_t column = taps.columns; column > 0; --column) {
      ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
        V weight{};
        if constexpr (kWeighted) weight = load<V>(taps.weights + weight_at + v * kBytes);
        ASSAY_UNROLL for (int p = 0; p < kPixels; ++p) {
          const std::byte* tap = origin + input_at + p * taps.pixel_step;
          const V value = loadAs(Input{}, tap + v * kLanes<T> * kSizeOf<Input>);
          V& result = results[p][v];
          if constexpr (kWeighted && kIsInteger<T>) {
            result = addPairProducts(result, value - taps.zero_point, weight);
          } else if constexpr (kWeighted) {
            result += value * weight;
          } else if constexpr (kFold == Fold::Bilinear) {
            const auto factor = [&](int64_t i) {
              return splat(static_cast<T>(load<double>(taps.weights + 8 * i)));
            };
            result = add(result, multiply(multiply(value, factor(row)),
                                          factor(taps.rows + taps.columns - column)));
          } else if constexpr (kFold == Fold::Sum) {
            result = add(result, value);
          } else if constexpr (kFold == Fold::CheckedSum) {
            overflow |= overflowOfSum(result, value, add(result, value));
            result = add(result, value);
          } else if constexpr (kFold == Fold::Product) {
            result *= value;
          } else if constexpr (kFold == Fold::Max || kFold == Fold::MaxIgnoringNan) {
            result = maximum<kIgnoreNan>(result, value);
          } else {
            result = minimum<kIgnoreNan>(result, value);
          }
        }
      }
      input_at += taps.column_step;
      weight_at += taps.weight_column_step;
    }
  }

  ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
    const int64_t at = channel * kSizeOf<T> + v * kBytes;
    ASSAY_UNROLL for (int p = 0; p < kPixels; ++p) {
      if constexpr (kWeighted) results[p][v] = add(results[p][v], load<V>(taps.bias + at));
      store(taps.results + (pixel + p) * taps.results_stride + at, results[p][v]);
    }
  }
  return overflow;
}

/// Folds all channels of kPixels pixels, kVectors vectors at a time while there are that many.
template <Fold kFold, class Input, class T, int kPixels, int kVectors>
ASSAY_INLINE I32 foldPixels(const Taps& taps, int64_t pixel) {
  I32 overflow{};
  int64_t channel = 0;
  for (; channel + (kVectors - 1) * kLanes<T> < taps.channels; channel += kVectors * kLanes<T>) {
    overflow |= foldBlock<kFold, Input, T, kPixels, kVectors>(taps, pixel, channel);
  }
  for (; channel < taps.channels; channel += kLanes<T>) {
    overflow |= foldBlock<kFold, Input, T, kPixels, 1>(taps, pixel, channel);
  }
  return overflow;
}

template <Fold kFold, class Input, class T>
bool fold(const Taps& shared_taps) {
  // A copy, which the compiler knows that no store changes.
  const Taps taps = shared_taps;
  I32 overflow{};
  int64_t pixel = 0;
  if constexpr (kFold == Fold::WeightedSum) {
    // Neighbouring pixels share each load of a weight.
    for (; pixel + 4 <= taps.pixels; pixel += 4) foldPixels<kFold, Input, T, 4, 2>(taps, pixel);
  }
  for (; pixel < taps.pixels; ++pixel) overflow |= foldPixels<kFold, Input, T, 1, 4>(taps, pixel);
  return !anyNegative(overflow);
}

template <class Input>
FoldKernel findIntegerFold(Fold kind) {
  switch (kind) {
    case Fold::Max: return fold<Fold::Max, Input, int32_t>;
    case Fold::Min: return fold<Fold::Min, Input, int32_t>;
    case Fold::CheckedSum: return fold<Fold::CheckedSum, Input, int32_t>;
    default: return nullptr;
  }
}

template <class T>
FoldKernel findFloatFold(Fold kind) {
  switch (kind) {
    case Fold::WeightedSum: return fold<Fold::WeightedSum, T, T>;
    case Fold::Sum: return fold<Fold::Sum, T, T>;
    case Fold::Product: return fold<Fold::Product, T, T>;
    case Fold::Max: return fold<Fold::Max, T, T>;
    case Fold::Min: return fold<Fold::Min, T, T>;
    case Fold::MaxIgnoringNan: return fold<Fold::MaxIgnoringNan, T, T>;
    case Fold::MinIgnoringNan: return fold<Fold::MinIgnoringNan, T, T>;
    default: return nullptr;
  }
}

FoldKernel findFold(Fold kind, DType input) {
  switch (input) {
    case DType::Int8:
      if (kind == Fold::WeightedSum) return fold<Fold::WeightedSum, int8_t, int32_t>;
      if (kind == Fold::Bilinear) return fold<Fold::Bilinear, int8_t, int32_t>;
      return findIntegerFold<int8_t>(kind);
    case DType::Int16: return findIntegerFold<int16_t>(kind);
    case DType::Int32: return findIntegerFold<int32_t>(kind);
    case DType::Fp32: return findFloatFold<float>(kind);
    case DType::Fp64:
      if (kind == Fold::Bilinear) return fold<Fold::Bilinear, double, double>;
      return findFloatFold<double>(kind);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace assay::fast
