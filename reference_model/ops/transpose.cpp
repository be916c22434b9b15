#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/data_movement.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

constexpr Rule kPermsRange{"perms-range", CheckKind::ErrorIf,
                           "perms {perms} names axis {axis}, but the input has rank {rank}"};
constexpr Rule kPermsRepeat{"perms-repeat", CheckKind::ErrorIf,
                            "perms {perms} names axis {axis} twice"};
constexpr Rule kBlockAxis{"block-axis", CheckKind::ErrorIf,
                          "perms {perms} moves the last axis, which the scales' blocks run along",
                          Edition::Tosa11};

Shape permuted(const Shape& values, const std::vector<int64_t>& perms) {
  Shape result;
  for (const int64_t axis : perms) result.push_back(values[axis]);
  return result;
}

std::vector<Shape> check(OpCheck& check) {
  const Shape& input = check.input(0).shape;
  const std::vector<int64_t>& perms = check.attributes().perms;
  if (!checkLength(check, "perms", perms, input.size())) return {};
  std::vector<bool> is_used(input.size(), false);
  for (const int64_t axis : perms) {
    if (check.failIf(axis < 0 || axis >= std::ssize(input), kPermsRange, perms, axis,
                     input.size()) ||
        check.failIf(is_used[axis], kPermsRepeat, perms, axis)) {
      return {};
    }
    is_used[axis] = true;
  }
  if (check.edition() != Edition::Tosa10 && isBlockScaled(check.input(0).type))
    check.failIf(perms.back() != std::ssize(input) - 1, kBlockAxis, perms);
  return {permuted(input, perms)};
}

void evaluate(OpContext& context) {
  const Tensor& input = context.input(0);
  const Shape strides = permuted(stridesOf(input.shape()), context.attributes().perms);
  copyBox(context.declaredOutput().shape, readView(input, strides), context.output());
}

}  // namespace

std::vector<OpDef> defineTranspose() {
  return {{
      .op = Op::Transpose,
      .family = Family::DataLayout,
      .window = kNoWindow,
      .variation = Variation::Increasing,
      .inputs = {anyRank(Role::Data, "input1", 0, 1)},
      .outputs = {anyRank(Role::Data, "output", 0, 1)},
      .rows = dataMovementRows() + blockScaledRows(),
      .rules = {&kLengthRule, &kPermsRange, &kPermsRepeat, &kBlockAxis},
      .check = check,
      .evaluate = evaluate,
      .transfer = transferMovedElements,
  }};
}

}  // namespace assay
