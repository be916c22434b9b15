#pragma once

#include "ops/op_context.h"

namespace assay {

/// The kernel of FFT2D and RFFT2D. In Mode::Bounds it takes the coefficients' magnitudes, and the
/// operands must be magnitudes already.
void computeFourierSums(OpContext& context);

}  // namespace assay
