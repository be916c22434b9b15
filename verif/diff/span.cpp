#include "diff/span.h"

#include <algorithm>
#include <unordered_set>

namespace assay {

Span::Span(const LinkedBlock& block, std::vector<NodeId> nodes, TensorId result,
           std::unordered_map<TensorId, Envelope> inputs, EnvelopeEvaluator& evaluator,
           Adjust adjust)
    : block_(&block),
      nodes_(std::move(nodes)),
      result_(result),
      values_(std::move(inputs)),
      evaluator_(&evaluator),
      adjust_(std::move(adjust)) {
  for (const NodeId id : nodes_) store(id, evaluate(id, operandsOf(id)), values_);
}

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

std::vector<Envelope> Span::operandsOf(NodeId id) const {
  std::vector<Envelope> operands;
  for (const TensorId tensor : block_->nodes[id].inputs) operands.push_back(at(tensor));
  return operands;
}

std::vector<Envelope> Span::evaluate(NodeId id, std::span<const Envelope> operands) const {
  return evaluate(id, block_->node(id), operands);
}

std::vector<Envelope> Span::evaluate(NodeId id, const Node& altered,
                                     std::span<const Envelope> operands) const {
  return evaluator_->evaluate({altered, declaredOutputs(*block_, id)}, operands);
}

Envelope Span::carry(NodeId id, std::vector<Envelope> results) const {
  Values changed;
  store(id, std::move(results), changed);
  for (auto later = std::ranges::find(nodes_, id); later != nodes_.end(); ++later) {
    const std::vector<TensorId>& inputs = block_->nodes[*later].inputs;
    if (std::ranges::none_of(inputs, [&](TensorId input) { return changed.contains(input); })) {
      continue;
    }
    std::vector<Envelope> operands;
    operands.reserve(inputs.size());
    for (const TensorId input : inputs) {
      operands.push_back(changed.contains(input) ? changed[input] : at(input));
    }
    store(*later, evaluate(*later, operands), changed);
  }
  return changed.contains(result_) ? changed[result_] : expected();
}

void Span::store(NodeId id, std::vector<Envelope> results, Values& values) const {
  for (size_t k = 0; k < results.size(); ++k) {
    const TensorId tensor = block_->nodes[id].outputs[k];
    if (adjust_) adjust_(tensor, results[k]);
    // Of two results, one may have been dumped: its readers got the device's value.
    values.try_emplace(tensor, std::move(results[k]));
  }
}

}  // namespace assay
