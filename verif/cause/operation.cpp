#include "cause/operation.h"

#include <algorithm>

#include "core/elements.h"
#include "core/shape.h"
#include "ops/op_def.h"

namespace assay {

bool Operation::isConvolution() const {
  return op() == Op::Conv2d || op() == Op::Conv3d || op() == Op::DepthwiseConv2d ||
         op() == Op::TransposeConv2d;
}

bool Operation::isElementwise() const { return isOf(Family::Elementwise, op()); }

Envelope Operation::evaluate() const {
  std::vector<Tensor> values;
  values.reserve(operands.size());
  for (const Envelope& input : operands) values.push_back(input.value);
  const NodeResult computed = evaluator->kernels().evaluate(node, values, outputs);
  if (!computed.outputs[slot]) return unconstrainedEnvelope(result.value);
  return slice(evaluator->bound({node, outputs}, operands, computed.outputs)[slot], kept);
}

Envelope Operation::resultOf(std::span<const int64_t> values) const {
  return {.value = tensorOfIntegers(type(), shape(), values),
          .unconstrained = result.unconstrained};
}

void Operation::setOperand(size_t index, std::span<const int64_t> values) {
  const Envelope& old = operands[index];
  operands[index] = {.value = tensorOfIntegers(old.value.type(), old.value.shape(), values),
                     .unconstrained = old.unconstrained};
}

int64_t Operation::cost() const {
  constexpr int64_t kCallCost = 20'000;
  constexpr int64_t kElementCost = 8;
  constexpr int64_t kEnvelopeFactor = 4;
  const Shape& computed = outputs[slot].shape;
  int64_t terms = 0;
  if (isConvolution()) terms = operand(1).size() / computed.back();
  if (isMatmul()) terms = operand(0).shape().back();
  if (isPool()) terms = elementCount(node.attributes.kernel);
  int64_t total = kCallCost + elementCount(computed) * (terms + kElementCost);
  for (const Envelope& input : operands) total += input.value.size();
  return result.lower ? kEnvelopeFactor * total : total;
}

Operation operationOf(const Span& span, NodeId id, size_t slot) {
  const Envelope& result = span.at(span.block().nodes[id].outputs[slot]);
  return {.node = span.block().node(id),
          .operands = span.operandsOf(id),
          .outputs = declaredOutputs(span.block(), id),
          .slot = slot,
          .kept = Box::whole(result.value.shape()),
          .result = result,
          .evaluator = &span.evaluator()};
}

Operation operationOf(const Node& node, std::span<const Tensor> inputs,
                      std::span<const TensorDecl> outputs, EnvelopeEvaluator& evaluator) {
  Operation operation{.node = node,
                      .outputs = {outputs.begin(), outputs.end()},
                      .kept = Box::whole(outputs[0].shape),
                      .evaluator = &evaluator};
  for (const Tensor& input : inputs) operation.operands.push_back({input});
  operation.result = evaluator.evaluate({node, outputs}, operation.operands)[0];
  return operation;
}

}  // namespace assay
