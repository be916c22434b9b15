#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/data_movement.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

constexpr Rule kNoInput{"no-input", CheckKind::ErrorIf,
                        "the node has {found} operands, but needs at least 1"};
constexpr Rule kInputShape{"input-shape", CheckKind::ErrorIf,
                           "operand {index} has shape {found}, which may differ from the first "
                           "one's {first} only along axis {axis}"};

std::vector<Shape> check(OpCheck& check) {
  if (check.failIf(check.inputCount() == 0, kNoInput, 0) || !checkAxis(check)) return {};
  const int64_t axis = check.attributes().axis;
  const Shape& first = check.input(0).shape;
  Shape result = first;
  for (size_t index = 1; index < check.inputCount(); ++index) {
    const Shape& shape = check.input(index).shape;
    Shape expected = first;
    if (shape.size() == first.size()) expected[axis] = shape[axis];
    if (check.failIf(shape != expected, kInputShape, index, shape, first, axis)) return {};
    result[axis] += shape[axis];
  }
  return {result};
}

void evaluate(OpContext& context) {
  Tensor& output = context.output();
  const int64_t axis = context.attributes().axis;
  const int64_t axis_stride = stridesOf(output.shape())[axis];
  int64_t position = 0;
  for (size_t index = 0; index < context.inputCount(); ++index) {
    const Tensor& input = context.input(index);
    copyBox(input.shape(), readView(input, stridesOf(input.shape())), output,
            position * axis_stride);
    position += input.shape()[axis];
  }
}

}  // namespace

std::vector<OpDef> defineConcat() {
  return {{
      .op = Op::Concat,
      .family = Family::DataLayout,
      .window = kNoWindow,
      .variation = Variation::Increasing,
      .inputs = {listOf(anyRank(Role::Data, "input1", 0, 1))},
      .outputs = {anyRank(Role::Data, "output", 0, 1)},
      .rows = rowsOf({DType::Bool, DType::Int8, DType::Int32}) + rowsOf({DType::Int16}, kExtInt16) +
              rowsOf({DType::Int64}) + fp8Rows() + floatRows() + blockScaledRows(),
      .rules = {&kNoInput, &kAxisRule, &kInputShape},
      .check = check,
      .evaluate = evaluate,
      .transfer = transferMovedElements,
  }};
}

}  // namespace assay
