#pragma once

#include "fast/product_sum.h"
#include "fast/window.h"

namespace assay::fast {

/// Whether so few of the window's taps fall on padding that it pays to multiply them too.
bool suitsIntegerDepthwise(const SlidingWindow& window);

/// Feeds a run with a depthwise convolution of int8 elements. `input` has one channel for each of
/// the output's, and may be read in whole vectors.
void convolveIntegersDepthwise(const SlidingWindow& window, const ProductSum& sum,
                               const std::byte* input, const Tensor& weights, const std::byte* bias,
                               EpilogueRun& run, Workspace& workspace);

}  // namespace assay::fast
