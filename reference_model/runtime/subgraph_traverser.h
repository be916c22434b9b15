#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/linked_block.h"
#include "ops/validate_node.h"
#include "runtime/observer.h"
#include "tosa_assay/options.h"

namespace assay {

template <class Value>
class BlockValues;
class VariableStore;
struct GraphState;
struct Schedule;
struct ScheduledStep;

/// The time spent in one step: a node, or several fused ones.
struct StepTiming {
  const LinkedBlock* block;
  std::vector<NodeId> nodes;
  std::string kernel;
  int64_t runs = 0;
  double seconds = 0;
};

/// Links, validates and evaluates one block. The traverser of a graph's entry block owns one for
/// each block that control flow can reach, and takes them through the same steps.
///
/// Each of the four steps does those before it if they are still to do. Each returns the status so
/// far; an error that is no verdict is thrown as a CannotRun. Model takes a traverser through these
/// steps, and all other code only looks at it.
class SubgraphTraverser {
 public:
  /// For the entry block. The graph must outlive the traverser.
  explicit SubgraphTraverser(const Graph& graph, const Options& options = {});
  ~SubgraphTraverser();

  /// Finds the blocks that can be reached, and makes their traversers.
  GraphStatus initializeGraph();
  /// Turns names into indices, and checks the structure.
  GraphStatus linkTensorsAndNodes();
  /// Makes every check that needs no input values.
  GraphStatus validateGraph();
  /// Evaluates operator by operator, given the inputs in the block's order. It can be called again
  /// with other inputs; variables carry over. An input may be empty: what needs it is left out.
  /// A graph with a dynamic shape gives a CannotRun unless it fails a check: see resolveShapes.
  GraphStatus evaluateAll(std::span<const Tensor> inputs);

  /// Drops the outputs and the diagnostics of the last evaluation.
  void forgetEvaluation();

  /// Applies to later evaluations, and must outlive them. Null removes it.
  void setObserver(Observer* observer);
  /// Makes later evaluations add up the time of each step.
  void recordTimings();
  std::vector<StepTiming> timings() const;

  GraphStatus status() const;
  /// Those of validation, then those of the last evaluation.
  const std::vector<Diagnostic>& diagnostics() const;
  /// Of the last evaluation, in the block's order. One that depends on a node in error is empty.
  const std::vector<Tensor>& outputs() const { return outputs_; }
  VariableStore& variables();

  Edition edition() const;
  const Block& block() const { return block_; }
  /// After linkTensorsAndNodes.
  const LinkedBlock& linked() const { return linked_; }
  /// After validateGraph: by node.
  const std::vector<NodeFacts>& facts() const { return facts_; }
  /// After initializeGraph: the traversers of all reachable blocks, the entry block first.
  std::span<SubgraphTraverser* const> allTraversers() const;
  /// The traverser of the block that control flow calls by this name, or null.
  const SubgraphTraverser* traverserOf(const std::string& block_name) const;

 private:
  SubgraphTraverser(const Block& block, GraphState& state);

  // In traverser_evaluation.cpp. An empty Tensor stands for a value that cannot be had, because a
  // node on the way to it is in error. Nodes that need such a value are passed over.
  std::vector<Tensor> traverse(std::vector<Tensor> inputs);
  bool runStep(ScheduledStep& step);
  void runFixedStep(ScheduledStep& step);
  void computeStep(ScheduledStep& step);
  bool runTuned(ScheduledStep& step);
  void runNode(NodeId id);
  std::vector<Tensor> evaluateNode(NodeId id, std::span<const Tensor* const> inputs);
  std::vector<Tensor> runControlFlow(NodeId id, std::span<const Tensor* const> inputs);
  void countIteration(NodeId id);
  /// Returns false if a value is missing.
  bool gather(const std::vector<TensorId>& ids, NodeId reader, std::vector<const Tensor*>& values);
  const Tensor& read(TensorId id, NodeId reader);
  void write(TensorId id, Tensor value);
  void report(NodeId id, Diagnostic diagnostic);

  std::unique_ptr<GraphState> own_state_;
  GraphState& state_;
  const Block& block_;
  LinkedBlock linked_;
  std::vector<NodeFacts> facts_;
  /// These two are made when the block first runs.
  std::unique_ptr<Schedule> schedule_;
  std::unique_ptr<BlockValues<Tensor>> values_;
  std::vector<Tensor> outputs_;
};

}  // namespace assay
