#include "ops/elementwise_def.h"

#include "ops/common_checks.h"
#include "ops/op_context.h"

namespace assay {

OpDef unaryOperator(Op op, Variation variation, std::vector<TypeRow> rows,
                    void (*evaluate)(OpContext&), std::vector<const Rule*> rules) {
  return {.op = op,
          .family = Family::Elementwise,
          .window = kNoWindow,
          .variation = variation,
          .inputs = {anyRank(Role::Data, "input1")},
          .outputs = {anyRank(Role::Data, "output")},
          .rows = std::move(rows),
          .limits_operand_rank = true,
          .rules = std::move(rules),
          .check = checkSameShape,
          .evaluate = evaluate};
}

OpDef binaryOperator(Op op, Variation variation, std::vector<TypeRow> rows,
                     void (*evaluate)(OpContext&), std::vector<const Rule*> rules) {
  rules.insert(rules.begin(), {&kBroadcastRankRule, &kBroadcastRule});
  OpDef def = unaryOperator(op, variation, std::move(rows), evaluate, std::move(rules));
  def.inputs.push_back(anyRank(Role::Data, "input2"));
  def.limits_operand_rank = false;
  def.check = checkBroadcast;
  return def;
}

Accuracy withinUlp(const OpContext& context, double ulp) {
  if (!isFloat(context.declaredOutput().type)) return {};
  return {.kind = Accuracy::Kind::Ulp, .ulp = ulp, .ulp_lower = ulp};
}

Accuracy asRounded(const OpContext& context) {
  const bool may_truncate =
      context.edition() != Edition::Tosa10 && context.declaredOutput().type == DType::Bf16;
  return withinUlp(context, may_truncate ? 1 : 0.5);
}

Accuracy withinHalfUlp(const OpContext& context) { return withinUlp(context, 0.5); }

}  // namespace assay
