// What the 1.1 draft adds to the operators of 1.0, as far as it takes to recognise it.
#pragma once

#include "ops/op_check.h"

namespace assay {

/// Whether the node fails that rule of 1.0 because it uses something that the draft brings.
bool draftLifts(std::string_view rule_id, const OpCheck& check);

}  // namespace assay
