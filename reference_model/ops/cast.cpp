#include <cmath>

#include "core/elements.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

constexpr Rule kNan{"nan", CheckKind::Require, "{input} has no value as {type}"};

void evaluate(OpContext& context) {
  const DType type = context.declaredOutput().type;
  // Storing does all that the other casts need: it tests for zero, truncates, or rounds to nearest.
  if (!hasFloatInput(context) || isFloat(type))
    return convertElements(context.input(0), context.output());

  const IntegerRange range = signedRange(bitWidth(type));
  const auto saturate = [&](double value) {
    const double clipped =
        std::clamp(value, static_cast<double>(range.lowest), static_cast<double>(range.highest));
    return std::isnan(value) ? 0 : static_cast<int64_t>(std::nearbyint(clipped));
  };
  forEachChunk<double, int64_t>(context, 1, [&](Chunk<double, int64_t>& c) {
    c.require(!c.a.isNaN(), kNan, c.a, type);
    c.result = c.a.unaryExpr(saturate);
  });
}

Accuracy accuracy(const OpContext& context) {
  Accuracy rule = withinHalfUlp(context);
  // Between floats, rounding toward zero is allowed too.
  if (rule.kind == Accuracy::Kind::Ulp && hasFloatInput(context)) rule.ulp_lower = 1;
  return rule;
}

std::vector<TypeRow> castsFrom(DType from, std::initializer_list<DType> targets) {
  std::vector<TypeRow> rows;
  for (const DType to : targets) rows.push_back(TypeRow({from, to}));
  return rows;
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
  OpDef def = unaryOperator(Op::Cast, rows, evaluate, {&kNan});
  def.inputs = {anyRank("input")};
  def.outputs = {anyRank("output", 1)};
  def.accuracy = accuracy;
  return {def};
}

}  // namespace assay
