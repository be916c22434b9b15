#pragma once

#include <span>

#include "bounds/tolerance.h"
#include "diff/block_run.h"
#include "runtime/subgraph_traverser.h"

namespace assay {

/// Finds the user's tolerance for each tensor.
class Limits {
 public:
  /// Throws a CannotRun if a target names nothing in the graph.
  Limits(std::span<const Tolerance> tolerances, const SubgraphTraverser& model);

  /// Null if the tensor has none. For a dumped tensor, a tolerance replaces the specification's
  /// rule; for another it adds to it.
  const Tolerance* find(const BlockRun& run, TensorId tensor) const;

 private:
  std::span<const Tolerance> tolerances_;
};

}  // namespace assay
