// The one place that decides whether a device passes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "findings/findings.h"

namespace assay {

/// The verdict of `diff`, `compare`, `suite`, co-simulation and Python.
Verdict verdictOf(const Findings& findings);

/// The verdict of two runs together.
Verdict worseOf(Verdict a, Verdict b);

/// What one run of a device leaves unjudged. `outputs` names the outputs of the graph.
std::vector<Unjudged> unjudgedIn(std::span<const TensorFinding> tensors,
                                 std::span<const std::string> outputs);

/// Whether it keeps the device from passing.
bool preventsMatch(const Unjudged& unjudged, const Findings& findings);

}  // namespace assay
