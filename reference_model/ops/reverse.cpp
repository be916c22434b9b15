#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/data_movement.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

std::vector<Shape> check(OpCheck& check) {
  checkAxis(check);
  return checkSameShape(check);
}

void evaluate(OpContext& context) {
  const Tensor& input = context.input(0);
  const int64_t axis = context.attributes().axis;
  Shape strides = stridesOf(input.shape());
  const int64_t last_along_axis = (input.shape()[axis] - 1) * strides[axis];
  strides[axis] = -strides[axis];
  copyBox(input.shape(), readView(input, strides, last_along_axis), context.output());
}

}  // namespace

std::vector<OpDef> defineReverse() {
  return {{
      .op = Op::Reverse,
      .family = Family::DataLayout,
      .window = kNoWindow,
      .variation = Variation::Increasing,
      .inputs = {anyRank(Role::Data, "input1", 0, 1)},
      .outputs = {anyRank(Role::Data, "output", 0, 1)},
      .rows = dataMovementRows() + blockScaledRows(),
      .limits_operand_rank = true,
      .rules = {&kAxisRule},
      .check = check,
      .evaluate = evaluate,
      .transfer = transferMovedElements,
  }};
}

}  // namespace assay
