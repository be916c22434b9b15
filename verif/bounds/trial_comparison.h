// Holding a device's tensor to the spread of the trials.
#pragma once

#include <span>
#include <string>

#include "bounds/decision.h"

namespace assay {

/// Legal noise of this share of the signal would keep a result of all zeros from being blamed.
inline constexpr double kMaxNoise = 1 / kOriginSpreads;

/// `skipped` is empty or marks the elements not to judge. `reference` is as in DecisionOptions.
Decision compareWithTrials(const Samples& samples, const Tensor& model, const DeviceTensor& device,
                           std::span<const uint8_t> skipped, const Tensor& reference);

/// Makes a decision on a whole tensor illegal. Its wrong elements are to be those that are off by
/// more than `tolerance`, or if there are none, by more than half as much as the worst.
void blameWhole(const Tensor& model, const DeviceTensor& device, double tolerance,
                Decision& decision);

}  // namespace assay
