#include "bounds/envelope_evaluator.h"

#include <algorithm>

#include "bounds/node_intervals.h"
#include "bounds/operand_readings.h"

namespace assay {
namespace {

std::vector<Envelope> allUnconstrained(std::span<const Tensor> values) {
  std::vector<Envelope> envelopes;
  envelopes.reserve(values.size());
  for (const Tensor& value : values) envelopes.push_back(unconstrainedEnvelope(value));
  return envelopes;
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
  if (work.def.family == Family::Elementwise) return boundElementwise(work);
  switch (work.variation) {
    case Variation::Increasing: return boundIncreasing(work);
    case Variation::Multilinear: return boundMultilinear(work);
    case Variation::Linear: return boundLinear(work);
    case Variation::IndexOfMaximum:
    case Variation::IndexOfMinimum: return boundIndexReduction(work);
    default: throw NoInterval{};
  }
}

void boundReading(NodeIntervals& work, bool is_first, const Tensor& chosen_scales) {
  if (work.variation == Variation::BlockQuantised) {
    return boundBlocks(work, work.operands[0], chosen_scales);
  }
  if (isBlockScaled(work.outputs[0].type) && work.def.accuracy != nullptr) {
    // The operator may compute in a wider type, and round its result to blocks again.
    if (!work.operands[0].isExact()) throw NoInterval{};
    return boundBlocks(work, {work.results[0].value}, {});
  }
  const auto has_intervals = [](const Envelope& operand) { return bool{operand.lower}; };
  if (std::ranges::any_of(work.operands, has_intervals)) {
    if (std::ranges::any_of(work.operands, exceedsDoubles)) throw NoInterval{};
    boundIntervals(work);
    if (std::ranges::any_of(work.results, exceedsDoubles)) throw NoInterval{};
  } else {
    work.heeds_requires = is_first;
    boundPoint(work, is_first);
  }
  applySpecialValues(work);
  spreadUnconstrained(work);
}

/// An upper limit on the memory that intervals take while they are found.
int64_t workingBytes(std::span<const Envelope> operands, std::span<const Tensor> results) {
  constexpr int64_t kCopiesOfOperand = 5;
  constexpr int64_t kCopiesOfResult = 10;
  int64_t reals = 0;
  for (const Envelope& operand : operands) reals += kCopiesOfOperand * operand.value.size();
  for (const Tensor& result : results) reals += kCopiesOfResult * result.size();
  return reals * static_cast<int64_t>(sizeof(double));
}

std::vector<Envelope> boundNode(const NodeIntervals& blank, std::span<const Envelope> operands,
                                const Tensor& chosen_scales) {
  const std::vector<Tensor> values = valuesOf(blank.results);
  const bool has_intervals =
      std::ranges::any_of(operands, [](const Envelope& operand) { return bool{operand.lower}; });
  const std::shared_ptr<void> working_memory = blank.kernels.buffers().reserve(
      has_intervals ? workingBytes(operands, values) : 0, blank.outputs[0].name);

  std::vector<std::vector<Envelope>> parts(values.size());
  for (OperandReading& reading : readingsOf(blank, operands)) {
    NodeIntervals work = blank;
    work.operands = std::move(reading);
    boundReading(work, parts[0].empty(), chosen_scales);
    for (size_t k = 0; k < parts.size(); ++k) parts[k].push_back(std::move(work.results[k]));
  }
  std::vector<Envelope> results;
  for (size_t k = 0; k < parts.size(); ++k) {
    results.push_back(parts[k].size() == 1 ? std::move(parts[k][0])
                                           : unionOf(values[k], std::move(parts[k])));
  }
  return results;
}

void countIntervals(Envelope& envelope, BufferPool& pool, std::string_view name) {
  envelope.lower = counted(envelope.lower, pool, name);
  envelope.upper = counted(envelope.upper, pool, name);
  for (Envelope& part : envelope.parts) countIntervals(part, pool, name);
}

/// Takes the intervals off an integer result if they are all single values, so that what reads it
/// can be exact again.
void dropPointIntervals(Envelope& result) {
  if (!result.lower || isFloat(result.value.type())) return;
  const Tensor value = copyAsReals(result.value);
  if (std::ranges::equal(viewReals(result.lower), viewReals(value)) &&
      std::ranges::equal(viewReals(result.upper), viewReals(value))) {
    result.lower = result.upper = {};
    result.parts.clear();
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
                                               std::span<const Tensor> results,
                                               const Tensor& chosen_scales) {
  std::vector<Envelope> legal;
  for (const Tensor& result : results) legal.push_back({result});
  if (results.empty() || operands.empty()) return legal;
  const OpDef& def = findOperator(node.node.op, kernels_.edition())->formFor(results.size());
  const Variation variation =
      def.variationOf(node.node.attributes, operands[0].value.type(), node.outputs[0].type);
  if (variation == Variation::None) return legal;
  try {
    legal = boundNode({node.node, node.outputs, kernels_, def, variation, {}, std::move(legal)},
                      operands, chosen_scales);
  } catch (const NoInterval&) {
    return allUnconstrained(results);
  }
  for (size_t k = 0; k < legal.size(); ++k) {
    dropPointIntervals(legal[k]);
    countIntervals(legal[k], kernels_.buffers(), node.outputs[k].name);
  }
  return legal;
}

Tensor counted(const Tensor& tensor, BufferPool& pool, std::string_view name) {
  if (!tensor) return tensor;
  const auto owner = std::make_shared<std::pair<Tensor, std::shared_ptr<void>>>(
      tensor, pool.reserve(std::ssize(tensor.bytes()), name));
  return {tensor.type(), tensor.storage(), tensor.shape(),
          std::shared_ptr<void>(owner, owner->first.mutableData<void>())};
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
