// Elementwise operations on tiles.
#pragma once

#include "fast/simd/copy.h"
#include "fast/simd/scale.h"

namespace assay::fast {
namespace {

/// The elements of an operand that start at `index`, as many as a vector of T has.
template <class Element, class T>
ASSAY_INLINE auto operandAt(LaneOperand operand, int64_t index) {
  using V = Vector<Element, kLanes<T> * sizeof(Element)>;
  return load<V>(operand.data + (index * kSizeOf<Element> & operand.mask));
}

/// Applies a function of kArity vectors of T. The first may be of another type.
template <class T, int kArity, class First = T, class Function>
ASSAY_INLINE bool map(const Lanes& shared_lanes, Function function) {
  const Lanes lanes = shared_lanes;
  const int64_t count = lanes.rows * lanes.stride;
  _Pragma("GCC unroll 2") for (int64_t i = 0; i < count; i += kLanes<T>) {
    const auto put = [&](auto value) { store(lanes.result + i * sizeof value[0], value); };
    const auto a = operandAt<First, T>(lanes.operands[0], i);
    if constexpr (kArity == 1) {
      put(function(a));
    } else if constexpr (kArity == 2) {
      put(function(a, operandAt<T, T>(lanes.operands[1], i)));
    } else {
      put(function(a, operandAt<T, T>(lanes.operands[1], i),
                   operandAt<T, T>(lanes.operands[2], i)));
    }
  }
  return true;
}

/// Applies function(a, b, failed), which makes `failed` negative in the lanes that fail.
template <class Function>
ASSAY_INLINE bool mapChecked(const Lanes& shared_lanes, Function function) {
  const Lanes lanes = shared_lanes;
  I32 any_failed{};
  for (int64_t row = 0; row < lanes.rows; ++row) {
    for (int64_t column = 0; column < lanes.columns; column += kLanes<int32_t>) {
      const int64_t i = row * lanes.stride + column;
      I32 failed{};
      store(lanes.result + i * 4,
            function(operandAt<int32_t, int32_t>(lanes.operands[0], i),
                     operandAt<int32_t, int32_t>(lanes.operands[1], i), failed));
      if (column + kLanes < int32_t >> lanes.columns) failed &= firstLanes(lanes.columns - column);
      any_failed |= failed;
    }
  }
  return !anyNegative(any_failed);
}

template <class T>
bool spread(const Lanes& shared_lanes) {
  const Lanes lanes = shared_lanes;
  const int64_t row_size = lanes.stride * kSizeOf<T>;
  // Going backwards leaves the elements in place until they are read.
  for (int64_t row = lanes.rows; row-- > 0;) {
    const auto first = splat(load<T>(lanes.operands[0].data + row * kSizeOf<T>));
    const int64_t at = row * row_size;
    for (int64_t i = 0; i < row_size; i += kBytes) store(lanes.result + at + i, first);
  }
  return true;
}

/// Scalar loads are no slower than a gather.
template <class Entry>
bool lookUp(const Lanes& shared_lanes) {
  const Lanes lanes = shared_lanes;
  const LaneConstants constants = *lanes.constants;
  const auto* const table = reinterpret_cast<const Entry*>(constants.table);
  const auto [input, input_mask] = lanes.operands[0];
  for (int64_t at = 0; at < lanes.rows * lanes.stride * 4; at += kBytes) {
    const std::byte* indices = input + (at & input_mask);
    ASSAY_UNROLL for (int i = 0; i < kBytes; i += 4) {
      const uint32_t index = load<int32_t>(indices + i) & constants.index_mask;
      store(lanes.result + at + i, int32_t{table[index]});
    }
  }
  return true;
}

template <class V>
bool lookUpBytes(const Lanes& lanes) {
  const int32_t* const table = lanes.constants->table;
  if constexpr (requires(V indices) { lookUpInt8(table, indices); }) {
    return map<int32_t, 1>(lanes, [table](V indices) { return lookUpInt8(table, indices); });
  } else {
    return lookUp<int8_t>(lanes);
  }
}

template <class T>
bool toInt32(const Lanes& shared_lanes) {
  const Lanes lanes = shared_lanes;
  const Bounds bounds = lanes.constants->bounds;
  const Clamper<double> clamp({bounds.low, bounds.high, 0});
  bool any_nan = false;
  for (int64_t row = 0; row < lanes.rows; ++row) {
    for (int64_t column = 0; column < lanes.columns; ++column) {
      const int64_t at = (row * lanes.stride + column) * kSizeOf<T> & lanes.operands[0].mask;
      any_nan |= __builtin_isnan(load<T>(lanes.operands[0].data + at));
    }
  }
  map<double, 1, T>(lanes, [&](auto a) {
    const F64 whole = clamp(roundToNearest(__builtin_convertvector(a, F64)));
    return __builtin_convertvector(whole, Vector<int32_t, kBytes / 2>);
  });
  return !any_nan;
}

/// Lanes of all ones or zeros, as Int32 lanes of 1 or 0.
ASSAY_INLINE I32 truthOf(I32 mask) { return mask & 1; }
template <class Mask>
ASSAY_INLINE auto truthOf(Mask mask) {
  return __builtin_convertvector(mask & 1, Vector<int32_t, kBytes / 2>);
}

/// A kernel that applies an expression of the vectors a, b and c.
#define ASSAY_UNARY(expression) \
  [](const Lanes& lanes) { return map<T, 1>(lanes, [](V a) { return expression; }); }
#define ASSAY_BINARY(expression) \
  [](const Lanes& lanes) { return map<T, 2>(lanes, [](V a, V b) { return expression; }); }

template <class T>
LaneKernel findCommonLanes(LaneOp op) {
  using V = Vector<T>;
  switch (op) {
    case LaneOp::Add: return ASSAY_BINARY(add(a, b));
    case LaneOp::Subtract: return ASSAY_BINARY(subtract(a, b));
    case LaneOp::Multiply: return ASSAY_BINARY(multiply(a, b));
    case LaneOp::Maximum: return ASSAY_BINARY(maximum(a, b));
    case LaneOp::Minimum: return ASSAY_BINARY(minimum(a, b));
    case LaneOp::Equal: return ASSAY_BINARY(truthOf(a == b));
    case LaneOp::Greater: return ASSAY_BINARY(truthOf(a > b));
    case LaneOp::GreaterEqual: return ASSAY_BINARY(truthOf(a >= b));
    case LaneOp::Clamp:
      return
          [](const Lanes& lanes) { return map<T, 1>(lanes, Clamper<T>(lanes.constants->bounds)); };
    default: return nullptr;
  }
}

LaneKernel findIntegerLanes(LaneOp op) {
  using T = int32_t;
  using V = I32;
  switch (op) {
    case LaneOp::CheckedAdd:
      return [](const Lanes& lanes) {
        return mapChecked(lanes, [](V a, V b, V& failed) {
          failed = overflowOfSum(a, b, add(a, b));
          return add(a, b);
        });
      };
    case LaneOp::CheckedSubtract:
      return [](const Lanes& lanes) {
        return mapChecked(lanes, [](V a, V b, V& failed) {
          failed = overflowOfSum(subtract(a, b), b, a);
          return subtract(a, b);
        });
      };
    case LaneOp::CheckBounds:
      return [](const Lanes& lanes) {
        const Clamper<T> clamp(lanes.constants->bounds);
        return mapChecked(lanes, [clamp](V a, V /*b*/, V& failed) {
          failed = clamp(a) != a;
          return a;
        });
      };
    case LaneOp::MultiplyAdd:
      return [](const Lanes& lanes) {
        return map<T, 3>(lanes, [](V a, V b, V c) { return add(multiply(a, b), c); });
      };
    case LaneOp::Select:
      return [](const Lanes& lanes) {
        return map<T, 3>(lanes, [](V a, V b, V c) { return a != 0 ? b : c; });
      };
    case LaneOp::And: return ASSAY_BINARY(a & b);
    case LaneOp::Or: return ASSAY_BINARY(a | b);
    case LaneOp::Xor: return ASSAY_BINARY(a ^ b);
    case LaneOp::ShiftLeft: return ASSAY_BINARY(shiftLeft(a, b & 31));
    case LaneOp::ShiftRightLogical: return ASSAY_BINARY(V(U32(a) >> U32(b & 31)));
    case LaneOp::ShiftRight: return ASSAY_BINARY(a >> (b & 31));
    case LaneOp::ShiftRightRounding:
      return ASSAY_BINARY(add(a >> (b & 31), (add(a, a) >> (b & 31)) & 1));
    case LaneOp::Lookup: return lookUp<int32_t>;
    case LaneOp::LookupInt8: return lookUpBytes<I32>;
    case LaneOp::Scale:
      return [](const Lanes& lanes) {
        return lanes.constants->is_simple ? scale<true>(lanes) : scale<false>(lanes);
      };
    case LaneOp::ToFp32: return ASSAY_UNARY(__builtin_convertvector(a, F32));
    case LaneOp::ToFp64:
      return [](const Lanes& lanes) {
        return map<double, 1, T>(lanes, [](auto a) { return __builtin_convertvector(a, F64); });
      };
    default: return findCommonLanes<T>(op);
  }
}

template <class T>
LaneKernel findFloatLanes(LaneOp op) {
  using V = Vector<T>;
  using Bits = decltype(V{} == V{});
  switch (op) {
    case LaneOp::MaximumIgnoringNan: return ASSAY_BINARY(maximum<true>(a, b));
    case LaneOp::MinimumIgnoringNan: return ASSAY_BINARY(minimum<true>(a, b));
    case LaneOp::Divide: return ASSAY_BINARY(a / b);
    case LaneOp::Abs: return ASSAY_UNARY(V(Bits(a) & ~Bits(-V{})));
    case LaneOp::Negate: return ASSAY_UNARY(-a);
    case LaneOp::Ceil: return ASSAY_UNARY(-roundDown(-a));
    case LaneOp::Floor: return ASSAY_UNARY(roundDown(a));
    case LaneOp::Sqrt: return ASSAY_UNARY(squareRoot(a));
    case LaneOp::Exp: return ASSAY_UNARY(exponential(a));
    case LaneOp::Log: return ASSAY_UNARY(logarithm(a));
    case LaneOp::Sin: return ASSAY_UNARY(sine(a));
    case LaneOp::Cos: return ASSAY_UNARY(cosine(a));
    case LaneOp::Tanh: return ASSAY_UNARY(hyperbolicTangent(a));
    case LaneOp::Erf: return ASSAY_UNARY(errorFunction(a));
    case LaneOp::Sigmoid: return ASSAY_UNARY(sigmoid(a));
    case LaneOp::ToInt32: return toInt32<T>;
    default: return findCommonLanes<T>(op);
  }
}

LaneKernel findFp32Lanes(LaneOp op) {
  using T = float;
  using V = F32;
  switch (op) {
    case LaneOp::Select: return findIntegerLanes(op);
    case LaneOp::RoundToFp16: return ASSAY_UNARY(throughFp16(a));
    case LaneOp::RoundToBf16: return ASSAY_UNARY(a != a ? a : V(roundToBf16(a)));
    case LaneOp::ToFp64:
      return [](const Lanes& lanes) {
        return map<double, 1, T>(lanes, [](auto a) { return __builtin_convertvector(a, F64); });
      };
    default: return findFloatLanes<T>(op);
  }
}

/// Cuts off the bits that do not fit, and sets the last bit if any of them was set.
template <class V>
ASSAY_INLINE auto toOddFp32(V value) {
  using Bits = Vector<int32_t, kBytes / 2>;
  const auto nearest = __builtin_convertvector(value, Vector<float, kBytes / 2>);
  const V back = __builtin_convertvector(nearest, V);
  const Bits is_larger = truthOf(((value > 0) & (back > value)) | ((value < 0) & (back < value)));
  return (Bits(nearest) - is_larger) | truthOf(back != value);
}

bool power(const Lanes& lanes) {
  constexpr double kInfinity = __builtin_inf();
  I64 failed{};
  for (int64_t row = 0; row < lanes.rows; ++row) {
    for (int64_t column = 0; column < lanes.columns; column += kLanes<double>) {
      const int64_t i = row * lanes.stride + column;
      const F64 x = operandAt<double, double>(lanes.operands[0], i);
      const F64 y = operandAt<double, double>(lanes.operands[1], i);
      const F64 result = raise(x, y);
      store(lanes.result + i * 8, result);
      const auto is_legal = ((x > 0) | ((x == 0) & (y > 0))) & (x < kInfinity) & (y < kInfinity) &
                            (y > -kInfinity) & (result < kInfinity) & (result > -kInfinity);
      const int64_t left = lanes.columns - column;
      failed |= ~I64(is_legal) & I64(firstLanes(left < kLanes<double> ? 2 * left : kBytes));
    }
  }
  return !anyNegative(I32(failed));
}

LaneKernel findFp64Lanes(LaneOp op) {
  using T = double;
  using V = F64;
  switch (op) {
    case LaneOp::ToFp32: return ASSAY_UNARY(__builtin_convertvector(a, Vector<float, kBytes / 2>));
    case LaneOp::ToOddFp32: return ASSAY_UNARY(toOddFp32(a));
    case LaneOp::Power: return power;
    case LaneOp::ScaleInt48: return scaleInt48;
    default: return findFloatLanes<T>(op);
  }
}

LaneKernel findLanes(LaneOp op, DType lane) {
  if (op == LaneOp::Spread) return lane == DType::Fp64 ? spread<int64_t> : spread<int32_t>;
  if (lane == DType::Int32) return findIntegerLanes(op);
  return lane == DType::Fp32 ? findFp32Lanes(op) : findFp64Lanes(op);
}

}  // namespace
}  // namespace assay::fast
