// The loop of the elementwise operators, which are written as array expressions on a chunk.
//
// Integers are computed as int64_t, so that a result of up to 32 bits can be checked before it
// wraps. Floats are computed as double and rounded once, when stored. For +, -, *, / and the square
// root that gives exactly what the narrower type's own arithmetic would, as double has over twice
// its digits.
#pragma once

#include <Eigen/Core>
#include <functional>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "ops/op_context.h"

namespace assay {

template <class T>
using Array = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>;
template <class T>
using ConstArray = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;

/// Consecutive elements of the output, with the operands' elements that are broadcast to them.
template <class T, class Result = T>
struct Chunk {
  OpContext& context;
  int64_t first_element;
  ConstArray<T> a;
  /// The same as `a` for a unary operator.
  ConstArray<T> b;
  Array<Result> result;

  /// A REQUIRE on each element. Each value is an array like `a`, or one scalar for all.
  template <class Condition, class... Values>
  void require(const Condition& holds, const Rule& rule, const Values&... values) const {
    if (holds.all()) return;
    for (Eigen::Index i = 0; i < holds.size(); ++i) {
      context.require(holds[i], rule, first_element + i, valueAt(values, i)...);
    }
  }

 private:
  template <class Value>
  static auto valueAt(const Value& value, Eigen::Index i) {
    if constexpr (requires { value.coeff(i); }) {
      return value.coeff(i);
    } else {
      return value;
    }
  }
};

using IntegerChunk = Chunk<int64_t>;
using RealChunk = Chunk<double>;

template <class Values>
auto within(const Values& values, IntegerRange range) {
  return values >= range.lowest && values <= range.highest;
}

/// Fills the output from the first one or two operands. T and Result are int64_t or double.
template <class T, class Result = T>
void forEachChunk(OpContext& context, size_t operand_count,
                  const std::type_identity_t<std::function<void(Chunk<T, Result>&)>>& compute);

/// What a message shows for an operand that is not known.
inline constexpr std::string_view kAnyValue = "any value";

/// For OpDef::check_known: calls `visit(element, value)` for each element of an operand, if that is
/// known. REQUIREs then count the elements of that operand. T is int64_t or double.
template <class T, class Visit>
void forEachKnown(OpContext& context, size_t index, Visit visit) {
  const Tensor& operand = context.input(index);
  context.countElementsOfInput(index);
  for (int64_t i = 0; operand && i < operand.size(); ++i) {
    T value{};
    loadElements<T>(operand, i, {&value, 1});
    visit(i, value);
  }
}

inline bool hasFloatInput(const OpContext& context) { return isFloat(context.input(0).type()); }

}  // namespace assay
