#include "diff/span.h"

#include <unordered_set>

#include "bounds/node_intervals.h"

namespace assay {

std::vector<TensorId> Span::inputs() const {
  std::unordered_set<TensorId> seen;
  std::vector<TensorId> inputs;
  for (const NodeId id : nodes_) {
    for (const TensorId tensor : block_->nodes[id].inputs) {
      if (seen.insert(tensor).second) inputs.push_back(tensor);
    }
    seen.insert(block_->nodes[id].outputs.begin(), block_->nodes[id].outputs.end());
  }
  return inputs;
}

const Envelope& Span::at(TensorId tensor) const {
  if (values_.contains(tensor)) return values_.at(tensor);
  for (const NodeId id : nodes_) {
    std::vector<Envelope> results = evaluate(id);
    for (size_t k = 0; k < results.size(); ++k) {
      // Of two results, one may have been dumped: its readers got the device's value.
      values_.try_emplace(block_->nodes[id].outputs[k], std::move(results[k]));
    }
  }
  return values_.at(tensor);
}

std::vector<Envelope> Span::operandsOf(NodeId id) const {
  std::vector<Envelope> operands;
  for (const TensorId tensor : block_->nodes[id].inputs) operands.push_back(at(tensor));
  return operands;
}

std::vector<Envelope> Span::evaluate(NodeId id) const {
  const std::vector<Envelope> operands = operandsOf(id);
  const std::vector<TensorDecl> declared = declaredOutputs(*block_, id);
  if (known_faults_ != nullptr && known_faults_->alters(*block_, id)) {
    return known_faults_->evaluate(*block_, id, operands, *evaluator_);
  }
  if (has_intervals_) return evaluator_->evaluate({block_->node(id), declared}, operands);
  const NodeResult own = evaluator_->kernels().evaluate(*block_, id, valuesOf(operands));
  if (own.status != GraphStatus::Valid) return unconstrainedResults(declared, own.outputs);
  std::vector<Envelope> results;
  for (const Tensor& output : own.outputs) results.push_back({output});
  return results;
}

}  // namespace assay
