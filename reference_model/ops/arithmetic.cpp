// ADD, SUB, INTDIV, MAXIMUM, MINIMUM, ABS and NEGATE.
#include "core/elements.h"
#include "ops/common_checks.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"

namespace assay {
namespace {

constexpr Rule kOverflow{
    "overflow", CheckKind::Require,
    "input1 {input1} and input2 {input2} give {result}, which does not fit INT32"};
constexpr Rule kUnaryOverflow{"overflow", CheckKind::Require,
                              "input1 {input1} gives {result}, which does not fit INT32"};
constexpr Rule kZeroDivisor{"zero-divisor", CheckKind::Require, "{input1} is divided by {input2}"};

void requireInt32(const IntegerChunk& c) {
  c.require(within(c.result, kInt32Range), kOverflow, c.a, c.b, c.result);
}

void add(OpContext& context) {
  if (hasFloatInput(context))
    return forEachChunk<double>(context, 2, [](RealChunk& c) { c.result = c.a + c.b; });
  forEachChunk<int64_t>(context, 2, [](IntegerChunk& c) {
    c.result = c.a + c.b;
    requireInt32(c);
  });
}

void subtract(OpContext& context) {
  if (hasFloatInput(context))
    return forEachChunk<double>(context, 2, [](RealChunk& c) { c.result = c.a - c.b; });
  forEachChunk<int64_t>(context, 2, [](IntegerChunk& c) {
    c.result = c.a - c.b;
    requireInt32(c);
  });
}

void divide(OpContext& context) {
  forEachChunk<int64_t>(context, 2, [](IntegerChunk& c) {
    c.require(c.b != 0, kZeroDivisor, c.a, c.b);
    c.result = c.a.binaryExpr(c.b, [](int64_t a, int64_t b) { return b == 0 ? 0 : a / b; });
    requireInt32(c);
  });
}

template <class T>
void extremeOf(OpContext& context) {
  const auto pick = context.op() == Op::Maximum ? maximumOf<T> : minimumOf<T>;
  const bool ignore_nan = context.ignoresNan();
  forEachChunk<T>(context, 2, [&](Chunk<T>& c) {
    c.result = c.a.binaryExpr(c.b, [&](T a, T b) { return pick(a, b, ignore_nan); });
  });
}

void extreme(OpContext& context) {
  return hasFloatInput(context) ? extremeOf<double>(context) : extremeOf<int64_t>(context);
}

void absolute(OpContext& context) {
  if (hasFloatInput(context))
    return forEachChunk<double>(context, 1, [](RealChunk& c) { c.result = c.a.abs(); });
  forEachChunk<int64_t>(context, 1, [](IntegerChunk& c) {
    c.result = c.a.abs();
    c.require(within(c.result, kInt32Range), kUnaryOverflow, c.a, c.result);
  });
}

std::vector<Shape> checkNegate(OpCheck& check) {
  checkZeroPoint(check, 1);
  checkZeroPoint(check, 2);
  return checkSameShape(check);
}

void negate(OpContext& context) {
  if (hasFloatInput(context))
    return forEachChunk<double>(context, 1, [](RealChunk& c) { c.result = -c.a; });
  const int64_t zero_points = integerAt(context.input(1), 0) + integerAt(context.input(2), 0);
  const IntegerRange range = signedRange(bitWidth(context.input(0).type()));
  forEachChunk<int64_t>(context, 1, [&](IntegerChunk& c) {
    c.result = zero_points - c.a;
    c.require(within(c.result, kInt32Range), kUnaryOverflow, c.a, c.result);
    c.result = c.result.max(range.lowest).min(range.highest);
  });
}

OpDef sumOperator(Op op, void (*evaluate)(OpContext&)) {
  OpDef def =
      binaryOperator(op, rowsOf({DType::Int32}, kAnyProfile) + floatRows(), evaluate, {&kOverflow});
  def.accuracy = withinHalfUlp;
  return def;
}

OpDef extremeOperator(Op op) {
  OpDef def = binaryOperator(op, rowsOf({DType::Int32}) + floatRows(), extreme);
  def.attributes = {"nan_mode"};
  return def;
}

OpDef negateOperator() {
  OpDef def =
      unaryOperator(Op::Negate, rowsOf({DType::Int8, DType::Int16, DType::Int32}) + floatRows(),
                    negate, {&kZeroPointRule, &kUnaryOverflow});
  def.inputs = {anyRank("input1"), singleConstant("input1_zp", 0), singleConstant("output_zp", 0)};
  def.check = checkNegate;
  return def;
}

}  // namespace

std::vector<OpDef> defineArithmetic() {
  return {
      sumOperator(Op::Add, add),
      sumOperator(Op::Sub, subtract),
      binaryOperator(Op::Intdiv, rowsOf({DType::Int32}, kAnyProfile), divide,
                     {&kZeroDivisor, &kOverflow}),
      extremeOperator(Op::Maximum),
      extremeOperator(Op::Minimum),
      unaryOperator(Op::Abs, rowsOf({DType::Int32}) + floatRows(), absolute, {&kUnaryOverflow}),
      negateOperator(),
  };
}

}  // namespace assay
