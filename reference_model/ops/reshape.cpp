#include "core/shape.h"
#include "ops/common_checks.h"
#include "ops/op_context.h"
#include "ops/op_def.h"

namespace assay {
namespace {

constexpr Rule kElementCount{"element-count", CheckKind::ErrorIf,
                             "the input has {input} elements, but the output has {output}"};

std::vector<Shape> check(OpCheck& check) {
  const Shape& declared = check.output().shape;
  const int64_t before = elementCount(check.input(0).shape);
  const int64_t after = elementCount(declared);
  check.failIf(before != after, kElementCount, before, after);
  std::optional<Shape> shape = checkedShapeOperand(check, 1, declared.size());
  if (!shape) return {};
  return {*shape};
}

void evaluate(OpContext& context) {
  context.setOutput(0, context.input(0).reshaped(context.declaredOutput().shape));
}

}  // namespace

std::vector<OpDef> defineReshape() {
  return {{
      .op = Op::Reshape,
      .inputs = {anyRank("input1"), shapeOperand("shape")},
      .outputs = {anyRank("output")},
      .rows = dataMovementRows(),
      .limits_operand_rank = true,
      .rules = {&kElementCount, &kLengthRule},
      .check = check,
      .evaluate = evaluate,
  }};
}

}  // namespace assay
