// The operators that compute shapes, and ASSERT_EQUAL_SHAPE.
#include <bit>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

using enum CheckKind;

constexpr Rule kLengthLimit{"length-limit", LevelCheck,
                            "{operand} has {found} entries, but level {level} allows {limit}"};
constexpr Rule kOverflow{"overflow", Require,
                         "input1 {input1} and input2 {input2} give {result}, but at level {level} "
                         "a shape holds {lowest} to {highest}"};
constexpr Rule kDividend{"negative-dividend", Require,
                         "input1 is {input1}, but must not be negative"};
constexpr Rule kDivisor{"divisor", Require, "input2 is {input2}, but must be at least 1"};
constexpr Rule kExponent{"exponent", Require,
                         "the input is {input}, but level {level} allows 0 to {highest}"};
constexpr Rule kLogarithm{"domain", Require, "the input is {input}, but must be at least 1"};
constexpr Rule kUnequal{"unequal", ErrorIf, "shapes {first} and {second} differ in entry {entry}"};
constexpr Rule kNoInput{"no-input", ErrorIf, "the node has {found} operands, but needs at least 1"};
constexpr Rule kEmptyInput{"empty-input", ErrorIf, "operand {index} has no entries"};
constexpr Rule kSliceRange{
    "range", ErrorIf,
    "start is {start} and size is {size}, but they must select 1 or more of {length} entries"};

void checkLengthLimit(OpCheck& check, std::string_view name, const TensorDecl& shape) {
  if (shape.type != DType::Shape || shape.shape.size() != 1) return;
  const LevelLimits& limits = check.limits();
  check.failIf(shape.shape[0] > limits.max_shape_length, kLengthLimit, name, shape.shape[0],
               limits.name, limits.max_shape_length);
}

void checkOperandLengths(OpCheck& check) {
  for (size_t i = 0; i < check.inputCount(); ++i)
    checkLengthLimit(check, findOperator(check.op(), check.edition())->input(i).name,
                     check.input(i));
}

std::vector<Shape> checkEqualLengths(OpCheck& check) {
  checkDimension(check, "the length", 0, 0, 1, 0);
  return checkSameShape(check);
}

/// The exact entry of a binary operator's result, or 0 after a failed REQUIRE.
WideInteger combine(OpContext& context, int64_t entry, int64_t a, int64_t b) {
  switch (context.op()) {
    case Op::AddShape: return WideInteger{a} + b;
    case Op::SubShape: return WideInteger{a} - b;
    case Op::MulShape: return WideInteger{a} * b;
    case Op::MaxShape: return std::max(a, b);
    case Op::MinShape: return std::min(a, b);
    default: break;
  }
  const bool has_dividend = context.require(a >= 0, kDividend, entry, a);
  if (!context.require(b >= 1, kDivisor, entry, b) || !has_dividend) return 0;
  if (context.op() == Op::ModShape) return a % b;
  return context.op() == Op::DivCeilShape ? ceilDivide(a, b) : a / b;
}

bool canOverflow(Op op) { return op == Op::AddShape || op == Op::SubShape || op == Op::MulShape; }

/// A device's tensor_size_t need hold no more than the level says, so a result past that is an
/// overflow.
void evaluateBinary(OpContext& context) {
  const LevelLimits limits = limitsOf(context.environment().level);
  const IntegerRange range{-limits.max_size - 1, limits.max_size};
  Tensor& output = context.output();
  for (int64_t i = 0; i < output.size(); ++i) {
    const int64_t a = integerAt(context.input(0), i);
    const int64_t b = integerAt(context.input(1), i);
    const WideInteger result = combine(context, i, a, b);
    const bool fits = range.lowest <= result && result <= range.highest;
    context.require(fits || !canOverflow(context.op()), kOverflow, i, a, b, result, limits.name,
                    range.lowest, range.highest);
    setInteger(output, i, static_cast<int64_t>(result));
  }
}

void powersOfTwo(OpContext& context) {
  const LevelLimits limits = limitsOf(context.environment().level);
  const IntegerRange exponents{0, std::popcount(static_cast<uint64_t>(limits.max_size)) - 1};
  Tensor& output = context.output();
  for (int64_t i = 0; i < output.size(); ++i) {
    const int64_t value = integerAt(context.input(0), i);
    context.require(exponents.contains(value), kExponent, i, value, limits.name, exponents.highest);
    setInteger(output, i, int64_t{1} << exponents.clip(value));
  }
}

void logarithms(OpContext& context) {
  Tensor& output = context.output();
  for (int64_t i = 0; i < output.size(); ++i) {
    const int64_t value = integerAt(context.input(0), i);
    context.require(value >= 1, kLogarithm, i, value);
    const auto positive = static_cast<uint64_t>(std::max<int64_t>(value, 1));
    const uint64_t halved = context.op() == Op::Log2CeilShape ? positive - 1 : positive / 2;
    setInteger(output, i, static_cast<int64_t>(std::bit_width(halved)));
  }
}

std::vector<Shape> checkAssertion(OpCheck& check) {
  checkEqualLengths(check);
  const Tensor* first = check.value(0);
  const Tensor* second = check.value(1);
  if (check.inError() || first == nullptr || second == nullptr) return {};
  const Shape a = integersOf(*first);
  const Shape b = integersOf(*second);
  for (size_t i = 0; i < a.size(); ++i) {
    const bool broadcasts = check.attributes().allow_broadcast && (a[i] == 1 || b[i] == 1);
    if (check.failIf(a[i] != b[i] && !broadcasts, kUnequal, a, b, i)) break;
  }
  return {};
}

