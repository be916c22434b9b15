#include "fast/product_sum.h"

#include <algorithm>

#include "core/elements.h"
#include "core/shape.h"

namespace assay::fast {
namespace {

constexpr size_t kBias = 2;
constexpr int64_t kMaxTerms = 1 << 18;

int64_t largestMagnitude(DType type, int64_t zero_point) {
  const IntegerRange range = rangeOf(type);
  return std::max(zero_point - range.lowest, range.highest - zero_point);
}

template <class T>
IntegerRange extremesOf(const Tensor& tensor) {
  T lowest = 0;
  T highest = 0;
  for (const T value : std::span(tensor.data<T>(), tensor.size())) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  return {lowest, highest};
}

}  // namespace

std::optional<ProductSum> ProductSum::of(const NodeView& node, int64_t terms) {
  const size_t zero_points = node.inputIds().size() - 2;
  const bool is_matmul = node.op() == Op::Matmul || node.op() == Op::MatmulT;
  const TensorDecl& output = node.output();
  if (!node.hasConstantsFrom(zero_points)) return {};
  // Kernels hold all terms of a vector's worth of sums, however few sums there are.
  if (terms > kMaxTerms) return {};
  // A 16-bit accumulator rounds after every step. Lanes do that only as a convolution in fp16 does.
  const DType accumulator =
      storageIn(node.mode(), is_matmul ? output.type : node.attributes().acc_type);
  if (accumulator == DType::Bf16 || (accumulator == DType::Fp16 && is_matmul)) return {};

  ProductSum sum;
  sum.is_in_fp16_ = accumulator == DType::Fp16;
  sum.lane_ = laneOf(node.mode(), output.type);
  sum.is_in_blocks_ = node.attributes().block_size == kBlockSize;
  sum.output_ = output.type;
  sum.channels_ = output.shape.back();
  if (!is_matmul) {
    const int64_t pixels = elementCount(output.shape) / sum.channels_;
    sum.bias_axes_ = broadcastAxes({1, node.input(kBias).shape[0]}, {pixels, sum.channels_});
  }
  // Widening in the kernel halves what is read, which is all that counts for so few rows.
  constexpr int64_t kFewRows = 4;
  sum.suits_bf16_pairs_ =
      sum.lane_ == DType::Fp32 && node.input(0).type == DType::Bf16 &&
      node.input(1).type == DType::Bf16 && node.input(0).shape.back() % 2 == 0 &&
      elementCount(output.shape) / sum.channels_ <=
          kFewRows * (elementCount(node.input(1).shape) / sum.channels_ / terms);
  if (isFloat(output.type)) return sum;

  sum.input_zero_point_ = static_cast<int32_t>(integerAt(node.constant(zero_points), 0));
  sum.weight_zero_point_ = static_cast<int32_t>(integerAt(node.constant(zero_points + 1), 0));
  sum.largest_sum_ =
      saturatingMultiply(terms, largestMagnitude(node.input(0).type, sum.input_zero_point_) *
                                    largestMagnitude(node.input(1).type, sum.weight_zero_point_));
  if (sum.largest_sum_ > rangeOf(output.type).highest) return {};
  return sum;
}

Value ProductSum::begin(EpilogueBuilder& builder) const {
  const Value sums = builder.produced(lane_);
  if (!roundsBeforeBias()) return sums;
  const Value rounded = builder.roundTo(output_, sums);
  const Value bias = builder.load(kBias, output_, bias_axes_);
  return builder.roundTo(output_, builder.apply(LaneOp::Add, {rounded, bias}));
}

const std::byte* ProductSum::bias(std::span<const Tensor* const> inputs,
                                  Workspace& workspace) const {
  // A sum that starts at +0 is never -0, so adding +0 changes none.
  if (bias_axes_.empty() || roundsBeforeBias())
    return workspace.allocateZeros(channels_ * sizeOf(lane_));
  if (!isFloat(output_) && !workspace.isPrepared()) {
    const auto [lowest, highest] = output_ == DType::Int32 ? extremesOf<int32_t>(*inputs[kBias])
                                                           : extremesOf<int64_t>(*inputs[kBias]);
    if (!covers(rangeOf(output_), {lowest - largest_sum_, highest + largest_sum_})) return nullptr;
  }
  return workspace.biasOf(*inputs[kBias], lane_, channels_);
}

}  // namespace assay::fast
