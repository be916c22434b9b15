// The blocked matrix product behind convolutions and MATMUL.
#pragma once

#include <array>

#include "fast/product_sum.h"

namespace assay::fast {

/// How both sides of a product are stored for the dot kernel.
struct GemmFormat {
  GemmFormat(const ProductSum& sum, const Kernels& kernels);

  /// How many elements one lane takes in a step.
  int64_t elementsPerLane() const { return sizeOf(lane) / sizeOf(element); }

  GemmForm form;
  DType lane;
  DType element;
  /// What is subtracted from each side while it is converted to `element`.
  int32_t input_offset;
  int32_t weight_offset;
  /// Every byte of an input element that stands for zero.
  std::byte zero{};
};

/// Positions on nested axes, innermost first, with strides in any unit.
using Grid = std::array<Axis, 4>;

struct MatrixProduct {
  /// Converted elements. Integer ones may be read a few bytes past a segment.
  const std::byte* input;
  /// Where each row starts, in bytes. A row is the concatenation of its segments.
  Grid row_grid;
  std::vector<int64_t> segments;
  int64_t segment_length;
  /// Whether rows hold zeros in place of taps that the plain kernel skips.
  bool has_padding = false;

  /// For each batch and column, a row's worth of elements. The rows divide evenly among batches.
  /// They are not read if the workspace is prepared.
  const std::byte* weights;
  DType weight_type;
  /// If set, each batch's weights are a matrix like B of MATMUL instead, with rows that may be read
  /// in whole vectors. There is one segment.
  bool has_weights_by_row = false;
  int64_t batches = 1;
  int64_t columns;
  const std::byte* bias;

  /// Where each row goes in the result, if not simply to its own position.
  std::optional<Grid> result_grid;
  int64_t first_result_row = 0;
};

/// About how many cycles so many multiplications take.
int64_t cyclesOf(int64_t products, const GemmFormat& format, const Kernels& kernels);

/// Feeds the product to a run that has reserved `workers`.
void multiply(const MatrixProduct& product, const GemmFormat& format, int workers, EpilogueRun& run,
              Workspace& workspace);

}  // namespace assay::fast
