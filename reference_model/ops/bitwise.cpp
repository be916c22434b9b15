// The operators on bits and booleans: AND, OR, XOR, NOT, the three shifts, and CLZ.
#include <bit>

#include "ops/common_checks.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"

namespace assay {
namespace {

constexpr Rule kShiftRange{"shift-range", CheckKind::Require,
                           "{input1} is shifted by {input2}, but {type} allows 0 to {limit}"};

// Booleans are stored as 0 and 1, so the bitwise kernels serve the logical operators too.
template <class Function>
void combine(OpContext& context) {
  forEachChunk<int64_t>(context, 2,
                        [](IntegerChunk& c) { c.result = c.a.binaryExpr(c.b, Function()); });
}

void invert(OpContext& context) {
  const int64_t all_ones = context.op() == Op::LogicalNot ? 1 : -1;
  forEachChunk<int64_t>(context, 1, [&](IntegerChunk& c) { c.result = all_ones - c.a; });
}

uint64_t asUnsigned(int64_t value, int bits) {
  return static_cast<uint64_t>(bits == 64 ? value : zeroExtend(value, bits));
}

void countLeadingZeros(OpContext& context) {
  const int bits = bitWidth(context.input(0).type());
  forEachChunk<int64_t>(context, 1, [&](IntegerChunk& c) {
    c.result = c.a.unaryExpr(
        [&](int64_t a) -> int64_t { return std::countl_zero(asUnsigned(a, bits)) - (64 - bits); });
  });
}

void shift(OpContext& context) {
  const DType type = context.input(0).type();
  const int bits = bitWidth(type);
  const IntegerRange amounts{0, bits - 1};
  const Op op = context.op();
  const bool round = context.attributes().round;
  const auto shifted = [&](int64_t value, int64_t requested) {
    const auto amount = static_cast<int>(amounts.clip(requested));
    if (op == Op::LogicalLeftShift) return value << amount;
    if (op == Op::LogicalRightShift) return static_cast<int64_t>(asUnsigned(value, bits) >> amount);
    return round && amount > 0 ? roundingShift(value, amount) : value >> amount;
  };
  forEachChunk<int64_t>(context, 2, [&](IntegerChunk& c) {
    c.require(within(c.b, amounts), kShiftRange, c.a, c.b, type, amounts.highest);
    c.result = c.a.binaryExpr(c.b, shifted);
  });
}

void checkKnownAmounts(OpContext& context) {
  const DType type = context.input(0).type();
  const IntegerRange amounts{0, bitWidth(type) - 1};
  forEachKnown<int64_t>(context, 1, [&](int64_t element, int64_t amount) {
    context.require(amounts.contains(amount), kShiftRange, element, kAnyValue, amount, type,
                    amounts.highest);
  });
}

OpDef shiftOperator(Op op, std::vector<TypeRow> rows) {
  OpDef def = binaryOperator(op, Variation::Irregular, std::move(rows), shift, {&kShiftRange});
  def.check_known = checkKnownAmounts;
  return def;
}

}  // namespace

std::vector<OpDef> defineBitwise() {
  using enum Variation;
  const auto integers = rowsOf({DType::Int8, DType::Int16, DType::Int32, DType::Int64});
  const auto in_both_profiles =
      rowsOf({DType::Int8, DType::Int16, DType::Int32, DType::Int64}, kAnyProfile);
  const auto booleans = rowsOf({DType::Bool});
  OpDef arithmetic_shift = shiftOperator(Op::ArithmeticRightShift, integers);
  arithmetic_shift.check = [](OpCheck& check) {
    if (check.attributes().round) check.needProfile(kProInt);
    return checkBroadcast(check);
  };
  return {
      binaryOperator(Op::BitwiseAnd, Irregular, integers, combine<std::bit_and<int64_t>>),
      binaryOperator(Op::BitwiseOr, Irregular, integers, combine<std::bit_or<int64_t>>),
      binaryOperator(Op::BitwiseXor, Irregular, integers, combine<std::bit_xor<int64_t>>),
      unaryOperator(Op::BitwiseNot, Monotone, integers, invert),
      binaryOperator(Op::LogicalAnd, Monotone, booleans, combine<std::bit_and<int64_t>>),
      binaryOperator(Op::LogicalOr, Monotone, booleans, combine<std::bit_or<int64_t>>),
      binaryOperator(Op::LogicalXor, Irregular, booleans, combine<std::bit_xor<int64_t>>),
      unaryOperator(Op::LogicalNot, Monotone, booleans, invert),
      shiftOperator(Op::LogicalLeftShift, in_both_profiles),
      shiftOperator(Op::LogicalRightShift, in_both_profiles),
      arithmetic_shift,
      unaryOperator(Op::Clz, Irregular, rowsOf({DType::Int32, DType::Int64}), countLeadingZeros),
  };
}

}  // namespace assay
