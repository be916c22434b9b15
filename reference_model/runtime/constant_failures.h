#pragma once

#include "tosa_assay/model.h"

namespace assay {

/// The verdict without inputs: that of validation, and the REQUIREs that fail whatever the inputs
/// and variables hold. Those are the ones that constants decide, alone or through the operators
/// that compute from them. A block that some input keeps from running is left out.
RunResult checkWithoutInputs(const Model& model);

}  // namespace assay
