// Reductions over windows: depthwise convolution in float lanes, pooling and reductions.
#pragma once

#include "fast/simd/copy.h"

namespace assay::fast {
namespace {

/// Reduces kPixels pixels by kVectors vectors of channels, and returns the flags of overflow.
template <Reduction kReduction, class Input, class T, int kPixels, int kVectors>
ASSAY_INLINE I32 reduceBlock(const WindowArgs& args, int64_t pixel, int64_t channel) {
  using V = Vector<T>;
  constexpr bool kWeighted =
      kReduction == Reduction::WeightedSum || kReduction == Reduction::Fp16WeightedSum;
  constexpr bool kIgnoreNan =
      kReduction == Reduction::MaxIgnoringNan || kReduction == Reduction::MinIgnoringNan;
  V results[kPixels][kVectors];
  const V initial = kWeighted ? V{} : splat(static_cast<T>(args.initial));
  ASSAY_UNROLL for (int p = 0; p < kPixels; ++p) {
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) results[p][v] = initial;
  }

  I32 overflow{};
  const std::byte* origin = args.input + pixel * args.pixel_step + channel * kSizeOf<Input>;
  for (int64_t row = 0; row < args.rows; ++row) {
    int64_t input_at = row * args.row_step;
    int64_t weight_at = row * args.weight_row_step + channel * kSizeOf<T>;
    for (int64_t column = args.columns; column > 0; --column) {
      ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
        V weight{};
        if constexpr (kWeighted) weight = load<V>(args.weights + weight_at + v * kBytes);
        ASSAY_UNROLL for (int p = 0; p < kPixels; ++p) {
          const std::byte* tap = origin + input_at + p * args.pixel_step;
          const V value = loadAs(Input{}, tap + v * kLanes<T> * kSizeOf<Input>);
          V& result = results[p][v];
          if constexpr (kReduction == Reduction::Fp16WeightedSum) {
            result = throughFp16(result + throughFp16(value * weight));
          } else if constexpr (kReduction == Reduction::Fp16Sum) {
            result = throughFp16(result + value);
          } else if constexpr (kWeighted) {
            result += value * weight;
          } else if constexpr (kReduction == Reduction::Bilinear) {
            const auto factor = [&](int64_t i) {
              return splat(static_cast<T>(load<double>(args.weights + 8 * i)));
            };
            result = add(result, multiply(multiply(value, factor(row)),
                                          factor(args.rows + args.columns - column)));
          } else if constexpr (kReduction == Reduction::Sum) {
            result = add(result, value);
          } else if constexpr (kReduction == Reduction::CheckedSum) {
            overflow |= overflowOfSum(result, value, add(result, value));
            result = add(result, value);
          } else if constexpr (kReduction == Reduction::Product) {
            result *= value;
          } else if constexpr (kReduction == Reduction::Max ||
                               kReduction == Reduction::MaxIgnoringNan) {
            result = maximum<kIgnoreNan>(result, value);
          } else {
            result = minimum<kIgnoreNan>(result, value);
          }
        }
      }
      input_at += args.column_step;
      weight_at += args.weight_column_step;
    }
  }

  ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
    const int64_t at = channel * kSizeOf<T> + v * kBytes;
    ASSAY_UNROLL for (int p = 0; p < kPixels; ++p) {
      if constexpr (kWeighted) results[p][v] = add(results[p][v], load<V>(args.bias + at));
      store(args.results + (pixel + p) * args.results_stride + at, results[p][v]);
    }
  }
  return overflow;
}

/// Reduces all channels of kPixels pixels, kVectors vectors at a time while there are that many.
template <Reduction kReduction, class Input, class T, int kPixels, int kVectors>
ASSAY_INLINE I32 reducePixels(const WindowArgs& args, int64_t pixel) {
  I32 overflow{};
  int64_t channel = 0;
  for (; channel + (kVectors - 1) * kLanes<T> < args.channels; channel += kVectors * kLanes<T>) {
    overflow |= reduceBlock<kReduction, Input, T, kPixels, kVectors>(args, pixel, channel);
  }
  for (; channel < args.channels; channel += kLanes<T>) {
    overflow |= reduceBlock<kReduction, Input, T, kPixels, 1>(args, pixel, channel);
  }
  return overflow;
}

template <Reduction kReduction, class Input, class T>
bool reduce(const WindowArgs& shared_args) {
  // A copy, which the compiler knows that no store changes.
  const WindowArgs args = shared_args;
  I32 overflow{};
  int64_t pixel = 0;
  if constexpr (kReduction == Reduction::WeightedSum) {
    // Neighbouring pixels share each load of a weight.
    for (; pixel + 4 <= args.pixels; pixel += 4)
      reducePixels<kReduction, Input, T, 4, 2>(args, pixel);
  }
  for (; pixel < args.pixels; ++pixel)
    overflow |= reducePixels<kReduction, Input, T, 1, 4>(args, pixel);
  return !anyNegative(overflow);
}

template <class Input>
ReduceKernel findIntegerReduce(Reduction kind) {
  switch (kind) {
    case Reduction::Max: return reduce<Reduction::Max, Input, int32_t>;
    case Reduction::Min: return reduce<Reduction::Min, Input, int32_t>;
    case Reduction::CheckedSum: return reduce<Reduction::CheckedSum, Input, int32_t>;
    default: return nullptr;
  }
}

template <class T>
ReduceKernel findFloatReduce(Reduction kind) {
  switch (kind) {
    case Reduction::WeightedSum: return reduce<Reduction::WeightedSum, T, T>;
    case Reduction::Sum: return reduce<Reduction::Sum, T, T>;
    case Reduction::Product: return reduce<Reduction::Product, T, T>;
    case Reduction::Max: return reduce<Reduction::Max, T, T>;
    case Reduction::Min: return reduce<Reduction::Min, T, T>;
    case Reduction::MaxIgnoringNan: return reduce<Reduction::MaxIgnoringNan, T, T>;
    case Reduction::MinIgnoringNan: return reduce<Reduction::MinIgnoringNan, T, T>;
    default: return nullptr;
  }
}

ReduceKernel findReduce(Reduction kind, DType input) {
  switch (input) {
    case DType::Int8:
      if (kind == Reduction::Bilinear) return reduce<Reduction::Bilinear, int8_t, int32_t>;
      return findIntegerReduce<int8_t>(kind);
    case DType::Int16: return findIntegerReduce<int16_t>(kind);
    case DType::Int32: return findIntegerReduce<int32_t>(kind);
    case DType::Fp32:
      if (kind == Reduction::Fp16Sum) return reduce<Reduction::Fp16Sum, float, float>;
      if (kind == Reduction::Fp16WeightedSum)
        return reduce<Reduction::Fp16WeightedSum, float, float>;
      return findFloatReduce<float>(kind);
    case DType::Fp64:
      if (kind == Reduction::Bilinear) return reduce<Reduction::Bilinear, double, double>;
      return findFloatReduce<double>(kind);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace assay::fast
