#pragma once

#include "fast/matrix_product.h"

namespace assay::fast {

/// A 3x3 convolution with a stride and dilation of 1, on an image of 16-bit integers that is padded
/// for an even number of output lines and columns.
struct WinogradShape {
  int64_t batch;
  /// Of the output.
  int64_t height;
  int64_t length;
  /// The image's strides in bytes.
  int64_t batch_stride;
  int64_t line_stride;
  int64_t pixel_stride;
};

/// Whether the method is exact for such a convolution, and saves more than its transforms cost.
bool suitsWinograd(const ProductSum& sum, const GemmFormat& format, int64_t pixels, int64_t depth,
                   int64_t channels);

/// As multiply(). Of the product it takes the input, the weights and the bias.
void convolveByWinograd(const WinogradShape& shape, MatrixProduct product, const GemmFormat& format,
                        int workers, EpilogueRun& run, Workspace& workspace);

}  // namespace assay::fast
