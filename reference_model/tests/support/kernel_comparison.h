#pragma once

#include <map>
#include <span>

#include "graph/graph.h"
#include "tosa_assay/diagnostic.h"
#include "tosa_assay/options.h"

namespace assay::test {

/// Holds every kernel set of this processor to the plain kernels, and counts how often it was used.
class KernelComparison {
 public:
  /// Compares the status and outputs of the whole graph, and then each tuned step on its own.
  /// Returns the status.
  GraphStatus compare(const Graph& graph, std::span<const Tensor> inputs, Mode mode = Mode::Normal);

  /// Fails unless tuned kernels computed more than that share of the valid nodes of each operator.
  void checkUseOf(std::initializer_list<Op> ops, double share = 0.5) const;
  /// The most nodes that one step has computed.
  size_t longestFusion() const { return longest_fusion_; }

 private:
  struct Reference;
  struct Use {
    int valid = 0;
    int tuned = 0;
  };

  void compareSteps(const Reference& reference, const Options& options);

  std::map<std::pair<KernelSet, Op>, Use> uses_;
  size_t longest_fusion_ = 0;
};

}  // namespace assay::test
