#pragma once

#include <span>
#include <vector>

#include "findings/findings.h"

namespace assay {

/// Maps of the elements at those row-major indices. A tensor of rank 4 is read as NHWC, and in any
/// tensor a channel is an index on the last axis.
std::vector<HeatMap> heatMapsOf(const Shape& shape, std::span<const int64_t> wrong);

}  // namespace assay
