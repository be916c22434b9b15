// What only a live backend can add to an origin.
#pragma once

#include "compare/fault.h"
#include "findings/findings.h"

namespace assay {

OriginFinding describeFailure(const BackendFailure& failure);

/// Says what it takes for the fault to show, unless its operator alone is enough.
void addContext(const BackendFault& fault, const LinkedBlock& block, OriginFinding& origin);

}  // namespace assay
