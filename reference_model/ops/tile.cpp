#include "core/arithmetic.h"
#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/data_movement.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

std::vector<Shape> check(OpCheck& check) {
  Shape shape = check.input(0).shape;
  const std::optional<Shape> multiples = checkedShapeOperand(check, 1, shape.size());
  if (!multiples) return {};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = saturatingMultiply(shape[axis], (*multiples)[axis]);
  }
  return {shape};
}

/// Each output axis is split in two: the copy, along which the input stands still, and the input's.
void evaluate(OpContext& context) {
  const Tensor& input = context.input(0);
  const Shape input_strides = stridesOf(input.shape());
  Shape box;
  Shape strides;
  for (int axis = 0; axis < input.rank(); ++axis) {
    box.insert(box.end(), {context.output().dim(axis) / input.dim(axis), input.dim(axis)});
    strides.insert(strides.end(), {0, input_strides[axis]});
  }
  Tensor split_output = context.output().reshaped(box);
  copyBox(box, readView(input, strides), split_output);
}

}  // namespace

std::vector<OpDef> defineTile() {
  return {{
      .op = Op::Tile,
      .family = Family::DataLayout,
      .window = kNoWindow,
      .variation = Variation::Increasing,
      .inputs = {anyRank(Role::Data, "input1", 0, 1), shapeOperand("multiples")},
      .outputs = {anyRank(Role::Data, "output", 0, 1)},
      .rows = dataMovementRows() + blockScaledRows(),
      .rules = {&kLengthRule},
      .check = check,
      .evaluate = evaluate,
      .transfer = transferMovedElements,
  }};
}

}  // namespace assay
