#include <cmath>

#include "core/real_math.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"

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

/// The error of computing the power as exp(y * log(x)).
double errorBound(DType type, double x, double y) {
  if (x == 0 || y == 0) return 0;
  const double result = power(x, y);
  const double logarithm = y * kLog.precise(x);
  const double product_error = absoluteErrorBound(type, logarithm, 5.5, std::abs(0.55 * y));
  const double exp_ulps = (type == DType::Fp32 ? 3 : 1) + 2 * std::abs(logarithm + product_error);
  return result * kExpm1.precise(product_error) + absoluteErrorBound(type, result, exp_ulps, 0);
}

void bound(OpContext& context) {
  const DType type = context.declaredOutput().type;
  forEachChunk<double>(context, 2, [&](RealChunk& c) {
    c.result = c.a.binaryExpr(c.b, [&](double x, double y) { return errorBound(type, x, y); });
  });
}

}  // namespace

std::vector<OpDef> definePow() {
  OpDef def = binaryOperator(Op::Pow, Variation::Monotone, floatRows(), evaluate,
                             {&kNegativeBase, &kZeroBase, &kNotFinite});
  def.check_known = checkKnown;
  def.bound = bound;
  def.accuracy = [](const OpContext&) { return Accuracy{.kind = Accuracy::Kind::Precomputed}; };
  return {def};
}

}  // namespace assay
