// The parts of a graph that are handed to a backend.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "runtime/model.h"

namespace assay {

/// Operators of the entry block, in the order of evaluation. COND_IF and WHILE_LOOP count as one
/// each, and constants as none.
using Operators = std::vector<NodeId>;
/// Tensors of the entry block.
using TensorValues = std::map<TensorId, Tensor>;

struct Cut {
  Operators operators;
  std::vector<TensorId> outputs;
  /// Operators do not read the outputs that others make, but inputs that stand in for them.
  bool is_isolated = false;

  bool operator==(const Cut&) const = default;
};

struct CutTest {
  Graph graph;
  std::vector<Tensor> inputs;
};

/// The graph with an IDENTITY at its end that reads each variable of the entry block into
/// "NAME.final", which also takes the variable's place as an output. A backend gives out nothing
/// else by which its last write could be judged.
Graph withFinalReads(Graph graph);
/// The results of those reads, by the names of the variables.
std::map<std::string, TensorId> finalReadsOf(const LinkedBlock& block);

class SubgraphExtractor {
 public:
  /// The model must pass validation, and outlive this.
  explicit SubgraphExtractor(const Model& model);

  const LinkedBlock& block() const { return model_.linked(); }
  const Operators& operators() const { return operators_; }
  /// Those that mean the same in a part of the graph: all that touch no variable.
  Operators separable(const Operators& operators) const;
  /// The operators that make a tensor, back to the nearest of `known`.
  Operators coneOf(TensorId tensor, const TensorValues& known = {}) const;
  /// What the operators make, but for variables.
  std::vector<TensorId> resultsOf(std::span<const NodeId> operators) const;

  /// Every result is an output.
  Cut exposed(const Operators& operators) const;
  Cut isolated(const Operators& operators) const;
  /// The outputs are the graph's own, and what no operator of the cut reads. Of all operators, that
  /// is the untouched graph.
  Cut hidden(const Operators& operators) const;
  /// Cuts whose outputs split the operators into layers of `depth`, each at other places. Any chain
  /// of that many operators is whole in one of them.
  std::vector<Cut> staggered(const Operators& operators, int depth) const;
  /// The graph up to one operator.
  Cut upTo(NodeId id) const;

  /// `feed` has the value of every tensor that becomes an input.
  CutTest testOf(const Cut& cut, const TensorValues& feed) const;

 private:
  /// Returns the tensor that each new input stands for.
  std::map<std::string, TensorId> feedOutputsIn(const Cut& cut, Block& part) const;

  const Graph& graph_;
  const SubgraphTraverser& model_;
  Operators operators_;
  /// By node.
  std::vector<bool> is_stateful_;
};

}  // namespace assay
