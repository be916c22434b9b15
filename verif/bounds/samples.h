// A tensor as some imagined legal devices would have it, and how far those lie apart.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "bounds/envelope.h"

namespace assay {

/// A device is clean up to this many times the spread of the trials, and an origin past the second.
inline constexpr double kCleanSpreads = 2;
inline constexpr double kOriginSpreads = 3;

/// Floats are stored as Fp64. All is empty for a tensor that every legal device has alike.
struct Samples {
  /// Computed without rounding errors.
  Tensor precise;
  /// Each computed with legal errors at every operator.
  std::vector<Tensor> trials;
  /// What each element may be, given the spread of the trials. An integer or a boolean is judged by
  /// it. A float has it only on the way to one, and a sum of integer products never.
  Envelope margin;
  /// For a margin of integers or booleans: the spread of the values that they were made from, as a
  /// share of those values.
  double source_noise = 0;
  /// An operator before it met a NaN or an infinity that lifts its rule from further results, so a
  /// legal device may have NaNs where no trial has.
  bool may_spread_nans = false;

  explicit operator bool() const { return static_cast<bool>(precise); }
};

/// The size of a tensor's deviations from the precise values.
struct Deviation {
  double sum_of_squares = 0;
  double largest = 0;

  void add(double error) {
    sum_of_squares += error * error;
    largest = std::max(largest, std::abs(error));
  }
};

/// How far legal devices lie from the precise values. It is pooled over the tensor, as a few trials
/// say little about one element.
struct Spread {
  /// The elements whose precise value is finite. The figures below are over those.
  int64_t count = 0;
  /// The root mean square of the precise values, and the same about their mean.
  double signal = 0;
  double variation = 0;
  /// The root mean square deviations of the nearest and of the furthest device.
  double least_rms = 0;
  double greatest_rms = 0;
  /// What a device is held to: that furthest deviation, and the largest of any element. Both allow
  /// for chance where elements are few.
  double rms = 0;
  double largest = 0;
  /// Whether an element is finite in some devices and not in others.
  bool has_overflows = false;
};

/// The model's value counts as one more device. `skipped` is empty, or marks elements to leave out.
Spread measureSpread(const Samples& samples, const Tensor& model,
                     std::span<const uint8_t> skipped = {});

/// Whether the trials and the model disagree with the precise value on an element's being finite, a
/// NaN, or an infinity of one sign.
bool mayOverflow(const Samples& samples, const Tensor& model, int64_t index);
bool isSameClass(double a, double b);

/// The precise values, give or take kCleanSpreads times the largest deviation.
Envelope pooledMargin(const Samples& samples, const Tensor& model, const Spread& spread);

}  // namespace assay
