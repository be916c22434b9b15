// ADD, SUB, INTDIV, MAXIMUM, MINIMUM, ABS and NEGATE.
#include "core/elements.h"
#include "ops/common_checks.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/range_context.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

constexpr Rule kOverflow{
    "overflow", CheckKind::Require,
    "input1 {input1} and input2 {input2} give {result}, which does not fit {type}"};
constexpr Rule kUnaryOverflow{"overflow", CheckKind::Require,
                              "input1 {input1} gives {result}, which does not fit {type}"};
constexpr Rule kZeroDivisor{"zero-divisor", CheckKind::Require, "{input1} is divided by {input2}"};

/// Computes a chunk from `exact(a, b)`, and checks that each result fits the type.
template <size_t kOperands, class Exact>
void computeChecked(IntegerChunk& c, Exact exact) {
  const DType type = c.context.input(0).type();
  const IntegerRange range = signedRange(bitWidth(type));
  for (Eigen::Index i = 0; i < c.result.size(); ++i) {
    const WideInteger result = exact(c.a[i], c.b[i]);
    c.result[i] = static_cast<int64_t>(result);
    if (range.lowest <= result && result <= range.highest) continue;
    if (kOperands == 1) {
      c.context.require(false, kUnaryOverflow, c.first_element + i, c.a[i], result, type);
    } else {
      c.context.require(false, kOverflow, c.first_element + i, c.a[i], c.b[i], result, type);
    }
  }
}

void add(OpContext& context) {
  if (hasFloatInput(context))
    return forEachChunk<double>(context, 2, [](RealChunk& c) { c.result = c.a + c.b; });
  forEachChunk<int64_t>(context, 2,
                        [](IntegerChunk& c) { computeChecked<2>(c, std::plus<WideInteger>()); });
}

void subtract(OpContext& context) {
  if (hasFloatInput(context))
    return forEachChunk<double>(context, 2, [](RealChunk& c) { c.result = c.a - c.b; });
  forEachChunk<int64_t>(context, 2,
                        [](IntegerChunk& c) { computeChecked<2>(c, std::minus<WideInteger>()); });
}

void divide(OpContext& context) {
  forEachChunk<int64_t>(context, 2, [](IntegerChunk& c) {
    c.require(c.b != 0, kZeroDivisor, c.a, c.b);
    computeChecked<2>(c, [](int64_t a, int64_t b) -> WideInteger {
      if (b == -1) return -WideInteger{a};
      return b == 0 ? 0 : a / b;
    });
  });
}

