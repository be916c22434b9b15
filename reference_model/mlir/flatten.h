// From a function with its regions and calls to the blocks of a graph.
#pragma once

#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "mlir/program.h"

namespace assay::mlir {

/// A block whose nodes are wired up, but have no attributes yet, and whose constants no values.
struct FlatBlock : Block {
  /// For each node, what it was made from. Null for an IDENTITY that the text only implies.
  std::vector<const Operation*> operations;
};

struct FlatGraph {
  /// The first is the entry block. It declares all variables.
  std::vector<FlatBlock> blocks;
  /// What the operations live in.
  std::unordered_map<const Function*, Region> bodies;
};

/// Calls are inlined, and what a region captures is passed in. What a print call shows becomes an
/// output, after the function's results. Throws a CannotRun for what MLIR's parser would refuse,
/// such as a value that is not defined, or is used with another type.
FlatGraph flatten(Source& source, const Program& program, const Function& entry);

/// The operator of an operation's name. Unknown for fully_connected, which TOSA 1.0 dropped.
std::optional<Op> operatorNamed(std::string_view name);
/// The variable that a tosa.variable declares.
Type variableType(Source& source, const Program& program, const Operation& declaration);

}  // namespace assay::mlir
