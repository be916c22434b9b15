#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "bounds/envelope_evaluator.h"

namespace assay {

/// The nodes that make one tensor out of the nearest dumped tensors, inputs and constants before
/// it, evaluated on the device's own values. A span does not cross control flow.
class Span {
 public:
  /// Applies the user's limits to a tensor that a node has made.
  using Adjust = std::function<void(TensorId, Envelope&)>;

  /// `nodes` are in the order of evaluation. `inputs` has every tensor that they read and do not
  /// make, and `result` too if there are no nodes. The block and the evaluator must outlive this.
  Span(const LinkedBlock& block, std::vector<NodeId> nodes, TensorId result,
       std::unordered_map<TensorId, Envelope> inputs, EnvelopeEvaluator& evaluator,
       Adjust adjust = {});

  const LinkedBlock& block() const { return *block_; }
  /// No CONST is among them, and the last makes the result. There are none for an input, a
  /// constant or a result of control flow.
  const std::vector<NodeId>& nodes() const { return nodes_; }
  TensorId result() const { return result_; }
  /// The tensors that the nodes read and do not make, constants included, in order of first use.
  std::vector<TensorId> inputs() const;

  /// Any tensor that the span reads or makes. Where an input was X, its envelope is unconstrained
  /// and its value is the model's.
  const Envelope& at(TensorId tensor) const { return values_.at(tensor); }
  const Envelope& expected() const { return at(result_); }
  std::vector<Envelope> operandsOf(NodeId id) const;

  /// What if a node read other operands, or had other attributes? Its legal results then.
  std::vector<Envelope> evaluate(NodeId id, std::span<const Envelope> operands) const;
  std::vector<Envelope> evaluate(NodeId id, const Node& altered,
                                 std::span<const Envelope> operands) const;
  /// What if a node gave these results? The legal values of the span's result then. Only the nodes
  /// that depend on it are evaluated. `Envelope{tensor}` stands for one exact value.
  Envelope carry(NodeId id, std::vector<Envelope> results) const;

  EnvelopeEvaluator& evaluator() const { return *evaluator_; }

 private:
  using Values = std::unordered_map<TensorId, Envelope>;

  void store(NodeId id, std::vector<Envelope> results, Values& values) const;

  const LinkedBlock* block_;
  std::vector<NodeId> nodes_;
  TensorId result_;
  Values values_;
  EnvelopeEvaluator* evaluator_;
  Adjust adjust_;
};

}  // namespace assay
