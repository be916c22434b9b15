// Transcendental functions that give the same bits on every host, which those of libm do not.
// They are those of fp32_functions.h, or else SLEEF's reproducible ones, which err by under 1 ulp.
#pragma once

namespace assay {

/// One function in both precisions.
struct RealFunction {
  float (*single)(float);
  double (*precise)(double);
};

extern const RealFunction kCos, kErf, kExp, kExpm1, kLog, kSigmoid, kSin, kTanh;

double power(double base, double exponent);

}  // namespace assay
