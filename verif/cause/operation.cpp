#include "cause/operation.h"

#include <cassert>

#include "core/elements.h"
#include "core/shape.h"

namespace assay {

Window::Axes Operation::windowAxes() const {
  assert(hasWindow());
  return windowAxesOf(op(), node.attributes, operand(0).shape(), outputs[slot].shape,
                      def().sumsProducts() ? operand(1).shape() : Shape());
}

double Operation::zeroPointOf(size_t index) const {
  const std::optional<size_t> zero_point = def().zeroPointOf(index);
  return zero_point ? realAt(operand(*zero_point), 0) : 0;
}

Envelope Operation::evaluate(Detail detail) const {
  std::vector<Tensor> values;
  values.reserve(operands.size());
  for (const Envelope& input : operands) values.push_back(input.value);
  const NodeResult computed = evaluator->kernels().evaluate(node, values, outputs);
  if (!computed.outputs[slot]) return {};
  if (detail == Detail::Value) return {slice(computed.outputs[slot], kept)};
  return slice(evaluator->bound({node, outputs}, operands, computed.outputs)[slot], kept);
}

int64_t Operation::cost() const {
  constexpr int64_t kCallCost = 20'000;
  constexpr int64_t kElementCost = 8;
  const Shape& computed = outputs[slot].shape;
  int64_t terms = 0;
  if (def().family == Family::Convolution) terms = operand(1).size() / computed.back();
  if (def().family == Family::MatrixProduct) terms = operand(0).shape().back();
  if (def().family == Family::Pool)
    terms = std::min(elementCount(node.attributes.kernel), operand(0).size());
  int64_t total = kCallCost + elementCount(computed) * (terms + kElementCost);
  for (const Envelope& input : operands) total += input.value.size();
  return total;
}

Operation operationOf(const Node& node, std::vector<Envelope> operands,
                      std::vector<TensorDecl> outputs, EnvelopeEvaluator& evaluator, size_t slot,
                      Detail detail) {
  const Shape shape = outputs[slot].shape;
  Operation operation{.node = {.op = node.op, .attributes = node.attributes},
                      .operands = std::move(operands),
                      .outputs = std::move(outputs),
                      .slot = slot,
                      .kept = Box::whole(shape),
                      .evaluator = &evaluator};
  operation.result = operation.evaluate(detail);
  if (!operation.result.value)
    operation.result = unconstrainedEnvelope(Tensor::zeros(operation.type(), shape));
  return operation;
}

}  // namespace assay
