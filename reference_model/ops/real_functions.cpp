// The functions of one float: CEIL, FLOOR, RECIPROCAL, RSQRT and the transcendental ones.
#include <cmath>
#include <numbers>

#include "core/float_format.h"
#include "core/real_math.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"

namespace assay {
namespace {

template <auto kFunction>
void apply(OpContext& context) {
  forEachChunk<double>(context, 1, [](RealChunk& c) {
    c.result = c.a.unaryExpr([](double x) -> double { return kFunction(x); });
  });
}

template <const RealFunction& kFunction>
void applyInModePrecision(OpContext& context) {
  if (context.mode() != Mode::Normal)
    return apply<[](double x) { return kFunction.precise(x); }>(context);
  apply<[](double x) { return kFunction.single(static_cast<float>(x)); }>(context);
}

double roundUp(double x) { return std::ceil(x); }
double roundDown(double x) { return std::floor(x); }
double reciprocal(double x) { return 1 / x; }
double reciprocalRoot(double x) { return 1 / std::sqrt(x); }
double sigmoid(double x) { return 1 / (1 + kExp.precise(-x)); }

template <int kUlp>
Accuracy withinWholeUlp(const OpContext& context) {
  return withinUlp(context, kUlp);
}

// Each bound is the part of the specification's formula that depends on the element. The constant
// part is in the Accuracy, as Arm's tests divide them.
double expBound(double x) { return 2 * std::abs(x); }
double logBound(double /*x*/) { return 5; }
double sigmoidBound(double x) { return 2 * (1 + std::abs(x)); }
double tanhBound(double x) { return 8 * std::abs(x); }
double cosBound(double x) { return 1 + std::abs(x); }
double sinBound(double x) { return x; }

Accuracy absoluteError(const OpContext& context) {
  const DType type = context.declaredOutput().type;
  const double exp_base = type == DType::Fp32 ? 3 : 1;
  constexpr auto kKind = Accuracy::Kind::AbsError;
  switch (context.op()) {
    case Op::Exp: return {.kind = kKind, .base_bound = exp_base};
    case Op::Log: return {.kind = kKind, .lower_bound = 0.5};
    case Op::Tanh: return {.kind = kKind, .lower_bound = 0.5, .base_bound = 4 * exp_base};
    case Op::Cos:
      return {.kind = kKind, .normal_divisor = 2, .base_bound = 1, .bound_as_magnitude = true};
    case Op::Sin:
      return {.kind = kKind,
              .normal_divisor = 2,
              .base_bound = 2,
              .max_compare = std::numbers::pi * formatOf(type).normal_min,
              .bound_as_magnitude = true};
    default: return {.kind = kKind};
  }
}

OpDef realFunction(Op op, Variation variation, void (*evaluate)(OpContext&),
                   Accuracy (*accuracy)(const OpContext&), void (*bound)(OpContext&) = nullptr) {
  OpDef def = unaryOperator(op, variation, floatRows(), evaluate);
  if (op == Op::Erf || op == Op::Sigmoid || op == Op::Tanh)
    def.inputs = {anyRank(Role::Data, "input")};
  def.accuracy = accuracy;
  def.bound = bound;
  return def;
}

}  // namespace

std::vector<OpDef> defineRealFunctions() {
  using enum Variation;
  return {
      realFunction(Op::Ceil, Monotone, apply<roundUp>, withinHalfUlp),
      realFunction(Op::Floor, Monotone, apply<roundDown>, withinHalfUlp),
      realFunction(Op::Reciprocal, PoleAtZero, apply<reciprocal>, withinWholeUlp<1>),
      realFunction(Op::Rsqrt, PoleAtZero, apply<reciprocalRoot>, withinWholeUlp<2>),
      realFunction(Op::Erf, Monotone, applyInModePrecision<kErf>, withinWholeUlp<5>),
      realFunction(Op::Exp, Monotone, applyInModePrecision<kExp>, absoluteError, apply<expBound>),
      realFunction(Op::Log, Monotone, applyInModePrecision<kLog>, absoluteError, apply<logBound>),
      realFunction(Op::Sigmoid, Monotone, apply<sigmoid>, absoluteError, apply<sigmoidBound>),
      realFunction(Op::Tanh, Monotone, applyInModePrecision<kTanh>, absoluteError,
                   apply<tanhBound>),
      realFunction(Op::Cos, Wave, applyInModePrecision<kCos>, absoluteError, apply<cosBound>),
      realFunction(Op::Sin, Wave, applyInModePrecision<kSin>, absoluteError, apply<sinBound>),
  };
}

}  // namespace assay
