#pragma once

#include "analysis/findings.h"
#include "diff/origin.h"

namespace assay {

/// How many elements of an origin are wrong, by how much, and where.
OriginFinding describeOrigin(const Origin& origin);

}  // namespace assay