std::vector<Shape> checkConcatenation(OpCheck& check) {
  if (check.failIf(check.inputCount() == 0, kNoInput, 0)) return {};
  int64_t length = 0;
  for (size_t i = 0; i < check.inputCount(); ++i) {
    if (check.failIf(check.input(i).shape[0] == 0, kEmptyInput, i)) return {};
    length += check.input(i).shape[0];
  }
  return {{length}};
}

void concatenate(OpContext& context) {
  std::byte* next = context.output().mutableBytes().data();
  for (size_t i = 0; i < context.inputCount(); ++i)
    next = std::ranges::copy(context.input(i).bytes(), next).out;
}

std::vector<Shape> checkSlice(OpCheck& check) {
  const Tensor* start = check.value(1);
  const Tensor* size = check.value(2);
  if (start == nullptr || size == nullptr) return {};
  const int64_t first = integerAt(*start, 0);
  const int64_t count = integerAt(*size, 0);
  const int64_t length = check.input(0).shape[0];
  if (check.failIf(first < 0 || count < 1 || first + count > length, kSliceRange, first, count,
                   length)) {
    return {};
  }
  return {{count}};
}

void slice(OpContext& context) {
  Tensor& output = context.output();
  std::copy_n(context.input(0).data<int64_t>() + integerAt(context.input(1), 0), output.size(),
              output.mutableData<int64_t>());
}

/// A shape depends on no input's values, so it is simply computed.
void transfer(RangeContext& context) { context.evaluateKnown(); }

OpDef shapeOperator(Op op, std::vector<Operand> inputs, std::vector<const Rule*> rules,
                    std::vector<Shape> (*check)(OpCheck&), void (*evaluate)(OpContext&)) {
  rules.insert(rules.begin(), &kLengthLimit);
  return {.op = op,
          .family = Family::ShapeArithmetic,
          .window = kNoWindow,
          .variation = Variation::Unknown,
          .inputs = std::move(inputs),
          .outputs = {shapeOperand("output")},
          .needs = kAnyProfile | kExtShape,
          .rules = std::move(rules),
          .check_level = checkOperandLengths,
          .check = check,
          .evaluate = evaluate,
          .transfer = transfer};
}

OpDef unary(Op op, const Rule& rule, void (*evaluate)(OpContext&)) {
  return shapeOperator(op, {shapeOperand("input")}, {&rule}, checkSameShape, evaluate);
}

OpDef binary(Op op, std::vector<const Rule*> rules = {}) {
  rules.insert(rules.begin(), &kDimensionRule);
  return shapeOperator(op, {shapeOperand("input1"), shapeOperand("input2")}, std::move(rules),
                       checkEqualLengths, evaluateBinary);
}

OpDef assertion() {
  OpDef def = binary(Op::AssertEqualShape, {&kUnequal});
  def.outputs.clear();
  def.check = checkAssertion;
  def.evaluate = [](OpContext&) {};
  return def;
}

OpDef concatenation() {
  OpDef def = shapeOperator(Op::ConcatShape, {listOf(shapeOperand("input"))},
                            {&kNoInput, &kEmptyInput}, checkConcatenation, concatenate);
  def.check_level = [](OpCheck& check) { checkLengthLimit(check, "output", check.output()); };
  return def;
}

/// Its kernel reads no element.
OpDef dimension() {
  std::vector<TypeRow> rows =
      dataMovementRows() + blockScaledRows() +
      rowsOf({DType::Fp6E3M2, DType::Fp6E2M3, DType::Fp4E2M1, DType::MxInt8, DType::Fp8UE8M0});
  for (TypeRow& row : rows) row.needs |= kExtShape;
  return {
      .op = Op::Dim,
      .family = Family::ShapeArithmetic,
      .window = kNoWindow,
      .variation = Variation::None,
      .inputs = {anyRank(Role::Data, "input1", 0, 1)},
      .outputs = {shapeOperand("output")},
      .rows = std::move(rows),
      .limits_operand_rank = true,
      .rules = {&kAxisRule},
      .check = [](OpCheck& check) { return std::vector<Shape>(checkAxis(check) ? 1 : 0, {1}); },
      .evaluate =
          [](OpContext& context) {
            setInteger(context.output(), 0, context.input(0).shape()[context.attributes().axis]);
          },
      .transfer =
          [](RangeContext& context) {
            const int64_t length = context.inputShape()[context.attributes().axis];
            context.setOutput(
                0, RangeTensor::known(tensorOfIntegers(DType::Shape, {1}, {&length, 1})));
          },
  };
}

}  // namespace

std::vector<OpDef> defineShapeOperators() {
  return {
      binary(Op::AddShape, {&kOverflow}),
      binary(Op::SubShape, {&kOverflow}),
      binary(Op::MulShape, {&kOverflow}),
      binary(Op::MaxShape),
      binary(Op::MinShape),
      binary(Op::ModShape, {&kDividend, &kDivisor}),
      binary(Op::DivCeilShape, {&kDividend, &kDivisor}),
      binary(Op::DivFloorShape, {&kDividend, &kDivisor}),
      unary(Op::Exp2Shape, kExponent, powersOfTwo),
      unary(Op::Log2CeilShape, kLogarithm, logarithms),
      unary(Op::Log2FloorShape, kLogarithm, logarithms),
      shapeOperator(Op::SliceShape,
                    {shapeOperand("input"), singleConstant(Role::Size, "start", 0, DType::Int32),
                     singleConstant(Role::Size, "size", 0, DType::Int32)},
                    {&kSliceRange}, checkSlice, slice),
      assertion(),
      concatenation(),
      dimension(),
  };
}

}  // namespace assay
