// CONV2D, CONV3D, DEPTHWISE_CONV2D and TRANSPOSE_CONV2D, which differ only in their windows and
// in the layout of their weights.
#include <algorithm>

#include "core/elements.h"
#include "core/shape.h"
#include "ops/accumulator.h"
#include "ops/common_checks.h"
#include "ops/dot_product_bound.h"
#include "ops/op_def.h"
#include "ops/range_sums.h"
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

/// The weights of every output channel, for each term in the order of the sum.
FactorMatrix readWeights(OpContext& context) {
  const bool has_channels_first = context.op() != Op::DepthwiseConv2d;
  FactorMatrix weights(context, context.input(kWeight), termCount(context),
                       context.declaredOutput().shape.back(), has_channels_first,
                       zeroPointOf(context, kWeightZp));
  weights.load(0);
  return weights;
}

/// bias[(BC == 1) ? 0 : oc], for every oc.
Tensor readBias(OpContext& context) {
  const Tensor& given = context.input(kBias);
  Tensor bias = context.scratch(DType::Fp64, {context.declaredOutput().shape.back()});
  for (int64_t oc = 0; oc < bias.size(); ++oc)
    bias.mutableData<double>()[oc] = realAt(given, given.size() == 1 ? 0 : oc);
  return bias;
}

/// With tosa_extra_multiplies a device multiplies the padding's zeros too, and gets NaN where a
/// weight is not finite. The bounds allow for that by doing the same.
void addExtraMultiplies(const Window::Axes& axes, int64_t output_pixel, int64_t terms,
                        FactorMatrix& weight, Accumulator& acc) {
  std::vector<bool> is_on_input(axes[0].kernel * axes[1].kernel * axes[2].kernel, false);
  Window(axes, output_pixel).forEachTap([&](int64_t, int64_t tap) { is_on_input[tap] = true; });
  const int64_t terms_per_tap = terms / std::ssize(is_on_input);
  for (int64_t term = 0; term < terms; ++term) {
    if (!is_on_input[term / terms_per_tap]) acc.addProducts(0.0, weight[term]);
  }
}

/// The loops of CONV3D, with all output channels in one `acc`. The 2D operators have a depth of 1,
/// and TRANSPOSE_CONV2D differs only in which taps meet.
void evaluate(OpContext& context) {
  const Shape& input_shape = context.input(kInput).shape();
  const Shape& output_shape = context.declaredOutput().shape;
  const Window::Axes axes = windowAxesOf(context.op(), context.attributes(), input_shape,
                                         output_shape, context.input(kWeight).shape());
  const auto& [depth, height, width] = axes;
  const int64_t input_channels = input_shape.back();
  const int64_t output_channels = output_shape.back();
  const bool is_depthwise = context.op() == Op::DepthwiseConv2d;

  RowReader input(context, context.input(kInput), input_channels, zeroPointOf(context, kInputZp));
  FactorMatrix weight = readWeights(context);
  Tensor bias = readBias(context);
  Accumulator acc(context, context.attributes().acc_type, output_channels);
  Tensor repeated_storage = context.scratch(DType::Fp64, {output_channels});
  Reals repeated(repeated_storage.mutableData<double>(), output_channels);
  bool extra_multiplies = false;
  for (int64_t term = 0; context.mode() == Mode::Bounds && term < termCount(context); ++term)
    extra_multiplies |= !weight[term].allFinite();

  for (int64_t pixel = 0; pixel < elementCount(output_shape) / output_channels; ++pixel) {
    const auto [n, od, oy, ox] = outputPosition(axes, pixel);
    acc.start();
    for (const auto [kd, d] : depth.tapsAt(od)) {
      for (const auto [ky, y] : height.tapsAt(oy)) {
        for (const auto [kx, x] : width.tapsAt(ox)) {
          const Reals& value =
              input.read(((n * depth.input + d) * height.input + y) * width.input + x);
          const int64_t tap = (kd * height.kernel + ky) * width.kernel + kx;
          if (is_depthwise) {
            // Output channel c * M + m takes input channel c.
            const int64_t multiplier = output_channels / input_channels;
            for (int64_t c = 0; c < input_channels; ++c)
              std::fill_n(&repeated[c * multiplier], multiplier, value[c]);
            acc.addProducts(repeated, weight[tap]);
          } else {
            for (int64_t ic = 0; ic < input_channels; ++ic)
              acc.addProducts(value[ic], weight[tap * input_channels + ic]);
          }
        }
      }
    }
    if (extra_multiplies) addExtraMultiplies(axes, pixel, termCount(context), weight, acc);
    acc.addBias({bias.mutableData<double>(), output_channels});
    acc.writeNext();
  }
}

