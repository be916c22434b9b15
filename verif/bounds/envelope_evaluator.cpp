#include "bounds/envelope_evaluator.h"

#include <algorithm>

#include "bounds/node_intervals.h"
#include "bounds/op_family.h"

namespace assay {
namespace {

std::vector<Envelope> allUnconstrained(std::span<const Tensor> values) {
  std::vector<Envelope> envelopes;
  envelopes.reserve(values.size());
  for (const Tensor& value : values) envelopes.push_back(unconstrainedEnvelope(value));
  return envelopes;
}

/// Whether flushing an operand can do more than flush the result. It cannot where an operator only
/// moves or selects floats, and the result's flush is allowed for in any case.
bool feelsFlushing(const NodeIntervals& work, std::span<const Envelope> operands) {
  if (familyOf(work.node.op) == OpFamily::Opaque) return false;
  if (std::ranges::none_of(operands, [](const Envelope& e) { return isFloat(e.value.type()); })) {
    return false;
  }
  return !isFloat(work.outputs[0].type) ||
         work.accuracy(valuesOf(operands)).kind != Accuracy::Kind::Exact;
}

/// The ends of intervals are doubles, which hold only the smaller INT64 values exactly.
bool exceedsDoubles(const Envelope& envelope) {
  if (envelope.value.type() != DType::Int64) return false;
  for (int64_t i = 0; i < envelope.value.size(); ++i) {
    const Interval interval = envelope.intervalAt(i);
    if (std::max(-interval.lower, interval.upper) >= 0x1p53) return true;
  }
  return false;
}

void boundIntervals(NodeIntervals& work) {
  switch (familyOf(work.node.op)) {
    case OpFamily::Elementwise: return boundElementwise(work);
    case OpFamily::Monotone: return boundMonotone(work);
    case OpFamily::Multilinear: return boundMultilinear(work);
    case OpFamily::Fourier: return boundFourier(work);
    case OpFamily::Argmax: return boundArgmax(work);
    case OpFamily::Opaque: throw NoInterval{};
  }
}

void boundNode(NodeIntervals& work, std::span<const Envelope> operands) {
  if (work.node.op == Op::Dim) return;  // It reads no element.
  if (work.node.op == Op::CastToBlockScaled ||
      (work.node.op == Op::Cast && isBlockScaled(work.outputs[0].type))) {
    work.operands = {asOperand(operands[0], true)};
    return boundCastToBlocks(work);
  }
  const bool may_flush = feelsFlushing(work, operands);
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool is_data = isDataOperand(work.node.op, i);
    if (!is_data && !operands[i].isExact()) throw NoInterval{};
    work.operands.push_back(is_data ? asOperand(operands[i], may_flush) : operands[i]);
  }
  const auto has_intervals = [](const Envelope& operand) { return bool{operand.lower}; };
  if (std::ranges::any_of(work.operands, has_intervals)) {
    if (std::ranges::any_of(work.operands, exceedsDoubles)) throw NoInterval{};
    boundIntervals(work);
    if (std::ranges::any_of(work.results, exceedsDoubles)) throw NoInterval{};
  } else {
    boundPoint(work);
  }
  spreadUnconstrained(work);
}

/// Takes the intervals off an integer result if they are all single values, so that what reads it
/// can be exact again.
void dropPointIntervals(Envelope& result) {
  if (!result.lower || isFloat(result.value.type())) return;
  const Tensor value = copyAsReals(result.value);
  if (std::ranges::equal(viewReals(result.lower), viewReals(value)) &&
      std::ranges::equal(viewReals(result.upper), viewReals(value))) {
    result.lower = result.upper = {};
  }
}

}  // namespace

std::vector<Envelope> EnvelopeEvaluator::evaluate(const DeclaredNode& node,
                                                  std::span<const Envelope> operands) {
  NodeResult result = kernels_.evaluate(node.node, valuesOf(operands), node.outputs);
  if (result.status == GraphStatus::Valid) return bound(node, operands, result.outputs);
  return unconstrainedResults(node.outputs, result.outputs);
}

std::vector<Envelope> EnvelopeEvaluator::bound(const DeclaredNode& node,
                                               std::span<const Envelope> operands,
                                               std::span<const Tensor> results) {
  NodeIntervals work{.node = node.node, .outputs = node.outputs, .kernels = kernels_};
  for (const Tensor& result : results) work.results.push_back({result});
  if (results.empty()) return {};
  try {
    boundNode(work, operands);
  } catch (const NoInterval&) {
    return allUnconstrained(results);
  }
  std::ranges::for_each(work.results, dropPointIntervals);
  return std::move(work.results);
}

std::vector<Envelope> unconstrainedResults(std::span<const TensorDecl> outputs,
                                           std::span<const Tensor> values) {
  std::vector<Tensor> filled;
  for (size_t k = 0; k < outputs.size(); ++k) {
    const bool has_value = k < values.size() && values[k];
    filled.push_back(has_value ? values[k] : Tensor::zeros(outputs[k].type, outputs[k].shape));
  }
  return allUnconstrained(filled);
}

std::vector<TensorDecl> declaredOutputs(const LinkedBlock& block, NodeId id) {
  std::vector<TensorDecl> outputs;
  for (const TensorId tensor : block.nodes[id].outputs) outputs.push_back(block.tensor(tensor));
  return outputs;
}

}  // namespace assay