void checkKnownDivisor(OpContext& context) {
  forEachKnown<int64_t>(context, 1, [&](int64_t element, int64_t divisor) {
    context.require(divisor != 0, kZeroDivisor, element, kAnyValue, divisor);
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
    computeChecked<1>(c, [](WideInteger a, int64_t) { return a < 0 ? -a : a; });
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
  const int bits = bitWidth(context.input(0).type());
  forEachChunk<int64_t>(context, 1, [&](IntegerChunk& c) {
    // The narrow types are computed in 32 bits, and so saturate where the wide ones overflow.
    if (bits >= 32) return computeChecked<1>(c, [](WideInteger a, int64_t) { return -a; });
    const IntegerRange range = signedRange(bits);
    c.result = (zero_points - c.a).max(range.lowest).min(range.highest);
  });
}

Range checkedResult(RangeContext& context, const Rule& rule, const Range& exact) {
  context.require(rule, exact, anyValue(context.outputType()));
  return wrappedTo(context.outputType(), exact);
}

void transferSum(RangeContext& context) {
  const DType type = context.outputType();
  const Accuracy accuracy = context.accuracy();
  if (isFloat(type)) context.exempt(kOverflow);
  context.mapElements(2, [&](std::span<const Range> x) {
    const Range exact = context.op() == Op::Add ? x[0] + x[1] : context.asDifference(x[0] - x[1]);
    return isFloat(type) ? withinUlps(type, accuracy, exact)
                         : checkedResult(context, kOverflow, exact);
  });
}

void transferDivide(RangeContext& context) {
  const Range any = anyValue(context.outputType());
  context.mapElements(2, [&](std::span<const Range> x) {
    const bool is_defined = context.require(kZeroDivisor, x[1], withoutZero(any), 1);
    Range quotient;
    for (const Range& divisor : {between(x[1], any.lowest, -1), between(x[1], 1, any.highest)}) {
      if (!divisor.isEmpty()) quotient = join(quotient, overCorners(x[0], divisor, std::divides()));
    }
    quotient = checkedResult(context, kOverflow, quotient);
    return is_defined ? quotient : any;
  });
}

void transferExtreme(RangeContext& context) {
  context.mapElements(2, [&](std::span<const Range> x) {
    return context.op() == Op::Maximum ? maximumOf(x[0], x[1], context.ignoresNan())
                                       : minimumOf(x[0], x[1], context.ignoresNan());
  });
}

void transferAbsolute(RangeContext& context) {
  if (context.hasFloatInput()) context.exempt(kUnaryOverflow);
  context.mapElements(1, [&](std::span<const Range> x) {
    if (x[0].is_real) return absoluteOf(x[0]);
    return checkedResult(context, kUnaryOverflow, absoluteOf(x[0]));
  });
}

void transferNegate(RangeContext& context) {
  const int bits = bitWidth(context.inputType());
  if (context.hasFloatInput() || bits < 32) context.exempt(kUnaryOverflow);
  context.mapElements(3, [&](std::span<const Range> x) {
    if (x[0].is_real) return -x[0];
    if (bits >= 32) return checkedResult(context, kUnaryOverflow, -x[0]);
    return clipped(x[1] + x[2] - x[0], signedRange(bits));
  });
}

OpDef sumOperator(Op op, void (*evaluate)(OpContext&)) {
  OpDef def =
      binaryOperator(op, Variation::Monotone, rowsOf({Int32, Int64}, kAnyProfile) + floatRows(),
                     evaluate, {&kOverflow});
  def.accuracy = asRounded;
  def.transfer = transferSum;
  return def;
}

OpDef divideOperator() {
  OpDef def = binaryOperator(Op::Intdiv, Variation::Irregular, rowsOf({Int32, Int64}, kAnyProfile),
                             divide, {&kZeroDivisor, &kOverflow});
  def.check_known = checkKnownDivisor;
  def.transfer = transferDivide;
  return def;
}

OpDef extremeOperator(Op op) {
  return withTransfer(
      binaryOperator(op, Variation::Monotone, rowsOf({Int32, Int64}) + floatRows(), extreme),
      transferExtreme);
}

OpDef negateOperator() {
  OpDef def = unaryOperator(Op::Negate, Variation::Monotone,
                            rowsOf({Int8, Int16, Int32, Int64}) + floatRows(), negate,
                            {&kZeroPointRule, &kUnaryOverflow});
  def.inputs = {anyRank(Role::Data, "input1"), singleConstant(Role::InputZeroPoint, "input1_zp", 0),
                singleConstant(Role::OutputZeroPoint, "output_zp", 0)};
  def.check = checkNegate;
  def.transfer = transferNegate;
  return def;
}

}  // namespace

std::vector<OpDef> defineArithmetic() {
  return {
      sumOperator(Op::Add, add),
      sumOperator(Op::Sub, subtract),
      divideOperator(),
      extremeOperator(Op::Maximum),
      extremeOperator(Op::Minimum),
      withTransfer(unaryOperator(Op::Abs, Variation::TurnsAtZero,
                                 rowsOf({Int32, Int64}) + floatRows(), absolute, {&kUnaryOverflow}),
                   transferAbsolute),
      negateOperator(),
  };
}

}  // namespace assay