void bound(OpContext& context) {
  useBoundOperands(context);
  evaluate(context);
}

Accuracy accuracy(const OpContext& context) {
  return dotProductAccuracy(context, termCount(context), context.attributes().acc_type, true);
}

void transfer(RangeContext& context) {
  const Shape& output_shape = context.declaredOutput().shape;
  const Shape& weight_shape = context.inputShape(kWeight);
  const Window::Axes axes = windowAxesOf(context.op(), context.attributes(),
                                         context.inputShape(kInput), output_shape, weight_shape);
  const bool is_depthwise = context.def().window.kind == WindowDef::Kind::Depthwise;
  const int64_t depth = context.inputShape(kInput).back();
  const int64_t channels = output_shape.back();
  const int64_t terms = elementCount(weight_shape) / channels;
  const int64_t taps = is_depthwise ? terms : terms / depth;

  WindowRanges windows(context, axes, terms);
  RowRanges values(context, kInput, windows.input());
  RowRanges weights(context, kWeight, context.rawInput(kWeight));
  // Depthwise weights have a row for each input channel, and the others one for each output.
  const auto tap_sums = [&](int64_t input_pixel, int64_t tap, std::span<SumRange> sums) {
    values.load(input_pixel);
    const int64_t multiplier = channels / depth;
    for (int64_t channel = 0; channel < channels; ++channel) {
      weights.load(is_depthwise ? tap * depth + channel / multiplier : channel * taps + tap);
      SumRange sum;
      if (is_depthwise) {
        sum.addProduct(values[channel / multiplier], weights[channel % multiplier]);
      } else {
        for (int64_t c = 0; c < depth; ++c) sum.addProduct(values[c], weights[c]);
      }
      sums[channel] = sum;
    }
  };

  // If all pixels have the same ranges, a tap adds the same to every window.
  const bool is_uniform = windows.hasUniformPixels();
  std::vector<std::vector<SumRange>> by_tap(is_uniform ? taps : 1);
  std::vector<SumRange> sums;
  const auto add_taps = [&](const Window& window) {
    sums.assign(channels, {});
    window.forEachTap([&](int64_t input_pixel, int64_t tap) {
      std::vector<SumRange>& of_tap = by_tap[is_uniform ? tap : 0];
      if (of_tap.empty() || !is_uniform) {
        of_tap.resize(channels);
        tap_sums(input_pixel, tap, of_tap);
      }
      for (int64_t channel = 0; channel < channels; ++channel)
        sums[channel].append(of_tap[channel]);
    });
  };

  SumFinisher finisher(context, context.attributes().acc_type, terms);
  finisher.allowForProducts(context.attributes().local_bound);
  const RangeTensor& bias = context.input(kBias);
  windows.map(add_taps, [&](int64_t channel) {
    return finisher.finish(sums[channel], bias.cells[bias.cellOf(channel)]);
  });
}

/// The accumulators with which 1.1 takes a pair of floats to that result, as tosa-tools 2026.11 has
/// them. The two floats of 16 bits mix only in Fp32.
std::vector<DType> accumulatorsOf(DType input, DType weight, DType result) {
  const auto has = [&](DType type) { return input == type || weight == type; };
  if (result == Fp32) return {Fp32};
  if (has(Fp32) || has(result == Bf16 ? Fp16 : Bf16)) return {};
  return {result, Fp32};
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
      .transfer = transfer,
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
