// RESHAPE, and RESHAPE_BLOCK_SCALED, which may have scales as a second operand and result.
#include "core/shape.h"
#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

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
  const size_t operand = check.inputCount() - 1;
  const size_t rank =
      is_unresolved && output.unranked ? check.input(operand).shape[0] : output.shape.size();
  std::optional<Shape> shape = checkedShapeOperand(check, operand, rank);
  if (shape && is_unresolved) check_count(*shape);
  if (!shape) return {};
  return {*shape};
}

std::vector<Shape> checkBlockScaled(OpCheck& node) {
  const bool has_scales = node.outputCount() == 2;
  checkBlockSize(node, has_scales);
  std::vector<Shape> shapes = check(node);
  if (!has_scales) return shapes;
  checkScales(node, 0);
  if (!shapes.empty() && !checkWholeBlocks(node, "output", shapes[0])) return {};
  return withScaleShapes(node, shapes);
}

void evaluate(OpContext& context) {
  for (size_t i = 0; i < context.outputCount(); ++i)
    context.setOutput(i, context.input(i).reshaped(context.declaredOutput(i).shape));
}

void transfer(RangeContext& context) {
  // Only under the same shape do elements still meet those that they were related to.
  if (context.outputCount() == 1 && context.inputShape() == context.declaredOutput().shape)
    return context.setOutput(0, context.rawInput(0));
  context.moveElements();
}

OpDef reshapeBlockScaled() {
  OpDef def{
      .op = Op::ReshapeBlockScaled,
      .family = Family::BlockScaled,
      .window = kNoWindow,
      .variation = Variation::Unknown,
      .inputs = {anyRank(Role::Data, "input"), shapeOperand("new_value_shape")},
      .outputs = {anyRank(Role::Data, "output")},
      .rows = dataMovementRows(),
      .limits_operand_rank = true,
      .rules = {&kElementCount, &kLengthRule, &kBlockSizeRule, &kWholeBlocksRule, &kScaleShapeRule},
      .check = checkBlockScaled,
      .evaluate = evaluate,
      .transfer = transfer,
  };
  addScaledForm(def, scaledValuesRows());
  return def;
}

}  // namespace

std::vector<OpDef> defineReshape() {
  return {{
              .op = Op::Reshape,
              .family = Family::DataLayout,
              .window = kNoWindow,
              .variation = Variation::Increasing,
              .inputs = {anyRank(Role::Data, "input1"), shapeOperand("shape")},
              .outputs = {anyRank(Role::Data, "output")},
              .rows = dataMovementRows() + blockScaledRows(),
              .limits_operand_rank = true,
              .rules = {&kElementCount, &kLengthRule},
              .check = check,
              .evaluate = evaluate,
              .transfer = transfer,
          },
          reshapeBlockScaled()};
}

}  // namespace assay
