// The operators on bits and booleans: AND, OR, XOR, NOT, the three shifts, and CLZ.
#include <bit>

#include "ops/common_checks.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/range_context.h"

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

/// The bits that all integers of a range have in common.
struct KnownBits {
  uint64_t zeros;
  uint64_t ones;
};

/// For integers of one sign: the high bits that the ends share, and the low bits below the step.
KnownBits knownBitsOf(const Range& range) {
  const auto lowest = static_cast<uint64_t>(range.lowest);
  const uint64_t differing = lowest ^ static_cast<uint64_t>(range.highest);
  uint64_t known = ~uint64_t{0};
  if (differing != 0)
    known = ~(known >> std::countl_zero(differing)) | ((1U << std::countr_zero(range.step)) - 1);
  return {known & ~lowest, known & lowest};
}

Range rangeOf(KnownBits bits) {
  return Range::integers(static_cast<int64_t>(bits.ones), static_cast<int64_t>(~bits.zeros),
                         WideInteger{1} << std::countr_one(bits.zeros | bits.ones));
}

// Each of these takes two ranges of one sign each. Clearing a bit other than the sign makes a
// number smaller.
Range andOf(const Range& a, const Range& b) {
  const KnownBits x = knownBitsOf(a);
  const KnownBits y = knownBitsOf(b);
  const bool is_mixed = (a.lowest < 0) != (b.lowest < 0);
  return between(rangeOf({x.zeros | y.zeros, x.ones & y.ones}), INT64_MIN,
                 is_mixed ? std::max(a.highest, b.highest) : std::min(a.highest, b.highest));
}

Range orOf(const Range& a, const Range& b) {
  const Range all_ones = Range::integer(-1);
  return all_ones - andOf(all_ones - a, all_ones - b);
}

Range xorOf(const Range& a, const Range& b) {
  const KnownBits x = knownBitsOf(a);
  const KnownBits y = knownBitsOf(b);
  return rangeOf(
      {(x.zeros & y.zeros) | (x.ones & y.ones), (x.zeros & y.ones) | (x.ones & y.zeros)});
}

template <Range (*kCombine)(const Range&, const Range&)>
void transferBits(RangeContext& context) {
  context.mapElements(2, [](std::span<const Range> x) {
    Range result;
    for (const Range& a : bySign(x[0])) {
      for (const Range& b : bySign(x[1])) {
        if (!a.isEmpty() && !b.isEmpty()) result = join(result, kCombine(a, b));
      }
    }
    return result;
  });
}

void transferInvert(RangeContext& context) {
  const Range all_ones = Range::integer(context.op() == Op::LogicalNot ? 1 : -1);
  context.mapElements(1, [&](std::span<const Range> x) { return all_ones - x[0]; });
}

void transferLeadingZeros(RangeContext& context) {
  const int bits = bitWidth(context.inputType());
  const auto count = [&](WideInteger value) {
    return bits - static_cast<int>(std::bit_width(static_cast<uint64_t>(value)));
  };
  context.mapElements(1, [&](std::span<const Range> x) {
    const auto [negative, rest] = bySign(x[0]);
    return join(
        negative.isEmpty() ? Range() : Range::integer(0),
        rest.isEmpty() ? Range() : Range::integers(count(rest.highest), count(rest.lowest)));
  });
}

void transferShift(RangeContext& context) {
  const DType type = context.inputType();
  const int bits = bitWidth(type);
  const auto shifted = [&](const Range& values, int amount) {
    if (amount == 0) return values;
    if (context.op() == Op::LogicalLeftShift)
      return wrappedTo(type, values * Range::integer(WideInteger{1} << amount));
    if (context.op() == Op::ArithmeticRightShift)
      return shiftedRight(values, amount, context.attributes().round);
    const auto [negative, rest] = bySign(values);
    return join(shiftedRight(zeroExtended(negative, bits), amount, false),
                shiftedRight(rest, amount, false));
  };
  context.mapElements(2, [&](std::span<const Range> x) {
    if (!context.require(kShiftRange, x[1], Range::integers(0, bits - 1), 1)) return anyValue(type);
    Range result;
    for (auto amount = static_cast<int>(x[1].lowest); amount <= x[1].highest; ++amount) {
      if (x[1].has(amount)) result = join(result, shifted(x[0], amount));
    }
    return result;
  });
}

OpDef shiftOperator(Op op, std::vector<TypeRow> rows) {
  OpDef def = binaryOperator(op, Variation::Irregular, std::move(rows), shift, {&kShiftRange});
  def.check_known = checkKnownAmounts;
  def.transfer = transferShift;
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
      withTransfer(
          binaryOperator(Op::BitwiseAnd, Irregular, integers, combine<std::bit_and<int64_t>>),
          transferBits<andOf>),
      withTransfer(
          binaryOperator(Op::BitwiseOr, Irregular, integers, combine<std::bit_or<int64_t>>),
          transferBits<orOf>),
      withTransfer(
          binaryOperator(Op::BitwiseXor, Irregular, integers, combine<std::bit_xor<int64_t>>),
          transferBits<xorOf>),
      withTransfer(unaryOperator(Op::BitwiseNot, Monotone, integers, invert), transferInvert),
      withTransfer(
          binaryOperator(Op::LogicalAnd, Monotone, booleans, combine<std::bit_and<int64_t>>),
          transferBits<andOf>),
      withTransfer(binaryOperator(Op::LogicalOr, Monotone, booleans, combine<std::bit_or<int64_t>>),
                   transferBits<orOf>),
      withTransfer(
          binaryOperator(Op::LogicalXor, Irregular, booleans, combine<std::bit_xor<int64_t>>),
          transferBits<xorOf>),
      withTransfer(unaryOperator(Op::LogicalNot, Monotone, booleans, invert), transferInvert),
      shiftOperator(Op::LogicalLeftShift, in_both_profiles),
      shiftOperator(Op::LogicalRightShift, in_both_profiles),
      arithmetic_shift,
      withTransfer(unaryOperator(Op::Clz, Irregular, rowsOf({DType::Int32, DType::Int64}),
                                 countLeadingZeros),
                   transferLeadingZeros),
  };
}

}  // namespace assay
