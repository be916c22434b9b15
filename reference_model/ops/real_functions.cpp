// The functions of one float: CEIL, FLOOR, RECIPROCAL, RSQRT and the transcendental ones.
#include <array>
#include <cmath>
#include <numbers>

#include "core/float_format.h"
#include "core/real_math.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/range_context.h"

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

/// For a function that does not fall.
template <auto kFunction>
Range rising(const Range& x) {
  return Range::reals(kFunction(x.low()), kFunction(x.high()));
}

double exactErf(double x) { return kErf.precise(x); }
double exactExp(double x) { return kExp.precise(x); }
double exactSigmoid(double x) { return kSigmoid.precise(x); }
double exactTanh(double x) { return kTanh.precise(x); }

/// The range has both zeros or neither, and they give infinities of opposite signs.
Range reciprocalsOf(const Range& x) {
  return x.has(0) ? Range::reals(-HUGE_VAL, HUGE_VAL)
                  : Range::reals(reciprocal(x.high()), reciprocal(x.low()));
}

Range reciprocalRootsOf(const Range& x) {
  if (x.highest < 0) return Range::real(NAN);
  const double low = x.has(0) ? -HUGE_VAL : reciprocalRoot(x.high());
  return Range::reals(low, x.has(0) ? HUGE_VAL : reciprocalRoot(x.low()), x.lowest < 0);
}

Range logarithmsOf(const Range& x) {
  if (x.highest < 0) return Range::real(NAN);
  return Range::reals(kLog.precise(std::max(x.low(), 0.0)), kLog.precise(x.high()), x.lowest < 0);
}

/// A sine or a cosine, whose slope is at most 1.
template <const RealFunction& kFunction>
Range wave(const Range& x) {
  const bool is_finite = std::isfinite(x.magnitude());
  if (x.magnitude() > 1e6) return Range::reals(-1, 1, !is_finite);
  const double middle = kFunction.precise((x.low() + x.high()) / 2);
  const double reach = (x.high() - x.low()) / 2;
  return Range::reals(std::max(middle - reach, -1.0), std::min(middle + reach, 1.0));
}

/// The results that an absolute bound allows. `bound` is its largest over the arguments.
Range withinAbsoluteError(DType type, const Accuracy& rule, const Range& exact, double bound) {
  const auto error = [&](double result) {
    const double size = absoluteErrorBound(type, rule.bound_as_magnitude ? bound : result,
                                           rule.base_bound + (rule.bound_as_magnitude ? 0 : bound),
                                           rule.lower_bound, rule.normal_divisor);
    return std::isinf(result) ? 0 : std::max(size, rule.max_compare);
  };
  if (!exact.hasNumbers()) return exact;
  const double low = std::min(exact.low(), formatOf(type).normal_max);
  const double high = std::max(exact.high(), -formatOf(type).normal_max);
  // Where the error passes the result itself, it reaches furthest from the other end.
  const double top = std::min(high, formatOf(type).normal_max);
  const double bottom = std::max(low, -formatOf(type).normal_max);
  return representable(
      type, Range::reals(std::min(low - error(low), top - error(top)),
                         std::max(high + error(high), bottom + error(bottom)), exact.may_be_nan));
}

/// `kImage` gives the exact results, and `kBound` the part of an absolute bound that depends on the
/// argument. A function that is never negative stays so on a device.
template <Range (*kImage)(const Range&), double (*kBound)(double) = nullptr,
          bool kIsPositive = false>
void transfer(RangeContext& context) {
  const DType type = context.outputType();
  const Accuracy rule = context.accuracy();
  const auto legal = [&](const Range& x) {
    if constexpr (kBound == nullptr) {
      return withinUlps(type, rule, kImage(x));
    } else {
      // The bound grows with the argument, so small arguments are kept apart from large ones.
      constexpr std::array kCuts{-HUGE_VAL, -0x1p10, -0x1p6, -0x1p3, -1.0,
                                 1.0,       0x1p3,   0x1p6,  0x1p10, HUGE_VAL};
      Range results;
      for (size_t i = 1; i < kCuts.size(); ++i) {
        const Range part = between(x, ordinalOf(kCuts[i - 1]), ordinalOf(kCuts[i]));
        if (part.isEmpty()) continue;
        const double bound = kBound(std::min(part.magnitude(), formatOf(type).normal_max));
        results = join(results, withinAbsoluteError(type, rule, kImage(part), bound));
      }
      return flushed(type, kIsPositive ? between(results, 0, results.highest) : results);
    }
  };
  context.mapElements(1, [&](std::span<const Range> x) {
    const Range numbers = between(x[0], x[0].lowest, x[0].highest);
    return join(numbers.isEmpty() ? Range() : legal(numbers), Range::reals(1, 0, x[0].may_be_nan));
  });
}

OpDef realFunction(Op op, Variation variation, void (*evaluate)(OpContext&),
                   void (*transfer_ranges)(RangeContext&), Accuracy (*accuracy)(const OpContext&),
                   void (*bound)(OpContext&) = nullptr) {
  OpDef def = unaryOperator(op, variation, floatRows(), evaluate);
  if (op == Op::Erf || op == Op::Sigmoid || op == Op::Tanh)
    def.inputs = {anyRank(Role::Data, "input")};
  def.accuracy = accuracy;
  def.bound = bound;
  def.transfer = transfer_ranges;
  return def;
}

}  // namespace

std::vector<OpDef> defineRealFunctions() {
  using enum Variation;
  return {
      realFunction(Op::Ceil, Monotone, apply<roundUp>, transfer<rising<roundUp>>, withinHalfUlp),
      realFunction(Op::Floor, Monotone, apply<roundDown>, transfer<rising<roundDown>>,
                   withinHalfUlp),
      realFunction(Op::Reciprocal, PoleAtZero, apply<reciprocal>, transfer<reciprocalsOf>,
                   withinWholeUlp<1>),
      realFunction(Op::Rsqrt, PoleAtZero, apply<reciprocalRoot>, transfer<reciprocalRootsOf>,
                   withinWholeUlp<2>),
      realFunction(Op::Erf, Monotone, applyInModePrecision<kErf>, transfer<rising<exactErf>>,
                   withinWholeUlp<5>),
      realFunction(Op::Exp, Monotone, applyInModePrecision<kExp>,
                   transfer<rising<exactExp>, expBound, true>, absoluteError, apply<expBound>),
      realFunction(Op::Log, Monotone, applyInModePrecision<kLog>, transfer<logarithmsOf, logBound>,
                   absoluteError, apply<logBound>),
      realFunction(Op::Sigmoid, Monotone, applyInModePrecision<kSigmoid>,
                   transfer<rising<exactSigmoid>, sigmoidBound, true>, absoluteError,
                   apply<sigmoidBound>),
      realFunction(Op::Tanh, Monotone, applyInModePrecision<kTanh>,
                   transfer<rising<exactTanh>, tanhBound>, absoluteError, apply<tanhBound>),
      realFunction(Op::Cos, Wave, applyInModePrecision<kCos>, transfer<wave<kCos>, cosBound>,
                   absoluteError, apply<cosBound>),
      realFunction(Op::Sin, Wave, applyInModePrecision<kSin>, transfer<wave<kSin>, sinBound>,
                   absoluteError, apply<sinBound>),
  };
}

}  // namespace assay
