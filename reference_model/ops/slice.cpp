#include "core/arithmetic.h"
#include "core/elements.h"
#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/data_movement.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

constexpr Rule kStart{"negative-start", CheckKind::ErrorIf,
                      "along axis {axis} the start is {start}, but must not be negative"};
constexpr Rule kSize{"size", CheckKind::ErrorIf,
                     "along axis {axis} the size is {size}, but must be at least 1"};
constexpr Rule kOutside{
    "outside-input", CheckKind::ErrorIf,
    "along axis {axis}, start {start} plus size {size} passes the input's {length}"};
constexpr Rule kBlockStart{
    "block-start", CheckKind::ErrorIf,
    "along the last axis the start is {start}, which lies inside a block of 32", Edition::Tosa11};

std::vector<Shape> check(OpCheck& check) {
  const Shape& input = check.input(0).shape;
  const std::optional<Shape> starts = checkedShapeOperand(check, 1, input.size());
  const std::optional<Shape> sizes = checkedShapeOperand(check, 2, input.size());
  if (!starts || !sizes) return {};
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t start = (*starts)[axis];
    const int64_t size = (*sizes)[axis];
    check.failIf(start < 0, kStart, axis, start);
    check.failIf(size < 1, kSize, axis, size);
    check.failIf(saturatingAdd(start, size) > input[axis], kOutside, axis, start, size,
                 input[axis]);
  }
  if (check.edition() != Edition::Tosa10 && isBlockScaled(check.input(0).type))
    check.failIf(starts->back() % kBlockSize != 0, kBlockStart, starts->back());
  return {*sizes};
}

void evaluate(OpContext& context) {
  const Tensor& input = context.input(0);
  const Shape starts = integersOf(context.input(1));
  const Shape strides = stridesOf(input.shape());
  int64_t corner = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) corner += starts[axis] * strides[axis];
  copyBox(context.declaredOutput().shape, readView(input, strides, corner), context.output());
}

}  // namespace

std::vector<OpDef> defineSlice() {
  return {{
      .op = Op::Slice,
      .family = Family::DataLayout,
      .window = kNoWindow,
      .variation = Variation::Increasing,
      .inputs = {anyRank(Role::Data, "input1", 0, 1), shapeOperand("start"), shapeOperand("size")},
      .outputs = {anyRank(Role::Data, "output", 0, 1)},
      .rows = dataMovementRows() + blockScaledRows(),
      .rules = {&kLengthRule, &kStart, &kSize, &kOutside, &kBlockStart},
      .check = check,
      .evaluate = evaluate,
      .transfer = transferMovedElements,
  }};
}

}  // namespace assay
