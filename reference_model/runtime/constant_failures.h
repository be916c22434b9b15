#pragma once

#include "runtime/graph_state.h"

namespace assay {

/// Logs the REQUIREs of a validated graph that fail whatever its inputs and variables hold: those
/// that constants decide, alone or through the operators that compute from them. It leaves out a
/// block that some input keeps from running.
void findConstantFailures(GraphState& state);

}  // namespace assay
