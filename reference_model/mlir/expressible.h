// What MLIR can say of a graph. A .tosa file can be broken in ways that text cannot, and writing
// such a graph must not mend it.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/linked_block.h"

namespace assay::mlir {

/// The blocks that the entry block reaches, and their variables.
struct LinkedGraph {
  std::unordered_map<std::string, LinkedBlock> blocks;
  std::vector<const TensorDecl*> variables;
};

/// Throws a CannotRun that says why if MLIR cannot express the graph.
LinkedGraph linkExpressible(const Graph& graph);

}  // namespace assay::mlir
