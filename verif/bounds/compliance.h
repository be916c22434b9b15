// Judging a conformance test's result, as tosa_verify does.
#pragma once

#include <string>

#include "ops/accuracy.h"
#include "tosa_assay/tensor.h"

namespace assay {

struct Compliance {
  bool compliant = true;
  /// Why not: the first element that fails, or the limit that all together pass.
  std::string reason;
};

/// `reference` comes from Mode::Precise. `bounds` comes from Mode::Bounds, and may be empty unless
/// needsBounds(accuracy). The two results of CAST_TO_BLOCK_SCALED are judged as one block-scaled
/// tensor.
Compliance checkCompliance(const Accuracy& accuracy, const Tensor& result, const Tensor& reference,
                           const Tensor& bounds = {});

}  // namespace assay
