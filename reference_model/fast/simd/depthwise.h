// The inner loop of a depthwise convolution of integers. See fast/integer_depthwise.cpp.
#pragma once

#include "fast/simd/gemm.h"

namespace assay::fast {
namespace {

template <GemmForm kForm>
bool depthwise(const DepthwiseArgs& shared_args) {
  const DepthwiseArgs args = shared_args;
  const auto sum = [&]<int kVectors>(I32(&sums)[kVectors], int64_t pixel,
                                     int64_t column) ASSAY_INLINE_LAMBDA {
    const std::byte* const origin = args.input + pixel * args.pixel_step + 4 * column;
    const std::byte* weights = args.weights + 4 * column;
    ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
        load<I32>(args.bias + 4 * column + v * kBytes);
    int64_t step = 0;
    do {
      const std::byte* const taps = origin + args.steps[step];
      ASSAY_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[v] = accumulate<kForm>(sums[v], load<I32>(taps + v * kBytes),
                                    load<I32>(weights + v * kBytes));
        keepInRegister(sums[v]);
      }
      weights += args.weight_step;
    } while (++step < args.step_count);
  };
  return fillTarget<int32_t>(args.target, args.pixels, sum);
}

template <bool kWithQuads>
DepthwiseKernel findDepthwise(GemmForm form) {
  if constexpr (kWithQuads) {
    if (form == GemmForm::Int8Quads) return depthwise<GemmForm::Int8Quads>;
  }
  return form == GemmForm::Int16Pairs ? depthwise<GemmForm::Int16Pairs> : nullptr;
}

}  // namespace
}  // namespace assay::fast
