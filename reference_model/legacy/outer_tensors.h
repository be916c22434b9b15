#pragma once

#include "io/allowance.h"
#include "legacy/old_graph.h"

namespace assay {

/// In 0.80 a block may use the tensors of the blocks around it. This declares them where they are
/// used, and makes control flow pass them in.
void passOuterTensors(OldGraph& graph, Allowance& allowance);

}  // namespace assay
