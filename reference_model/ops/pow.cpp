#include <cmath>

#include "core/float_format.h"
#include "core/real_math.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

constexpr Rule kNegativeBase{"negative-base", CheckKind::Require,
                             "the base {base} is negative (the exponent is {exponent})"};
constexpr Rule kZeroBase{"zero-base", CheckKind::Require,
                         "the base is {base}, so the exponent {exponent} must be positive"};
constexpr Rule kNotFinite{"not-finite", CheckKind::Require,
                          "base {base} and exponent {exponent} must both be finite"};

void evaluate(OpContext& context) {
  forEachChunk<double>(context, 2, [](RealChunk& c) {
    c.require(c.a.isFinite() && c.b.isFinite(), kNotFinite, c.a, c.b);
    c.require(!(c.a < 0), kNegativeBase, c.a, c.b);
    c.require(!(c.a == 0 && c.b <= 0), kZeroBase, c.a, c.b);
    c.result = c.a.binaryExpr(c.b, [](double x, double y) { return power(x, y); });
  });
}

void checkKnown(OpContext& context) {
  forEachKnown<double>(context, 0, [&](int64_t element, double base) {
    context.require(std::isfinite(base), kNotFinite, element, base, kAnyValue);
    context.require(!(base < 0), kNegativeBase, element, base, kAnyValue);
  });
  forEachKnown<double>(context, 1, [&](int64_t element, double exponent) {
    context.require(std::isfinite(exponent), kNotFinite, element, kAnyValue, exponent);
  });
}

/// The error of computing the result as exp(logarithm), where that is y * log(x).
double errorBound(DType type, double result, double logarithm, double y) {
  const double product_error = absoluteErrorBound(type, logarithm, 5.5, std::abs(0.55 * y));
  const double exp_ulps = (type == DType::Fp32 ? 3 : 1) + 2 * std::abs(logarithm + product_error);
  return result * kExpm1.precise(product_error) + absoluteErrorBound(type, result, exp_ulps, 0);
}

void bound(OpContext& context) {
  const DType type = context.declaredOutput().type;
  forEachChunk<double>(context, 2, [&](RealChunk& c) {
    c.result = c.a.binaryExpr(c.b, [&](double x, double y) {
      return x == 0 || y == 0 ? 0 : errorBound(type, power(x, y), y * kLog.precise(x), y);
    });
  });
}

/// The results for finite operands that pass the REQUIREs. The error is a function of
/// y * log(x) and of |y|, and the results reach furthest where those do.
Range powersOf(DType type, const Range& base, const Range& exponent) {
  const FloatFormat format = formatOf(type);
  const double least = std::ldexp(format.normal_min, -format.fraction_bits);
  const Range logarithms = exponent * Range::reals(kLog.precise(std::max(base.low(), least)),
                                                   kLog.precise(std::max(base.high(), least)));
  Range results = base.has(0) ? Range::real(0) : Range();
  for (const double logarithm : {logarithms.low(), logarithms.high()}) {
    const double result = kExp.precise(logarithm);
    const double error = errorBound(type, result, logarithm, exponent.magnitude());
    const bool is_bounded = std::isfinite(result + error);
    results = join(results, is_bounded ? Range::reals(std::max(result - error, 0.0), result + error)
                                       : Range::reals(0, HUGE_VAL));
  }
  return flushed(type, representable(type, results));
}

void transfer(RangeContext& context) {
  const DType type = context.outputType();
  const Range finite = finiteValues(type);
  const Range not_negative = Range::reals(0, HUGE_VAL, true);
  const Range positive = Range::reals(std::nextafter(0.0, 1.0), HUGE_VAL, true);
  context.mapElements(2, [&](std::span<const Range> x) {
    const int suspect = x[0].isFinite() && !x[1].isFinite() ? 1 : 0;
    bool is_defined = context.require(kNotFinite, x[suspect], finite, suspect);
    is_defined &= context.require(kNegativeBase, x[0], not_negative, 0);
    // The exponent matters only where the base can be zero.
    is_defined &= context.require(kZeroBase, x[0].has(0) ? x[1] : Range(), positive, 1);
    return is_defined ? powersOf(type, x[0], x[1]) : anyValue(type);
  });
}

}  // namespace

std::vector<OpDef> definePow() {
  OpDef def = binaryOperator(Op::Pow, Variation::Monotone, floatRows(), evaluate,
                             {&kNegativeBase, &kZeroBase, &kNotFinite});
  def.check_known = checkKnown;
  def.bound = bound;
  def.transfer = transfer;
  def.accuracy = [](const OpContext&) { return Accuracy{.kind = Accuracy::Kind::Precomputed}; };
  return {def};
}

}  // namespace assay
