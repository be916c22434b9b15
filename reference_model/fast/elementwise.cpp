#include "fast/elementwise.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "core/elements.h"

namespace assay::fast {
namespace {

using Operands = std::span<const Value>;

constexpr IntegerRange kTruths{0, 1};

IntegerRange hullOf(IntegerRange a, IntegerRange b) {
  return {std::min(a.lowest, b.lowest), std::max(a.highest, b.highest)};
}

/// A sum or difference that must fit 32 bits.
Value sum(EpilogueBuilder& builder, const Value& a, const Value& b) {
  const IntegerRange range{a.range.lowest + b.range.lowest, a.range.highest + b.range.highest};
  if (covers(kInt32Range, range)) return builder.apply(LaneOp::Add, {a, b}, range);
  return builder.apply(LaneOp::CheckedAdd, {a, b});
}

Value difference(EpilogueBuilder& builder, const Value& a, const Value& b) {
  const IntegerRange range{a.range.lowest - b.range.highest, a.range.highest - b.range.lowest};
  if (covers(kInt32Range, range)) return builder.apply(LaneOp::Subtract, {a, b}, range);
  return builder.apply(LaneOp::CheckedSubtract, {a, b});
}

Value wrappingProduct(EpilogueBuilder& builder, const Value& a, const Value& b) {
  const auto [lowest, highest] =
      std::minmax({a.range.lowest * b.range.lowest, a.range.lowest * b.range.highest,
                   a.range.highest * b.range.lowest, a.range.highest * b.range.highest});
  const IntegerRange range{lowest, highest};
  return builder.apply(LaneOp::Multiply, {a, b}, covers(kInt32Range, range) ? range : kInt32Range);
}

Value lowerShift(EpilogueBuilder& builder, const NodeView& node, Value value, Value amount) {
  const DType type = node.input(0).type;
  const int bits = bitWidth(type);
  amount = builder.require(amount, {0, bits - 1});
  if (node.op() == Op::ArithmeticRightShift) {
    const LaneOp op = node.attributes().round ? LaneOp::ShiftRightRounding : LaneOp::ShiftRight;
    return builder.apply(op, {value, amount}, rangeOf(type));
  }
  if (node.op() == Op::LogicalLeftShift) {
    return wrapTo(builder, type, builder.apply(LaneOp::ShiftLeft, {value, amount}));
  }
  if (bits < 32) value = builder.apply(LaneOp::And, {value, builder.integer(zeroExtend(-1, bits))});
  return wrapTo(builder, type, builder.apply(LaneOp::ShiftRightLogical, {value, amount}));
}

Value lookUpInt8(EpilogueBuilder& builder, const Tensor& table, const Value& index) {
  const std::span entries(table.data<int8_t>(), 256);
  std::vector<int32_t> words(256 / 4);
  std::rotate_copy(entries.begin(), entries.begin() + 128, entries.end(),
                   reinterpret_cast<int8_t*>(words.data()));
  const auto [lowest, highest] = std::ranges::minmax(entries);
  return builder.apply(LaneOp::LookupInt8, {index}, {lowest, highest}, {.index_mask = 255},
                       std::move(words));
}

/// Looks up entry(i) for each signed index i of nine bits.
template <class Entry>
Value lookUp(EpilogueBuilder& builder, const Value& index, Entry entry) {
  constexpr int32_t kMask = 511;
  std::vector<int32_t> table(kMask + 1);
  for (int32_t i = 0; i <= kMask; ++i) table[i] = entry(signExtend(i, 9));
  const auto [lowest, highest] = std::ranges::minmax(table);
  return builder.apply(LaneOp::Lookup, {index}, {lowest, highest}, {.index_mask = kMask},
                       std::move(table));
}

Value lowerTable(EpilogueBuilder& builder, const Tensor& table, const Value& input) {
  if (table.type() == DType::Int8) return lookUpInt8(builder, table, input);
  const int16_t* middle = table.data<int16_t>() + 256;
  const Value index = builder.apply(LaneOp::ShiftRight, {input, builder.integer(7)});
  const Value fraction = builder.apply(LaneOp::And, {input, builder.integer(127)});
  const Value base = lookUp(builder, index, [&](int64_t i) { return middle[i] * 128; });
  const Value slope = lookUp(builder, index, [&](int64_t i) { return middle[i + 1] - middle[i]; });
  return builder.apply(LaneOp::MultiplyAdd,
                       {builder.require(slope, signedRange(16)), fraction, base}, signedRange(25));
}

Value lowerInteger(EpilogueBuilder& builder, const NodeView& node, Operands operands) {
  const Value& a = operands.front();
  const Value& b = operands.back();
  const IntegerRange whole = rangeOf(node.output().type);
  switch (node.op()) {
    case Op::Add: return sum(builder, a, b);
    case Op::Sub: return difference(builder, a, b);
    case Op::Mul: return wrappingProduct(builder, a, b);
    case Op::Maximum: return builder.apply(LaneOp::Maximum, {a, b}, hullOf(a.range, b.range));
    case Op::Minimum: return builder.apply(LaneOp::Minimum, {a, b}, hullOf(a.range, b.range));
    case Op::Abs:
      return builder.apply(LaneOp::Maximum, {a, difference(builder, builder.integer(0), a)});
    case Op::Negate: {
      const int64_t zero_points = integerAt(node.constant(1), 0) + integerAt(node.constant(2), 0);
      return builder.clamp(difference(builder, builder.integer(zero_points), a), whole);
    }
    case Op::Clamp:
      return builder.clamp(a, IntegerRange{static_cast<int64_t>(node.attributes().min_val),
                                           static_cast<int64_t>(node.attributes().max_val)});
    case Op::BitwiseAnd:
    case Op::LogicalAnd: return builder.apply(LaneOp::And, {a, b}, whole);
    case Op::BitwiseOr:
    case Op::LogicalOr: return builder.apply(LaneOp::Or, {a, b}, whole);
    case Op::BitwiseXor:
    case Op::LogicalXor: return builder.apply(LaneOp::Xor, {a, b}, whole);
    case Op::BitwiseNot: return builder.apply(LaneOp::Xor, {a, builder.integer(-1)}, whole);
    case Op::LogicalNot: return builder.apply(LaneOp::Xor, {a, builder.integer(1)}, whole);
    case Op::Table: return lowerTable(builder, node.constant(1), a);
    case Op::Rescale: return lowerRescale(builder, node, a);
    case Op::ArithmeticRightShift:
    case Op::LogicalLeftShift:
    case Op::LogicalRightShift: return lowerShift(builder, node, a, b);
    default: throw std::logic_error("an integer operator has no instructions");
  }
}

/// RSQRT and POW are computed in fp64 in every mode.
Value inFp64(EpilogueBuilder& builder, const Value& value) {
  return value.lane == DType::Fp32 ? builder.apply(LaneOp::ToFp64, {value}) : value;
}

Value lowerReal(EpilogueBuilder& builder, const NodeView& node, Operands operands) {
  const Value& a = operands.front();
  const Value& b = operands.back();
  const bool ignores_nan = node.ignoresNan();
  const auto rounded = [&](const Value& value) {
    return builder.roundTo(node.output().type, value);
  };
  switch (node.op()) {
    case Op::Maximum:
      return builder.apply(ignores_nan ? LaneOp::MaximumIgnoringNan : LaneOp::Maximum, {a, b});
    case Op::Minimum:
      return builder.apply(ignores_nan ? LaneOp::MinimumIgnoringNan : LaneOp::Minimum, {a, b});
    case Op::Abs: return builder.apply(LaneOp::Abs, {a});
    case Op::Negate: return builder.apply(LaneOp::Negate, {a});
    case Op::Ceil: return builder.apply(LaneOp::Ceil, {a});
    case Op::Floor: return builder.apply(LaneOp::Floor, {a});
    case Op::Clamp: {
      const double low = node.attributes().min_val;
      const double high = node.attributes().max_val;
      const double nan =
          ignores_nan ? minimumOf(low, high, true) : std::numeric_limits<double>::quiet_NaN();
      return builder.clamp(a, Bounds{low, high, nan});
    }
    case Op::Add: return rounded(builder.apply(LaneOp::Add, {a, b}));
    case Op::Sub: return rounded(builder.apply(LaneOp::Subtract, {a, b}));
    case Op::Mul: return rounded(builder.apply(LaneOp::Multiply, {a, b}));
    case Op::Reciprocal:
      return rounded(builder.apply(LaneOp::Divide, {builder.real(a.lane, 1), a}));
    case Op::Exp: return rounded(builder.apply(LaneOp::Exp, {a}));
    case Op::Log: return rounded(builder.apply(LaneOp::Log, {a}));
    case Op::Sin: return rounded(builder.apply(LaneOp::Sin, {a}));
    case Op::Cos: return rounded(builder.apply(LaneOp::Cos, {a}));
    case Op::Tanh: return rounded(builder.apply(LaneOp::Tanh, {a}));
    case Op::Erf: return rounded(builder.apply(LaneOp::Erf, {a}));
    case Op::Sigmoid: return rounded(builder.apply(LaneOp::Sigmoid, {a}));
    case Op::Rsqrt: {
      const Value root = builder.apply(LaneOp::Sqrt, {inFp64(builder, a)});
      return rounded(builder.apply(LaneOp::Divide, {builder.real(DType::Fp64, 1), root}));
    }
    case Op::Pow:
      return rounded(builder.apply(LaneOp::Power, {inFp64(builder, a), inFp64(builder, b)}));
    default: throw std::logic_error("a float operator has no instructions");
  }
}

Value lowerCast(EpilogueBuilder& builder, DType to, Value value) {
  const bool from_integer = value.lane == DType::Int32;
  if (isFloat(to)) {
    // Rounding a wide integer to fp32 first could change its bf16.
    const bool is_wide = builder.mode() != Mode::Normal ||
                         (to == DType::Bf16 && !covers(signedRange(24), value.range));
    if (from_integer) value = builder.apply(is_wide ? LaneOp::ToFp64 : LaneOp::ToFp32, {value});
    value.is_computed = true;
    return builder.roundTo(to, value);
  }
  if (!from_integer)
    return builder.apply(LaneOp::ToInt32, {value}, rangeOf(to), {boundsOf(rangeOf(to))});
  if (to != DType::Bool) return wrapTo(builder, to, value);
  return builder.apply(LaneOp::Select, {value, builder.integer(1), builder.integer(0)}, kTruths);
}

Value lowerSelect(EpilogueBuilder& builder, Operands operands) {
  const auto settled = [&](const Value& value) {
    return value.is_computed && value.lane == DType::Fp32 ? builder.canonical(value) : value;
  };
  Value chosen =
      builder.apply(LaneOp::Select, {operands[0], settled(operands[1]), settled(operands[2])},
                    hullOf(operands[1].range, operands[2].range));
  chosen.is_computed = false;
  return chosen;
}

/// Whether lanes hold the type's very bits, those of NaNs included.
bool keepsBits(Mode mode, DType type) {
  return !isFloat(type) || (mode == Mode::Normal && type == DType::Fp32);
}

size_t operandsByOperator(const NodeView& node) {
  switch (node.op()) {
    case Op::Abs:
    case Op::BitwiseNot:
    case Op::Cast:
    case Op::Ceil:
    case Op::Clamp:
    case Op::Cos:
    case Op::Erf:
    case Op::Exp:
    case Op::Floor:
    case Op::Log:
    case Op::LogicalNot:
    case Op::Negate:
    case Op::Reciprocal:
    case Op::Reshape:
    case Op::Rsqrt:
    case Op::Sigmoid:
    case Op::Sin:
    case Op::Tanh: return 1;
    case Op::Add:
    case Op::ArithmeticRightShift:
    case Op::BitwiseAnd:
    case Op::BitwiseOr:
    case Op::BitwiseXor:
    case Op::Equal:
    case Op::Greater:
    case Op::GreaterEqual:
    case Op::LogicalAnd:
    case Op::LogicalLeftShift:
    case Op::LogicalOr:
    case Op::LogicalRightShift:
    case Op::LogicalXor:
    case Op::Maximum:
    case Op::Minimum:
    case Op::Pow:
    case Op::Sub: return 2;
    case Op::Mul: return node.constant(2) && integerAt(node.constant(2), 0) == 0 ? 2 : 0;
    case Op::Rescale: return canLowerRescale(node) ? 1 : 0;
    case Op::Select: return keepsBits(node.mode(), node.output().type) ? 3 : 0;
    case Op::Table:
      return node.input(1).shape[0] == (node.input(0).type == DType::Int8 ? 256 : 513) ? 1 : 0;
    default: return 0;
  }
}

}  // namespace

Value wrapTo(EpilogueBuilder& builder, DType type, const Value& value) {
  if (covers(rangeOf(type), value.range)) return value;
  const Value spare_bits = builder.integer(32 - bitWidth(type));
  const Value raised = builder.apply(LaneOp::ShiftLeft, {value, spare_bits});
  return builder.apply(LaneOp::ShiftRight, {raised, spare_bits}, rangeOf(type));
}

size_t elementwiseOperands(const NodeView& node) {
  const size_t count = operandsByOperator(node);
  if (count == 0 || !node.hasConstantsFrom(count)) return 0;
  const auto has_lanes = [&](const TensorDecl& tensor) {
    return laneOf(node.mode(), tensor.type) != DType::Unknown;
  };
  return has_lanes(node.input(0)) && has_lanes(node.output()) ? count : 0;
}

Value lowerElementwise(EpilogueBuilder& builder, const NodeView& node, Operands operands) {
  const Value& a = operands.front();
  const Value& b = operands.back();
  switch (node.op()) {
    case Op::Reshape: return a;
    case Op::Cast: return lowerCast(builder, node.output().type, a);
    case Op::Select: return lowerSelect(builder, operands);
    case Op::Equal: return builder.apply(LaneOp::Equal, {a, b}, kTruths);
    case Op::Greater: return builder.apply(LaneOp::Greater, {a, b}, kTruths);
    case Op::GreaterEqual: return builder.apply(LaneOp::GreaterEqual, {a, b}, kTruths);
    default: break;
  }
  return isFloat(node.output().type) ? lowerReal(builder, node, operands)
                                     : lowerInteger(builder, node, operands);
}

}  // namespace assay::fast
