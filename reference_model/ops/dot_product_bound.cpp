#include "ops/dot_product_bound.h"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/float_format.h"
#include "ops/op_def.h"

namespace assay {
namespace {

std::span<double> replaceByCopy(OpContext& context, size_t index) {
  const Tensor& input = context.input(index);
  const auto scratch = std::make_shared<Tensor>(context.scratch(DType::Fp64, input.shape()));
  convertElements(input, *scratch);
  const std::span<double> values(scratch->mutableData<double>(), scratch->size());
  context.replaceInput(index, {input.type(), DType::Fp64, input.shape(),
                               std::shared_ptr<void>(scratch, values.data())});
  return values;
}

}  // namespace

void useMagnitudes(OpContext& context, size_t index) {
  if (!isFloat(context.input(index).type())) return;
  const double smallest = formatOf(context.input(index).type()).normal_min;
  for (double& value : replaceByCopy(context, index))
    value = maximumOf(std::abs(value), smallest, false);
}

void useLargestMagnitude(OpContext& context, size_t index) {
  if (!isFloat(context.input(0).type())) return;
  double largest = formatOf(context.input(0).type()).normal_min;
  const std::span<double> values = replaceByCopy(context, index);
  for (const double value : values) largest = maximumOf(largest, std::abs(value), false);
  std::ranges::fill(values, largest);
}

bool hasBoundOperands(Op op) {
  return isOf(Family::Convolution, op) || isOf(Family::MatrixProduct, op) || op == Op::AvgPool2d;
}

void useBoundOperands(OpContext& context) {
  // The last two operands are zero points.
  for (size_t index = 0; index < context.inputCount() - 2; ++index) useMagnitudes(context, index);
  if (isOf(Family::Convolution, context.op()) && !context.attributes().local_bound)
    useLargestMagnitude(context, 0);
}

Accuracy dotProductAccuracy(const OpContext& context, int64_t terms, DType accumulator,
                            bool has_bias) {
  const DType type = context.declaredOutput().type;
  if (!isFloat(type)) return {};
  const int spare_bits = formatOf(accumulator).fraction_bits - formatOf(type).fraction_bits;
  const double ksb =
      std::ceil(std::ldexp(static_cast<double>(terms), -(spare_bits / 2))) + (has_bias ? 1 : 0);
  Accuracy accuracy{.kind = Accuracy::Kind::DotProduct,
                    .ksb = static_cast<int64_t>(ksb),
                    .abs_bound = 2 * ksb,
                    .variance_error_bound = 4 * 0.4 * ksb,
                    .terms = terms,
                    .accumulator = accumulator};
  if (context.edition() == Edition::Tosa10) return accuracy;

  // 1.1 lets a device add up to 64 narrow products with 10 bits less, and split Fp32 into Bf16s.
  const DType input = context.input(0).type();
  if (input == DType::Fp32) {
    accuracy.abs_bound *= 3;
  } else if (input != DType::Fp16 && input != DType::Bf16 && accumulator == DType::Fp32) {
    accuracy.abs_bound = 2 * std::max(ksb, std::min(ksb, 64.0) * 0x1p10);
    accuracy.variance_error_bound = 4 * 0.4 * std::max(ksb, std::min(ksb, 64.0) * 0x1p20);
  }
  return accuracy;
}

}  // namespace assay
