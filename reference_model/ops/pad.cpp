#include "core/arithmetic.h"
#include "core/elements.h"
#include "ops/common_checks.h"
#include "ops/data_movement.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

constexpr Rule kNegative{"negative-padding", CheckKind::ErrorIf,
                         "padding is {padding}, but no entry may be negative"};

std::vector<Shape> check(OpCheck& check) {
  Shape shape = check.input(0).shape;
  const std::optional<Shape> padding = checkedShapeOperand(check, 1, 2 * shape.size());
  if (!padding) return {};
  if (check.failIf(*std::min_element(padding->begin(), padding->end()) < 0, kNegative, *padding))
    return {};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] =
        saturatingAdd(shape[axis], saturatingAdd((*padding)[2 * axis], (*padding)[2 * axis + 1]));
  }
  return {shape};
}

void evaluate(OpContext& context) {
  const Tensor& input = context.input(0);
  Tensor& output = context.output();
  copyBox(output.shape(), readView(context.input(2), Shape(output.rank(), 0)), output);

  const Shape padding = integersOf(context.input(1));
  const Shape strides = stridesOf(output.shape());
  int64_t corner = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) corner += padding[2 * axis] * strides[axis];
  copyBox(input.shape(), readView(input, stridesOf(input.shape())), output, corner);
}

}  // namespace

std::vector<OpDef> definePad() {
  return {{
      .op = Op::Pad,
      .family = Family::DataLayout,
      .window = kNoWindow,
      .variation = Variation::Increasing,
      .inputs = {anyRank(Role::Data, "input1", 0, 1), shapeOperand("padding"),
                 singleConstant(Role::PadValue, "pad_const", 0)},
      .outputs = {anyRank(Role::Data, "output", 0, 1)},
      .rows = dataMovementRows(),
      .rules = {&kLengthRule, &kNegative},
      .check = check,
      .evaluate = evaluate,
      .transfer = transferMovedElements,
  }};
}

}  // namespace assay
