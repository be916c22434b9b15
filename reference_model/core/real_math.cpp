#include "core/real_math.h"

#include <sleef.h>

#include <cmath>

#include "core/fp32_functions.h"

namespace assay {
namespace {

// SLEEF 3.5 declares its results as const, so its functions do not fit the pointers as they are.
template <auto kSingle, auto kPrecise>
constexpr RealFunction kFunction{[](float x) -> float { return kSingle(x); },
                                 [](double x) -> double { return kPrecise(x); }};

using Single = Fp32Functions<float, int32_t>;

double preciseSigmoid(double x) { return 1 / (1 + Sleef_cinz_expd1_u10purec(-x)); }

}  // namespace

const RealFunction kCos = kFunction<Sleef_cinz_cosf1_u10purec, Sleef_cinz_cosd1_u10purec>;
const RealFunction kErf = kFunction<Single::erf, Sleef_cinz_erfd1_u10purec>;
const RealFunction kExp = kFunction<Single::exp, Sleef_cinz_expd1_u10purec>;
const RealFunction kExpm1 = kFunction<Sleef_cinz_expm1f1_u10purec, Sleef_cinz_expm1d1_u10purec>;
const RealFunction kLog = kFunction<Single::log, Sleef_cinz_logd1_u10purec>;
const RealFunction kSigmoid = kFunction<Single::sigmoid, preciseSigmoid>;
const RealFunction kSin = kFunction<Sleef_cinz_sinf1_u10purec, Sleef_cinz_sind1_u10purec>;
const RealFunction kTanh = kFunction<Single::tanh, Sleef_cinz_tanhd1_u10purec>;

double power(double base, double exponent) {
  const double result = Sleef_cinz_powd1_u10purec(base, exponent);
  if (!std::isinf(result) || base < 0) return result;
  // SLEEF gives infinity a little below the largest double.
  const double root = Sleef_cinz_powd1_u10purec(base, exponent / 2);
  return root * root;
}

}  // namespace assay
