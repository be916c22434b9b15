#include "runtime/engine.h"

#include "core/elements.h"

namespace assay {

Engine::Engine(const Options& chosen, Edition edition)
    : options(chosen),
      environment{chosen.mode, BufferPool(chosen.max_memory), nullptr, chosen.checkpoint, edition,
                  chosen.level},
      overlay(chosen.kernels, chosen.threads, chosen.checkpoint) {
  if (!chosen.custom_op_library.empty()) {
    environment.custom_library = &custom_library.emplace(chosen.custom_op_library);
  }
}

Tensor Engine::inModeStorage(const Tensor& tensor, std::string_view name) {
  const DType storage = storageIn(environment.mode, tensor.type());
  if (!tensor || tensor.storage() == storage) return tensor;
  Tensor converted = environment.buffers.allocate(tensor.type(), storage, tensor.shape(), name);
  convertElements(tensor, converted);
  return converted;
}

NodeFacts Engine::checkWithValues(const Node& node, std::span<const Tensor* const> inputs,
                                  std::span<const TensorDecl* const> outputs,
                                  std::vector<Diagnostic>& diagnostics) const {
  std::vector<TensorDecl> declared(inputs.size());
  std::vector<OpCheck::Input> known;
  known.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    declared[i] = {.name = i < node.inputs.size() ? node.inputs[i] : "",
                   .type = inputs[i]->type(),
                   .shape = inputs[i]->shape(),
                   .is_variable = isOf(Family::Variable, node.op)};
    known.push_back({&declared[i], inputs[i]});
  }
  OpCheck check(node, std::move(known), {outputs.begin(), outputs.end()},
                effectiveLevel(options.level, node.origin != nullptr), environment.edition,
                diagnostics);
  NodeFacts facts = validateNode(*findOperator(node.op, environment.edition), check, kAllFeatures);
  if (facts.can_run && facts.has_empty_tensor) {
    reportEmptyTensor(check);
    facts.can_run = false;
  }
  return facts;
}

std::vector<Tensor> Engine::evaluatePlain(const Node& node, std::span<const Tensor* const> inputs,
                                          std::span<const TensorDecl* const> outputs,
                                          std::vector<Diagnostic>& diagnostics) {
  OpContext context(node, inputs, outputs, environment);
  for (size_t i = 0; i < inputs.size(); ++i) {
    // Constants are widened only while they are in use, which halves the memory of precise mode.
    if (inputs[i]->storage() != storageIn(environment.mode, inputs[i]->type())) {
      context.replaceInput(i,
                           inModeStorage(*inputs[i], i < node.inputs.size() ? node.inputs[i] : ""));
    }
  }
  const OpDef& def = *findOperator(node.op, environment.edition);
  (environment.mode == Mode::Bounds && def.bound != nullptr ? def.bound : def.evaluate)(context);
  for (Diagnostic& diagnostic : context.takeDiagnostics())
    diagnostics.push_back(std::move(diagnostic));
  return std::move(context.outputs());
}

}  // namespace assay
