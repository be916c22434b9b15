// How far two tensors are apart. Only a user's limit on them makes a verdict depend on these
// figures.
#pragma once

#include <cstdint>
#include <limits>

#include "dump/device_tensor.h"

namespace assay {

/// Over the device's known elements. The largest errors leave out NaNs and infinities; one on
/// which the two sides differ makes the cosine and the SQNR 0.
struct Metrics {
  int64_t compared = 0;
  /// Zeros of either sign are equal, and so are all NaNs.
  int64_t different = 0;
  double max_error = 0;
  /// The largest error in units of the last place; for integers it equals max_error.
  double max_ulp = 0;
  double cosine = 1;
  /// Signal to noise, in decibels. Infinite if nothing differs.
  double sqnr = std::numeric_limits<double>::infinity();
};

/// The actual element less the expected one. Two INT64 values may differ where their doubles do
/// not.
double errorAt(const Tensor& expected, const Tensor& actual, int64_t index);

/// The ratio of two amplitudes.
double decibels(double signal, double noise);

Metrics measure(const Tensor& expected, const DeviceTensor& device);

}  // namespace assay
