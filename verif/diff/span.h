#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "diff/known_faults.h"

namespace assay {

/// The nodes that make one tensor out of the nearest dumped tensors, inputs and constants before
/// it, with the device's own values of those. A span does not cross control flow.
class Span {
 public:
  using Values = std::unordered_map<TensorId, Envelope>;

  /// `nodes` are in the order of evaluation. `values` has every tensor that they read and do not
  /// make, and may have the result. Without `has_intervals`, the tensors in between are the model's
  /// values alone. All that is given by address must outlive this.
  Span(const LinkedBlock& block, std::vector<NodeId> nodes, TensorId result, Values values,
       EnvelopeEvaluator& evaluator, const KnownFaults* known_faults = nullptr,
       bool has_intervals = true)
      : block_(&block),
        nodes_(std::move(nodes)),
        result_(result),
        values_(std::move(values)),
        evaluator_(&evaluator),
        known_faults_(known_faults),
        has_intervals_(has_intervals) {}

  const LinkedBlock& block() const { return *block_; }
  /// No CONST is among them, and the last makes the result. There are none for an input, a
  /// constant or a result of control flow.
  const std::vector<NodeId>& nodes() const { return nodes_; }
  TensorId result() const { return result_; }
  /// The tensors that the nodes read and do not make, constants included, in order of first use.
  std::vector<TensorId> inputs() const;

  /// Any tensor that the span reads or makes. Where an input was X, its envelope is unconstrained
  /// and its value is the model's. Asking for one that was not given evaluates and keeps them all.
  const Envelope& at(TensorId tensor) const;
  const Envelope& expected() const { return at(result_); }
  std::vector<Envelope> operandsOf(NodeId id) const;

  EnvelopeEvaluator& evaluator() const { return *evaluator_; }
  /// Null if there are none.
  const KnownFaults* knownFaults() const { return known_faults_; }

 private:
  std::vector<Envelope> evaluate(NodeId id) const;

  const LinkedBlock* block_;
  std::vector<NodeId> nodes_;
  TensorId result_;
  mutable Values values_;
  EnvelopeEvaluator* evaluator_;
  const KnownFaults* known_faults_;
  bool has_intervals_;
};

}  // namespace assay
