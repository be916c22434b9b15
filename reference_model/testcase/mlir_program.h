#pragma once

#include <span>

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

/// Adds program.mlir to a reproducer's folder: the graph with its inputs, ready for a bug report.
/// The graph must have static shapes. Nothing is added if MLIR cannot express it.
void addMlirProgram(OutputFiles& files, const Path& folder, const Graph& graph,
                    std::span<const Tensor> inputs);

}  // namespace assay
