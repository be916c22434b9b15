// CONV2D, CONV3D, DEPTHWISE_CONV2D and TRANSPOSE_CONV2D, which differ only in their windows and
// in the layout of their weights.
#include <cmath>

#include "core/shape.h"
#include "ops/common_checks.h"
#include "ops/dot_product_bound.h"
#include "ops/op_def.h"
#include "ops/sums.h"
#include "ops/type_names.h"
#include "ops/window.h"
#include "ops/window_checks.h"

namespace assay {
namespace {

using namespace type_names;

enum Input : uint8_t { kInput, kWeight, kBias, kInputZp, kWeightZp };

std::vector<Shape> check(OpCheck& check) {
  const Shape& weight = check.input(kWeight).shape;
  const bool is_depthwise = check.op() == Op::DepthwiseConv2d;
  const int last = static_cast<int>(weight.size()) - 1;
  checkZeroPoint(check, kInputZp);
  checkZeroPoint(check, kWeightZp);
  checkDimension(check, "the number of input channels", kInput, last, kWeight,
                 is_depthwise ? 2 : last);
  const int64_t channels = is_depthwise ? weight[2] * weight[3] : weight[0];
  checkBiasLength(check, kBias, channels);
  return checkWindow(check, channels);
}

/// The products that each output element sums, padding included.
int64_t termCount(const OpContext& context) {
  return context.input(kWeight).size() / context.declaredOutput().shape.back();
}

/// The weights less their zero point, as a row of output channels for each term.
RealBuffer weightsByTerm(OpContext& context) {
  const Tensor& weight = context.input(kWeight);
  const double zero_point = zeroPointOf(context, kWeightZp);
  RealBuffer rows(context, weight.size());
  if (context.op() == Op::DepthwiseConv2d) {
    rows.load(weight, 0, zero_point);
    return rows;
  }
  const int64_t terms = termCount(context);
  RealBuffer filter(context, terms);
  Eigen::Map<Eigen::ArrayXXd> by_channel(rows.data(), weight.dim(0), terms);
  for (int64_t channel = 0; channel < weight.dim(0); ++channel) {
    by_channel.row(channel) =
        Eigen::ArrayXd::Map(filter.load(weight, channel * terms, zero_point), terms);
  }
  return rows;
}

RealBuffer biasByChannel(OpContext& context, int64_t channels) {
  RealBuffer bias(context, channels);
  if (context.input(kBias).size() == channels) {
    bias.load(context.input(kBias));
  } else {
    Reals(bias.data(), channels).setConstant(*RealBuffer(context, 1).load(context.input(kBias)));
  }
  return bias;
}

/// A device may multiply the padding's zeros too, and gets NaN where a weight is infinite. The
/// bounds allow for that by doing the same.
void addPaddedTerms(const Window& window, const double* weights, int64_t terms,
                    int64_t terms_per_tap, Sums& sums) {
  std::vector<bool> is_on_input(terms / terms_per_tap, false);
  window.forEachTap([&](int64_t, int64_t kernel_position) { is_on_input[kernel_position] = true; });
  for (int64_t term = 0; term < terms; ++term) {
    if (!is_on_input[term / terms_per_tap])
      sums.addProducts(0.0, weights + term * sums.values().size());
  }
}

/// Sums in Bf16 could not give a result of Fp16 the accuracy that its rule asks for.
DType accumulatorOf(const OpContext& context) {
  const DType declared = context.attributes().acc_type;
  return declared == Bf16 && context.declaredOutput().type == Fp16 ? Fp32 : declared;
}

void evaluate(OpContext& context) {
  const Tensor& input = context.input(kInput);
  const Shape& output_shape = context.declaredOutput().shape;
  const Window::Axes axes = windowAxesOf(context.op(), context.attributes(), input.shape(),
                                         output_shape, context.input(kWeight).shape());
  const int64_t depth = input.shape().back();
  const int64_t channels = output_shape.back();
  const int64_t pixels = elementCount(output_shape) / channels;
  const double input_zp = zeroPointOf(context, kInputZp);

  RealBuffer weights = weightsByTerm(context);
  RealBuffer bias = biasByChannel(context, channels);
  RealBuffer pixel_values(context, depth);
  RealBuffer repeated_values(context, channels);
  Sums sums(context, accumulatorOf(context), channels);

  const int64_t terms_per_tap = context.op() == Op::DepthwiseConv2d ? 1 : depth;
  const bool pads_with_zeros = context.mode() == Mode::Bounds &&
                               !Reals(weights.data(), context.input(kWeight).size()).allFinite();

  const auto add_tap = [&](int64_t input_pixel, int64_t kernel_position) {
    const double* values = pixel_values.load(input, input_pixel * depth, input_zp);
    if (context.op() == Op::DepthwiseConv2d) {
      const int64_t multiplier = channels / depth;
      for (int64_t c = 0; c < depth; ++c)
        std::fill_n(repeated_values.data() + c * multiplier, multiplier, values[c]);
      return sums.addProducts(repeated_values.data(), weights.data() + kernel_position * channels);
    }
    for (int64_t c = 0; c < depth; ++c) {
      sums.addProducts(values[c], weights.data() + (kernel_position * depth + c) * channels);
    }
  };
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    sums.start(pixel * channels);
    const Window window(axes, pixel);
    window.forEachTap(add_tap);
    if (pads_with_zeros)
      addPaddedTerms(window, weights.data(), termCount(context), terms_per_tap, sums);
    sums.addBias(bias.data());
    sums.store();
  }
}

void bound(OpContext& context) {
  useBoundOperands(context);
  evaluate(context);
}

Accuracy accuracy(const OpContext& context) {
  return dotProductAccuracy(context, termCount(context), context.attributes().acc_type, true);
}

/// The accumulators with which 1.1 takes a pair of floats to that result. Arm's tools make results
/// of Bf16, and of Fp16 with that accumulator, which the draft's text lacks so far.
std::vector<DType> accumulatorsOf(DType input, DType weight, DType result) {
  const auto has = [&](DType type) { return input == type || weight == type; };
  if (result == Fp32) return {Fp32};
  if (has(Fp32) || (result == Bf16 && has(Fp16))) return {};
  if (result == Bf16 || has(Bf16)) return {Bf16, Fp32};
  return {Fp16, Bf16, Fp32};
}

/// The columns are input, weight, result and accumulator.
std::vector<TypeRow> rowsFor(Op op) {
  std::vector<TypeRow> rows = {{{Int8, Int8, Int32, Int32}},     {{Int8, Int4, Int32, Int32}},
                               {{Int16, Int8, Int48, Int48}},    {{Fp8E4M3, Fp8E4M3, Fp16, Fp16}},
                               {{Fp8E5M2, Fp8E5M2, Fp16, Fp16}}, {{Fp16, Fp16, Fp16, Fp16}},
                               {{Fp16, Fp16, Fp16, Fp32}},       {{Bf16, Bf16, Bf16, Fp32}},
                               {{Fp32, Fp32, Fp32, Fp32}}};
  if (op == Op::DepthwiseConv2d)
    return rows + draftRows({{{Fp8E4M3, Fp8E4M3, Fp32, Fp32}}, {{Fp8E5M2, Fp8E5M2, Fp32, Fp32}}});
  return rows;
}

void addMixedRows(OpDef& def) {
  const auto rows_of_1_0 = std::ssize(def.rows);
  const std::vector<DType> floats = mixedFloats();
  for (const DType input : floats) {
    for (const DType weight : floats) {
      for (const DType result : {Fp16, Bf16, Fp32}) {
        for (const DType accumulator : accumulatorsOf(input, weight, result)) {
          TypeRow row({input, weight, result, accumulator});
          row.since = Edition::Tosa11;
          const auto old_rows = std::span(def.rows).first(rows_of_1_0);
          if (input != weight || std::ranges::count(old_rows, row.types, &TypeRow::types) == 0)
            def.rows.push_back(std::move(row));
        }
      }
    }
  }
}

OpDef convolution(Op op, WindowDef window) {
  const int rank = static_cast<int>(window.axes) + 2;
  std::vector<const Rule*> rules = windowRules(window);
  rules.insert(rules.end(), {&kZeroPointRule, &kDimensionRule, &kBiasLengthRule, &kSumOverflowRule,
                             &kBiasOverflowRule});
  return {
      .op = op,
      .family = Family::Convolution,
      .window = window,
      .variation = Variation::Multilinear,
      .inputs = {ofRank(Role::Data, "input", 0, rank), ofRank(Role::Weight, "weight", 1, rank),
                 ofRank(Role::Bias, "bias", 2, 1),
                 singleConstant(Role::InputZeroPoint, "input_zp", 0),
                 singleConstant(Role::WeightZeroPoint, "weight_zp", 1)},
      .outputs = {ofRank(Role::Data, "output", 2, rank)},
      .rows = rowsFor(op),
      .accumulator_column = 3,
      .rules = std::move(rules),
      .check_level = checkWindowLevel,
      .check = check,
      .evaluate = evaluate,
      .bound = bound,
      .accuracy = accuracy,
      .add_mixed_rows = op == Op::DepthwiseConv2d ? nullptr : addMixedRows,
  };
}

}  // namespace

std::vector<OpDef> defineConvolution() {
  using enum WindowDef::Kind;
  return {convolution(Op::Conv2d, {Dense, 2}), convolution(Op::Conv3d, {Dense, 3}),
          convolution(Op::DepthwiseConv2d, {Depthwise, 2}),
          convolution(Op::TransposeConv2d, {Transposed, 2})};
}

}  // namespace assay
