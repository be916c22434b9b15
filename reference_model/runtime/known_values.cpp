#include "runtime/known_values.h"

#include <algorithm>

#include "ops/validate_node.h"

namespace assay {

void KnownValues::fold(NodeId id) {
  const Node& node = block_.node(id);
  const LinkedNode& links = block_.nodes[id];
  if (!isOf(Family::ShapeArithmetic, node.op) || !links.resolved || links.outputs.size() != 1)
    return;
  const OpDef* def = findOperator(node.op, environment_.edition);
  const TensorDecl* result = &block_.tensor(links.outputs.front());
  if (def == nullptr || result->type != DType::Shape) return;

  std::vector<Diagnostic> failures;
  OpCheck check = checkOf(id, failures);
  const NodeFacts facts = validateNode(*def, check, kAllFeatures);
  if (!facts.can_run || facts.has_empty_tensor || !failures.empty()) return;

  // DIM reads no element, so the shape alone stands for its operand.
  const Tensor hollow(check.input(0).type, check.input(0).type, check.input(0).shape, nullptr);
  std::vector<const Tensor*> operands;
  for (const TensorId input : links.inputs) {
    if (operands.emplace_back(def->variation == Variation::None ? &hollow : valueOf(input)) ==
        nullptr)
      return;
  }
  OpContext context(node, operands, {&result, 1}, environment_);
  def->evaluate(context);
  if (context.takeDiagnostics().empty()) folded_.emplace(links.outputs.front(), context.output());
}

OpCheck KnownValues::checkOf(NodeId id, std::vector<Diagnostic>& diagnostics) const {
  const LinkedNode& links = block_.nodes[id];
  std::vector<OpCheck::Input> inputs;
  inputs.reserve(links.inputs.size());
  for (const TensorId input : links.inputs)
    inputs.push_back({&block_.tensor(input), valueOf(input)});
  std::vector<const TensorDecl*> outputs;
  outputs.reserve(links.outputs.size());
  for (const TensorId output : links.outputs) outputs.push_back(&block_.tensor(output));
  return {block_.node(id),    std::move(inputs),    std::move(outputs),
          environment_.level, environment_.edition, diagnostics};
}

const Tensor* KnownValues::valueOf(TensorId id) const {
  const Tensor& value = block_.tensor(id).value;
  if (block_.isConstant(id)) return value ? &value : nullptr;
  const auto found = folded_.find(id);
  return found == folded_.end() ? nullptr : &found->second;
}

}  // namespace assay
