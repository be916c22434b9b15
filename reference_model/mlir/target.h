// A module's version and target: its attributes tosa.fbs_version and tosa.target_env.
#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"
#include "mlir/program.h"

namespace assay::mlir {

std::optional<Version> statedVersion(const Source& source, const Function& function);
StatedTarget statedTarget(const Source& source, const Function& function);

/// The entries that state both for a graph. Empty if it must state none.
std::string formatModuleAttributes(const Graph& graph);

}  // namespace assay::mlir
