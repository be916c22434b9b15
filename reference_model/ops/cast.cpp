// CAST, and the two casts that have the scales as a tensor of their own.
#include <cmath>

#include "core/elements.h"
#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/range_context.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

constexpr Rule kNan{"nan", CheckKind::Require, "{input} has no value as {type}"};
constexpr Rule kUnsigned{
    "input-unsigned", CheckKind::ErrorIf,
    "input_unsigned is set for {type}, but only TOSA 1.1 has it, and only for integers"};

std::vector<Shape> check(OpCheck& check) {
  const DType type = check.input(0).type;
  const bool can_be_unsigned = check.edition() != Edition::Tosa10 && !isFloat(type) && type != Bool;
  check.failIf(check.attributes().input_unsigned && !can_be_unsigned, kUnsigned, type);
  return checkSameShape(check);
}

void evaluate(OpContext& context) {
  const DType type = context.declaredOutput().type;
  // No cast from Int64 widens, so its sign never matters.
  if (context.attributes().input_unsigned && context.input(0).type() != Int64) {
    const int bits = bitWidth(context.input(0).type());
    return forEachChunk<int64_t>(context, 1, [&](IntegerChunk& c) {
      c.result = c.a.unaryExpr([&](int64_t value) { return zeroExtend(value, bits); });
    });
  }
  // Storing does all that the other casts need: it tests for zero, truncates, rounds to nearest, or
  // finds each block's scale.
  if (!hasFloatInput(context) || isFloat(type))
    return convertElements(context.input(0), context.output());

  const IntegerRange range = signedRange(bitWidth(type));
  const auto saturate = [&](double value) {
    const double clipped =
        std::clamp(value, static_cast<double>(range.lowest), static_cast<double>(range.highest));
    return std::isnan(value) ? 0 : static_cast<int64_t>(std::nearbyint(clipped));
  };
  forEachChunk<double, int64_t>(context, 1, [&](Chunk<double, int64_t>& c) {
    if (type == Bool) {
      c.result = (c.a != 0).cast<int64_t>();
      return;
    }
    c.require(!c.a.isNaN(), kNan, c.a, type);
    c.result = c.a.unaryExpr(saturate);
  });
}

/// The bound of a cast from scaled values is each one's scale.
void giveScales(OpContext& context, const Tensor& scales) {
  Tensor& output = context.output();
  for (int64_t block = 0; block < scales.size(); ++block) {
    std::fill_n(output.mutableData<double>() + block * kBlockSize, kBlockSize,
                realAt(scales, block));
  }
}

void bound(OpContext& context) {
  if (isBlockScaled(context.input(0).type())) return giveScales(context, context.input(0).scales());
  evaluate(context);
}

Accuracy accuracy(const OpContext& context) {
  if (isBlockScaled(context.input(0).type())) return {.kind = Accuracy::Kind::FromBlock};
  if (isBlockScaled(context.declaredOutput().type)) return accuracyToBlocks(context);
  Accuracy rule = withinHalfUlp(context);
  // Between floats, rounding toward zero is allowed too.
  if (rule.kind == Accuracy::Kind::Ulp && hasFloatInput(context)) rule.ulp_lower = 1;
  return rule;
}

Variation variation(const Attributes& attributes, DType input, DType output) {
  if (isBlockScaled(output)) return Variation::BlockQuantised;
  if (attributes.input_unsigned) return Variation::Irregular;
  if (output == Bool) return Variation::TurnsAtZero;
  const bool wraps = !isFloat(input) && !isFloat(output) && bitWidth(output) < bitWidth(input);
  return wraps ? Variation::Irregular : Variation::Monotone;
}

void transfer(RangeContext& context) {
  const DType from = context.inputType();
  const DType to = context.outputType();
  const bool checks_nan = isFloat(from) && !isFloat(to) && to != Bool;
  if (!checks_nan) context.exempt(kNan);
  // A block's scale depends on all its elements, and so does their error.
  if (isBlockScaled(from) || isBlockScaled(to)) return;
  const Accuracy rule = context.accuracy();
  const Range any = anyValue(to);
  context.mapElements(1, [&](std::span<const Range> x) {
    const Range value =
        context.attributes().input_unsigned ? zeroExtended(x[0], bitWidth(from)) : x[0];
    if (to == Bool) return booleans(value.has(0), !value.isSingle() || value.lowest != 0);
    if (isFloat(to))
      return withinUlps(to, rule, value.is_real ? value : Range::reals(value.low(), value.high()));
    if (!checks_nan) return wrappedTo(to, value);
    if (!context.require(kNan, value, Range::reals(-HUGE_VAL, HUGE_VAL), 0)) return any;
    const auto rounded = [&](double end) {
      return static_cast<WideInteger>(std::nearbyint(std::clamp(end, any.low(), any.high())));
    };
    return Range::integers(rounded(value.low()), rounded(value.high()));
  });
}

