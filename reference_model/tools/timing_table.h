#pragma once

#include <string>
#include <vector>

#include "runtime/subgraph_traverser.h"

namespace assay {

/// For --timing: each step with its time and kernel, and then the sums by operator.
std::string formatTimings(const std::vector<StepTiming>& timings);

}  // namespace assay
