#pragma once

#include "diff/origin.h"
#include "findings/findings.h"

namespace assay {

/// How many elements of an origin are wrong, by how much, and where.
OriginFinding describeOrigin(const Origin& origin);

}  // namespace assay
