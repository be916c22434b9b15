// What the 1.1 draft adds to the operators of 1.0, as far as it takes to recognise it.
#pragma once

#include "ops/op_check.h"

namespace assay {

/// Whether a node whose types fit no row of 1.0 has types that the 1.1 draft brings.
bool hasDraftTypes(const OpCheck& check);

}  // namespace assay
