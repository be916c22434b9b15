#pragma once

#include <vector>

#include "core/arithmetic.h"
#include "ops/op_context.h"

namespace assay {

/// The operands of a RESCALE as numbers.
struct RescaleParameters {
  /// `inputs` holds the node's five operands.
  RescaleParameters(const Attributes& attributes, std::span<const Tensor* const> inputs,
                    DType output_type);

  /// The number that a stored input element stands for, less the zero point.
  int64_t centred(int64_t stored) const { return (stored & input_mask) - input_zp; }
  const Scale& scaleOf(int64_t element) const { return scales[element % std::ssize(scales)]; }

  /// One for the tensor or one for each channel, as given: they may fail their REQUIREs.
  std::vector<Scale> scales;
  int64_t input_mask;
  int64_t input_zp;
  int64_t output_zp;
  IntegerRange output_range;
  bool double_round;
};

}  // namespace assay
