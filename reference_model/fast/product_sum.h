#pragma once

#include <optional>

#include "fast/epilogue_builder.h"
#include "fast/node_view.h"

namespace assay::fast {

/// The arithmetic of a convolution or MATMUL, whose last two operands are the zero points.
class ProductSum {
 public:
  /// Nothing if lanes cannot do it, or if a sum of that many terms might overflow.
  static std::optional<ProductSum> of(const NodeView& node, int64_t terms);

  /// Int48 sums are exact in Fp64 lanes.
  DType lane() const { return lane_; }
  /// Whether each block of terms is summed on its own.
  bool isInBlocks() const { return is_in_blocks_; }
  /// Whether each product and each sum is rounded to fp16.
  bool isInFp16() const { return is_in_fp16_; }
  bool suitsBf16Pairs() const { return suits_bf16_pairs_; }
  int32_t inputZeroPoint() const { return input_zero_point_; }
  int32_t weightZeroPoint() const { return weight_zero_point_; }

  /// For integers, the greatest magnitude of a partial sum.
  int64_t largestSum() const { return largest_sum_; }

  /// As Anchor::begin.
  Value begin(EpilogueBuilder& builder) const;
  /// What the kernels are to add to each channel's sum, or null if that might overflow.
  const std::byte* bias(std::span<const Tensor* const> inputs, Workspace& workspace) const;

 private:
  /// The bias is added in the output's type, so a narrow float needs rounding first.
  bool roundsBeforeBias() const { return lane_ == DType::Fp32 && output_ != DType::Fp32; }

  DType lane_ = DType::Unknown;
  DType output_ = DType::Unknown;
  bool is_in_blocks_ = false;
  bool is_in_fp16_ = false;
  bool suits_bf16_pairs_ = false;
  int32_t input_zero_point_ = 0;
  int32_t weight_zero_point_ = 0;
  int64_t channels_ = 0;
  int64_t largest_sum_ = 0;
  /// Empty for MATMUL.
  std::vector<Axis> bias_axes_;
};

}  // namespace assay::fast
