#include "core/shape.h"
#include "ops/common_checks.h"
#include "ops/op_context.h"
#include "ops/op_def.h"

namespace assay {
namespace {

constexpr Rule kElementCount{"element-count", CheckKind::ErrorIf,
                             "the input has {input} elements, but the output has {output}"};

std::vector<Shape> check(OpCheck& check) {
  const TensorDecl& output = check.output();
  const bool is_unresolved = check.isUnresolved(output);
  const auto check_count = [&](const Shape& shape) {
    const int64_t before = elementCount(check.input(0).shape);
    check.failIf(before != elementCount(shape), kElementCount, before, elementCount(shape));
  };
  if (!is_unresolved) check_count(output.shape);
  const size_t rank =
      is_unresolved && output.unranked ? check.input(1).shape[0] : output.shape.size();
  std::optional<Shape> shape = checkedShapeOperand(check, 1, rank);
  if (shape && is_unresolved) check_count(*shape);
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
