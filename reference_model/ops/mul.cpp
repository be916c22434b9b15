#include "core/elements.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/range_context.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

constexpr Rule kShiftRange{"shift-range", CheckKind::Require,
                           "shift is {shift}, but must be 0 to 63"};
constexpr Rule kShiftType{"shift-type", CheckKind::Require,
                          "shift is {shift}, but only INT32 may have one, not {type}"};
constexpr Rule kOverflow{
    "overflow", CheckKind::Require,
    "{input1} times {input2}, shifted by {shift}, is {result}, which does not fit INT32"};

constexpr IntegerRange kShifts{0, 63};

void checkShift(OpContext& context) {
  if (!context.input(2)) return;
  const DType type = context.input(0).type();
  const int64_t shift = integerAt(context.input(2), 0);
  context.require(kShifts.contains(shift), kShiftRange, OpContext::kWholeNode, shift);
  context.require(type == Int32 || shift == 0, kShiftType, OpContext::kWholeNode, shift, type);
}

void evaluate(OpContext& context) {
  checkShift(context);
  const DType type = context.input(0).type();
  const int64_t requested = integerAt(context.input(2), 0);
  if (isFloat(type))
    return forEachChunk<double>(context, 2, [](RealChunk& c) { c.result = c.a * c.b; });
  const int shift = type == Int32 ? static_cast<int>(kShifts.clip(requested)) : 0;
  forEachChunk<int64_t>(context, 2, [&](IntegerChunk& c) {
    c.result = (c.a.cast<uint64_t>() * c.b.cast<uint64_t>()).cast<int64_t>();
    // Without a shift the result is the product's low bits, which is no overflow.
    if (shift == 0) return;
    c.result = c.result.unaryExpr([&](int64_t product) { return roundingShift(product, shift); });
    c.require(within(c.result, kInt32Range), kOverflow, c.a, c.b, shift, c.result);
  });
}

void transfer(RangeContext& context) {
  const DType type = context.outputType();
  const bool may_shift = context.inputType() == Int32;
  const Range shifts = context.input(2).hull();
  bool is_defined = context.require(kShiftRange, shifts, Range::integers(kShifts), 2);
  if (may_shift) {
    context.exempt(kShiftType);
  } else {
    is_defined = context.require(kShiftType, shifts, Range::integer(0), 2) && is_defined;
  }
  if (!may_shift || shifts == Range::integer(0)) context.exempt(kOverflow);
  if (!is_defined) return;

  const Accuracy accuracy = context.accuracy();
  context.mapElements(2, [&](std::span<const Range> x) {
    const Range product = context.hasEqualOperands() ? squareOf(x[0]) : x[0] * x[1];
    if (isFloat(type)) return withinUlps(type, accuracy, product);
    Range result;
    for (auto shift = static_cast<int>(shifts.lowest); shift <= shifts.highest; ++shift) {
      const Range shifted = shiftedRight(product, shift, true);
      if (shift > 0) context.require(kOverflow, shifted, anyValue(type));
      result = join(result, wrappedTo(type, shifted));
    }
    return result;
  });
}

}  // namespace

std::vector<OpDef> defineMul() {
  const std::vector<TypeRow> rows = {
      {{Int8, Int32}},  {{Int16, Int32}}, {{Int32, Int32}, kAnyProfile},
      {{Int64, Int64}}, {{Fp16, Fp16}},   {{Bf16, Bf16}},
      {{Fp32, Fp32}}};
  OpDef def = binaryOperator(Op::Mul, Variation::Multilinear, rows, evaluate,
                             {&kShiftRange, &kShiftType, &kOverflow});
  def.inputs.push_back(singleConstant(Role::Shift, "shift", 0, Int8));
  def.outputs = {anyRank(Role::Data, "output", 1)};
  def.variation_for = [](const Attributes&, DType input, DType) {
    const bool may_wrap = input == Int32 || input == Int64;
    return may_wrap ? Variation::Irregular : Variation::Multilinear;
  };
  def.check_known = checkShift;
  def.accuracy = asRounded;
  def.transfer = transfer;
  return {def};
}

}  // namespace assay
