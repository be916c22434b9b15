#pragma once

#include <span>
#include <vector>

#include "runtime/graph_state.h"
#include "runtime/schedule.h"

namespace assay {

/// Runs one block of a well-formed graph, as often as asked.
///
/// An empty Tensor stands for a value that cannot be had, because a node on the way to it is in
/// error. Nodes that need such a value are passed over, and all others are evaluated.
class BlockEvaluator {
 public:
  BlockEvaluator(GraphState& state, const LinkedBlock& block, const std::vector<NodeFacts>& facts);

  std::vector<Tensor> run(std::vector<Tensor> inputs);
  void appendTimings(std::vector<StepTiming>& timings) const;

 private:
  void runStep(ScheduledStep& step);
  bool runTuned(ScheduledStep& step);
  void runNode(NodeId id);
  std::vector<Tensor> evaluateNode(NodeId id, std::span<const Tensor* const> inputs);

  std::vector<Tensor> runCondIf(NodeId id, std::span<const Tensor* const> inputs);
  std::vector<Tensor> runWhileLoop(NodeId id, std::span<const Tensor* const> inputs);
  std::vector<Tensor> runCalledBlock(NodeId id, size_t index, int64_t turn,
                                     std::vector<Tensor> inputs);
  void countIteration(NodeId id);

  /// Returns false if a value is missing.
  bool gather(const std::vector<TensorId>& ids, NodeId reader, std::vector<const Tensor*>& values);
  const Tensor& read(TensorId id, NodeId reader);
  void write(TensorId id, Tensor value);
  void report(NodeId id, Diagnostic diagnostic);

  GraphState& state_;
  const LinkedBlock& block_;
  const std::vector<NodeFacts>& facts_;
  Schedule schedule_;
  /// By tensor.
  std::vector<Tensor> values_;
  std::vector<Variable*> variables_;
  /// By step; empty unless timings are recorded.
  std::vector<StepTiming> timings_;
};

}  // namespace assay
