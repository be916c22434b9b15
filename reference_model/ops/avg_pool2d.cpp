// AVG_POOL2D, and AVG_POOL2D_ADAPTIVE, which takes its window from operands.
#include "core/shape.h"
#include "ops/accumulator.h"
#include "ops/common_checks.h"
#include "ops/dot_product_bound.h"
#include "ops/op_def.h"
#include "ops/range_sums.h"
#include "ops/type_names.h"
#include "ops/window.h"
#include "ops/window_checks.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

using namespace type_names;

enum Input : uint8_t { kInput, kInputZp, kOutputZp };

std::vector<Shape> check(OpCheck& check) {
  checkZeroPoint(check, kInputZp);
  checkZeroPoint(check, kOutputZp);
  return checkWindow(check, check.input(kInput).shape[3]);
}

/// None of the REQUIREs in the scaling can fail: a sum of `count` values below 2^16 is within the
/// 2^(29 + log2(count)) that the scale allows, and their mean is far from overflowing.
void divideIntegers(const OpContext& context, Reals& sums, int64_t count) {
  if (count > UINT32_MAX) throw CannotRun("AVG_POOL2D: a window covers 2^32 elements or more");
  const Scale scale = reciprocalScale(count);
  const auto output_zp = static_cast<int64_t>(zeroPointOf(context, kOutputZp));
  const IntegerRange range = signedRange(bitWidth(context.declaredOutput().type));
  for (double& sum : sums) {
    const int64_t mean = applyScale(static_cast<int64_t>(sum), scale);
    sum = static_cast<double>(range.clip(mean + output_zp));
  }
}

/// All channels are in one `acc`.
void evaluate(OpContext& context) {
  const Tensor& tensor = context.input(kInput);
  const Shape& output_shape = context.declaredOutput().shape;
  const Window::Axes axes =
      windowAxesOf(context.op(), windowAttributes(context), tensor.shape(), output_shape);
  const auto& [depth, height, width] = axes;
  const int64_t channels = tensor.dim(3);
  RowReader input(context, tensor, channels, zeroPointOf(context, kInputZp));
  Accumulator acc(context, context.attributes().acc_type, channels);

  for (int64_t pixel = 0; pixel < elementCount(output_shape) / channels; ++pixel) {
    const auto [n, od, oy, ox] = outputPosition(axes, pixel);
    acc.start();
    int64_t count = 0;
    for (const auto [ky, y] : height.tapsAt(oy)) {
      for (const auto [kx, x] : width.tapsAt(ox)) {
        ++count;
        acc.add(input.read((n * height.input + y) * width.input + x));
      }
    }
    // The count stays exact. In the input's type, as the pseudocode has it, fp8 would make 16 of
    // 17 and NaN of 500, which the accuracy rule does not allow.
    if (isFloat(tensor.type())) {
      acc.values() /= static_cast<double>(count);
    } else {
      divideIntegers(context, acc.values(), count);
    }
    acc.writeNext();
  }
}

void bound(OpContext& context) {
  useMagnitudes(context, kInput);
  evaluate(context);
}

Accuracy accuracy(const OpContext& context) {
  return dotProductAccuracy(context, elementCount(windowAttributes(context).kernel),
                            context.attributes().acc_type);
}

void transfer(RangeContext& context) {
  if (!context.areSizesKnown()) return;
  const DType type = context.inputType();
  const Attributes attributes = windowAttributes(context.node(), context.knownInputs());
  const Window::Axes axes =
      windowAxesOf(context.op(), attributes, context.inputShape(), context.declaredOutput().shape);
  const int64_t terms = elementCount(attributes.kernel);
  if (terms > UINT32_MAX) return;
  WindowRanges windows(context, axes, terms);
  RowRanges values(context, kInput, windows.input());
  std::vector<SumRange> sums;
  int64_t count = 0;
  const auto add_taps = [&](const Window& window) {
    count = window.tapCount();
    sums.assign(context.inputShape().back(), {});
    windows.forEachPixel(window, [&](int64_t input_pixel, int64_t times) {
      values.load(input_pixel);
      for (int64_t c = 0; c < std::ssize(sums); ++c) sums[c].append(SumRange::of(values[c]), times);
    });
  };

  SumFinisher finisher(context, attributes.acc_type, terms);
  windows.map(add_taps, [&](int64_t channel) {
    const Range sum = finisher.finish(sums[channel], count);
    if (isFloat(type)) return sum;
    const auto mean = [&](WideInteger end) {
      return applyScale(static_cast<int64_t>(end), reciprocalScale(count));
    };
    return clipped(
        Range::integers(mean(sum.lowest), mean(sum.highest)) + context.input(kOutputZp).hull(),
        signedRange(bitWidth(type)));
  });
}

}  // namespace

std::vector<OpDef> defineAvgPool2d() {
  constexpr WindowDef kWindow{WindowDef::Kind::Pool, 2};
  std::vector<const Rule*> rules = windowRules(kWindow);
  rules.insert(rules.end(), {&kZeroPointRule, &kSumOverflowRule});
  const OpDef def{
      .op = Op::AvgPool2d,
      .family = Family::Pool,
      .window = kWindow,
      .variation = Variation::Increasing,
      .inputs = {ofRank(Role::Data, "input", 0, 4),
                 singleConstant(Role::InputZeroPoint, "input_zp", 0),
                 singleConstant(Role::OutputZeroPoint, "output_zp", 0)},
      .outputs = {ofRank(Role::Data, "output", 0, 4)},
      .rows = {{{Int8, Int32}},
               {{Int16, Int32}, kExtInt16},
               {{Fp8E4M3, Fp16}},
               {{Fp8E5M2, Fp16}},
               {{Fp16, Fp16}},
               {{Fp16, Fp32}},
               {{Bf16, Fp32}},
               {{Fp32, Fp32}}},
      .accumulator_column = 1,
      .rules = rules,
      .check_level = checkWindowLevel,
      .check = check,
      .evaluate = evaluate,
      .bound = bound,
      .accuracy = accuracy,
      .transfer = transfer,
  };
  OpDef adaptive = def;
  adaptive.op = Op::AvgPool2dAdaptive;
  adaptive.window.is_in_operands = true;
  adaptive.inputs.insert(adaptive.inputs.end(),
                         {shapeOperand("kernel"), shapeOperand("stride"), shapeOperand("pad")});
  return {def, adaptive};
}

}  // namespace assay
