#include "ops/accuracy.h"

#include <algorithm>
#include <cmath>

#include "core/float_format.h"

namespace assay {

double absoluteErrorBound(DType type, double magnitude, double factor, double lower_bound,
                          double divisor) {
  if (!std::isfinite(factor) && magnitude == 0) return 0;
  const FloatFormat format = formatOf(type);
  double scale = std::max(std::abs(magnitude), format.normal_min);
  if (lower_bound > 0) scale = std::max(lower_bound / factor, scale);
  // The specification's exp2 takes an integer, so an odd number of bits is halved downwards.
  return std::ldexp(scale, -static_cast<int>(format.fraction_bits / divisor)) * factor;
}

}  // namespace assay
