// Transcendental functions that give the same bits on every host, which those of libm do not.
// They are SLEEF's reproducible ones, with an error below 1 ulp.
#pragma once

namespace assay {

/// One function in both precisions.
struct RealFunction {
  float (*single)(float);
  double (*precise)(double);
};

extern const RealFunction kCos, kErf, kExp, kExpm1, kLog, kSin, kTanh;

double power(double base, double exponent);

}  // namespace assay
