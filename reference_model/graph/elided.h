// MLIR may leave the weights out. Such a graph can be validated, but nothing more.
#pragma once

#include <string>

#include "graph/graph.h"

namespace assay {

/// Why the graph cannot be run or stored, for a tensor that is elided.
std::string describeElided(const TensorDecl& tensor);
/// Throws a CannotRun if any tensor is.
void requireWeights(const Graph& graph);

}  // namespace assay
