#include "tests/support/random_graph.h"

#include <cmath>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/float_format.h"
#include "core/shape.h"
#include "tests/support/test_support.h"

namespace assay::test {

using DType::Bool, DType::Int4, DType::Int8, DType::Int16, DType::Int32, DType::Int48;
using DType::Fp16, DType::Bf16, DType::Fp32;
using Value = RandomGraph::Value;

int64_t RandomGraph::channels() {
  if (oneIn(25)) return between(250, 300);
  return oneIn(4) ? 8 * between(1, 10) : between(1, pick({4, 20, 70}));
}

Shape RandomGraph::shape() {
  if (oneIn(30)) return oneIn(2) ? Shape{} : Shape{between(1, 3), between(1000, 5000)};
  Shape shape(between(1, 4));
  for (int64_t& length : shape) length = between(1, 5);
  shape[oneIn(3) ? 0 : shape.size() - 1] = channels();
  return shape;
}

Tensor RandomGraph::elements(DType type, const Shape& shape) {
  Tensor tensor = Tensor::zeros(type, shape);
  const int64_t extreme_one_in = pick<int64_t>({1, 30, INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX});
  if (isFloat(type)) {
    const FloatFormat format = formatOf(type);
    std::vector<double> values(tensor.size());
    for (double& value : values) {
      value = std::ldexp(between(-(1 << 24), 1 << 24), static_cast<int>(between(-26, -21)));
      if (!oneIn(extreme_one_in)) continue;
      value = pick<double>(
                  {0, 0, 0.5, 1, 2.5, format.normal_min / 4, format.normal_max, INFINITY, NAN}) *
              pick({-1, 1});
    }
    storeElements<double>(tensor, 0, values);
    // A signalling NaN with a sign and a payload.
    const uint64_t odd_nan = encodeFloat(type, -HUGE_VAL) | 1;
    if (extreme_one_in < INT32_MAX && !isBlockScaled(type))
      setBits(tensor, between(0, tensor.size() - 1), odd_nan);
    return tensor;
  }
  const int bits = bitWidth(type);
  const IntegerRange whole = type == DType::Int4 ? IntegerRange{-7, 7} : signedRange(bits);
  const IntegerRange usual = bits <= 8 ? whole : signedRange(static_cast<int>(between(4, bits)));
  std::vector<int64_t> values(tensor.size());
  for (int64_t& value : values) {
    value = oneIn(extreme_one_in) ? pick({whole.lowest, whole.highest})
                                  : between(usual.lowest, usual.highest);
  }
  storeElements<int64_t>(tensor, 0, values);
  return tensor;
}

Graph RandomGraph::graph() const {
  Graph graph = builder_.graph();
  graph.version = versionOf(edition_);
  return graph;
}

Value RandomGraph::input(const Tensor& value) {
  inputs_.push_back(value);
  return {builder_.input(value.type(), value.shape()), value.type(), value.shape()};
}

Value RandomGraph::constant(const Tensor& value) {
  return {builder_.constant(value), value.type(), value.shape()};
}

Value RandomGraph::operand(DType type, const Shape& shape) {
  const Tensor value = elements(type, shape);
  return oneIn(2) ? input(value) : constant(value);
}

Value RandomGraph::zeroPoint(DType type) {
  if (isBlockScaled(type)) type = Fp32;
  return constant(type == Int8 && !oneIn(3) ? elements(type, {1}) : Tensor::zeros(type, {1}));
}

Value RandomGraph::add(Op op, const std::vector<Value>& operands, DType type, Shape shape,
                       Attributes attributes) {
  std::vector<std::string> names;
  names.reserve(operands.size());
  for (const Value& operand : operands) names.push_back(operand.name);
  attributes.nan_mode = pick({NanMode::Propagate, NanMode::Ignore});
  results_.push_back(
      {builder_.add(op, names, type, shape, std::move(attributes)), type, std::move(shape)});
  return results_.back();
}

Value RandomGraph::rescale(const Value& x) {
  const DType type = pick({Int8, Int8, Int16, Int32});
  Attributes a;
  a.scale32 = x.type != Int48 && !oneIn(4);
  a.per_channel = !x.shape.empty() && oneIn(2);
  if (a.scale32) a.rounding_mode = pick({RoundingMode::SingleRound, RoundingMode::DoubleRound});
  if (oneIn(10)) a.rounding_mode = RoundingMode::InexactRound;
  if (bitWidth(x.type) <= 16 && type != Int32 && oneIn(3))
    (oneIn(2) ? a.input_unsigned : a.output_unsigned) = true;

  const int64_t count = a.per_channel ? x.shape.back() : 1;
  const int64_t largest = a.scale32 ? INT32_MAX : INT16_MAX;
  const int64_t least_shift =
      pick({2, 10, 17, 28, 31, 33, 33, 40, 58}) - (a.scale32 ? 0 : between(0, 1) * 8);
  std::vector<int64_t> multipliers;
  std::vector<int64_t> shifts;
  for (int64_t i = 0; i < count; ++i) {
    multipliers.push_back(oneIn(2) ? between(0, largest) : pick({largest, largest / 2 + 1}));
    shifts.push_back(between(least_shift, least_shift + 4));
  }
  if (oneIn(50)) (oneIn(2) ? multipliers : shifts).back() = pick({-1, 0, 1, 63});

  const auto zero_point = [&](DType of, bool is_unsigned) {
    return of == Int16 && is_unsigned && oneIn(2) ? constant(ints(of, {1}, {INT16_MIN}))
                                                  : zeroPoint(of);
  };
  return add(Op::Rescale,
             {x, constant(ints(a.scale32 ? Int32 : Int16, {count}, multipliers)),
              constant(ints(Int8, {count}, shifts)), zero_point(x.type, a.input_unsigned),
              zero_point(type, a.output_unsigned)},
             type, x.shape, a);
}

/// An earlier result, or a new operand that is broadcast along some axes.
Value RandomGraph::partnerOf(const Value& x, DType type) {
  for (const Value& result : results_) {
    if (result.type == type && result.shape == x.shape && oneIn(4)) return result;
  }
  Shape shape = x.shape;
  const int64_t broadcast_one_in = pick({1, 2, 2, 1000});
  for (int64_t& length : shape) length = oneIn(broadcast_one_in) ? 1 : length;
  const Value partner = operand(type, shape);
  return type == Int32 && oneIn(2) ? add(Op::Cast, {operand(Int16, shape)}, Int32, shape) : partner;
}

Value RandomGraph::binary(Op op, const Value& x, DType type, const Attributes& attributes) {
  std::vector<Value> operands{x, partnerOf(x, x.type)};
  if (oneIn(2)) std::swap(operands[0], operands[1]);
  if (op == Op::Mul) operands.push_back(constant(ints(Int8, {1}, {oneIn(20) ? 9 : 0})));
  if (op == Op::Select) operands.insert(operands.begin(), partnerOf(x, Bool));
  return add(op, operands, type, x.shape, attributes);
}

Value RandomGraph::clamp(const Value& x) {
  Attributes a;
  a.min_val = isFloat(x.type) ? pick<double>({-INFINITY, -1, -0.0, 0}) : between(-128, 50);
  a.max_val =
      isFloat(x.type) ? pick<double>({-0.0, 0, 6, INFINITY}) : between(std::lround(a.min_val), 127);
  return add(Op::Clamp, {x}, x.type, x.shape, a);
}

Value RandomGraph::shift(const Value& x) {
  const Shape shape = oneIn(2) ? x.shape : Shape(x.shape.size(), 1);
  std::vector<int64_t> amounts(elementCount(shape));
  for (int64_t& amount : amounts) amount = between(0, bitWidth(x.type) - 1);
  if (oneIn(10)) amounts.back() = pick({-1, bitWidth(x.type)});
  return add(pick({Op::ArithmeticRightShift, Op::LogicalLeftShift, Op::LogicalRightShift}),
             {x, input(ints(x.type, shape, amounts))}, x.type, x.shape, {.round = oneIn(2)});
}

Value RandomGraph::reshape(const Value& x) {
  const Shape shape = oneIn(2) && !x.shape.empty() ? Shape(x.shape.rbegin(), x.shape.rend())
                                                   : Shape{1, elementCount(x.shape)};
  return add(Op::Reshape, {x, shapeOperand(shape)}, x.type, shape);
}

Value RandomGraph::floatOperator(const Value& x) {
  switch (between(0, 9)) {
    case 0: return clamp(x);
    case 1: return add(Op::Negate, {x, zeroPoint(x.type), zeroPoint(x.type)}, x.type, x.shape);
    case 2:
      return add(Op::Cast, {x},
                 pick({Int8, Int16, Int32, x.type == Fp32 ? pick({Fp16, Bf16}) : Fp32}), x.shape);
    case 3: return binary(pick({Op::Equal, Op::Greater, Op::GreaterEqual}), x, Bool);
    case 4:
    case 5:
    case 6:
      return add(pick({Op::Abs, Op::Ceil, Op::Cos, Op::Erf, Op::Exp, Op::Floor, Op::Log,
                       Op::Reciprocal, Op::Rsqrt, Op::Sigmoid, Op::Sin, Op::Tanh}),
                 {x}, x.type, x.shape);
    default: return binary(pick({Op::Add, Op::Sub, Op::Mul, Op::Maximum, Op::Minimum}), x, x.type);
  }
}

Value RandomGraph::integerOperator(const Value& x) {
  const bool is_wide = x.type == Int32;
  switch (between(0, 11)) {
    case 0: return shift(x);
    case 1: return add(Op::Negate, {x, zeroPoint(x.type), zeroPoint(x.type)}, x.type, x.shape);
    case 2:
      return add(
          Op::Cast, {x},
          pick({Bool, x.type == Int8 ? Int16 : Int8, is_wide ? Int16 : Int32, Fp16, Bf16, Fp32}),
          x.shape);
    case 3: return binary(pick({Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor}), x, x.type);
    case 4: return add(is_wide && oneIn(2) ? Op::Abs : Op::BitwiseNot, {x}, x.type, x.shape);
    case 5: return binary(Op::Mul, x, Int32);
    case 6:
      if (is_wide) return binary(pick({Op::Equal, Op::Greater, Op::GreaterEqual}), x, Bool);
      return add(Op::Table, {x, constant(elements(x.type, {x.type == Int8 ? 256 : 513}))},
                 x.type == Int8 ? Int8 : Int32, x.shape);
    case 7:
    case 8:
      return is_wide ? binary(pick({Op::Add, Op::Sub, Op::Maximum, Op::Minimum}), x, Int32)
                     : clamp(x);
    default: return rescale(x);
  }
}

Value RandomGraph::booleanOperator(const Value& x) {
  if (oneIn(2)) return add(Op::Cast, {x}, pick({Int8, Int16, Int32}), x.shape);
  if (oneIn(4)) return add(Op::LogicalNot, {x}, Bool, x.shape);
  return binary(pick({Op::LogicalAnd, Op::LogicalOr, Op::LogicalXor}), x, Bool);
}

Value RandomGraph::elementwise(const Value& x) {
  if (x.type == Int48) return rescale(x);
  if (oneIn(12)) return reshape(x);
  if (oneIn(15)) return binary(Op::Select, x, x.type);
  if (x.type == Bool) return booleanOperator(x);
  return isFloat(x.type) ? floatOperator(x) : integerOperator(x);
}

}  // namespace assay::test