std::vector<TypeRow> castsFrom(DType from, std::initializer_list<DType> targets) {
  std::vector<TypeRow> rows;
  for (const DType to : targets) rows.push_back(TypeRow({from, to}));
  return rows;
}

std::vector<TypeRow> draftCasts() {
  std::vector<TypeRow> rows = castsFrom(Bool, {Int64, Fp32}) + castsFrom(Int32, {Int64}) +
                              castsFrom(Int64, {Bool, Int32}) + castsFrom(Fp32, {Bool});
  for (const DType scaled : kBlockScaledTypes) {
    for (const DType plain : {Fp8E4M3, Fp8E5M2, Fp16, Bf16, Fp32})
      rows.insert(rows.end(), {TypeRow({plain, scaled}), TypeRow({scaled, plain})});
  }
  return draftRows(rows);
}

OpDef separateScalesCast(Op op) {
  OpDef def{
      .op = op,
      .family = Family::BlockScaled,
      .window = kNoWindow,
      .variation = op == Op::CastToBlockScaled ? Variation::BlockQuantised : Variation::Unknown,
      .inputs = {anyRank(Role::Data, "input_data", 0, 1)},
      .outputs = {anyRank(Role::Data, "output_data", 1, 1)},
      .limits_operand_rank = true,
      .rules = {&kBlockSizeRule, &kWholeBlocksRule}};
  for (const DType plain : {Bf16, Fp32}) {
    for (const DType scaled : kBlockScaledTypes) {
      std::vector columns{plain, valueTypeOf(scaled)};
      if (op == Op::CastFromBlockScaled) std::ranges::reverse(columns);
      def.rows.push_back(scaledValuesRow(columns));
    }
  }
  return def;
}

OpDef castToBlockScaled() {
  OpDef def = separateScalesCast(Op::CastToBlockScaled);
  def.outputs.push_back(scalesOf(def.outputs[0], "output_scale"));
  def.check = [](OpCheck& check) {
    checkBlockSize(check);
    if (!checkWholeBlocks(check, "input_data", check.input(0).shape)) return std::vector<Shape>();
    return withScaleShapes(check, checkSameShape(check));
  };
  def.evaluate = [](OpContext& context) {
    const DType type = blockScaledOf(context.declaredOutput().type);
    Tensor joined = Tensor::zeros(type, storageIn(context.mode(), type), context.input(0).shape());
    convertElements(context.input(0), joined);
    context.setOutput(0, joined.values());
    context.setOutput(1, joined.scales());
  };
  def.accuracy = accuracyToBlocks;
  return def;
}

OpDef castFromBlockScaled() {
  OpDef def = separateScalesCast(Op::CastFromBlockScaled);
  def.inputs.push_back(scalesOf(def.inputs[0], "input_scale"));
  def.rules.push_back(&kScaleShapeRule);
  def.check = [](OpCheck& check) {
    checkBlockSize(check);
    checkScales(check, 0);
    return checkSameShape(check);
  };
  def.evaluate = [](OpContext& context) {
    convertElements(Tensor::blockScaled(context.input(0), context.input(1)), context.output());
  };
  def.bound = [](OpContext& context) { giveScales(context, context.input(1)); };
  def.accuracy = [](const OpContext&) { return Accuracy{.kind = Accuracy::Kind::FromBlock}; };
  return def;
}

}  // namespace

std::vector<OpDef> defineCast() {
  const auto rows = castsFrom(Bool, {Int8, Int16, Int32}) +
                    castsFrom(Int8, {Bool, Int16, Int32, Fp16, Bf16, Fp32}) +
                    castsFrom(Int16, {Bool, Int8, Int32, Fp16, Bf16, Fp32}) +
                    castsFrom(Int32, {Bool, Int8, Int16, Fp16, Bf16, Fp32}) +
                    castsFrom(Fp8E4M3, {Fp16, Bf16, Fp32}) +
                    castsFrom(Fp8E5M2, {Fp16, Bf16, Fp32}) +
                    castsFrom(Fp16, {Int8, Int16, Int32, Fp8E4M3, Fp8E5M2, Fp32}) +
                    castsFrom(Bf16, {Int8, Int16, Int32, Fp8E4M3, Fp8E5M2, Fp32}) +
                    castsFrom(Fp32, {Int8, Int16, Int32, Fp8E4M3, Fp8E5M2, Fp16, Bf16});
  OpDef def = unaryOperator(Op::Cast, Variation::Monotone, rows + draftCasts(), evaluate,
                            {&kNan, &kUnsigned});
  def.inputs = {anyRank(Role::Data, "input")};
  def.outputs = {anyRank(Role::Data, "output", 1)};
  def.variation_for = variation;
  def.check = check;
  def.bound = bound;
  def.accuracy = accuracy;
  def.transfer = transfer;
  return {def, castToBlockScaled(), castFromBlockScaled()};
}

}  // namespace assay
