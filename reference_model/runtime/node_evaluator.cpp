#include "runtime/node_evaluator.h"

#include <fmt/format.h>

#include "runtime/engine.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

template <class T>
std::vector<const T*> pointersTo(std::span<const T> items) {
  std::vector<const T*> pointers;
  pointers.reserve(items.size());
  for (const T& item : items) pointers.push_back(&item);
  return pointers;
}

std::vector<TensorDecl> declaredOutputs(const LinkedBlock& block, NodeId id) {
  std::vector<TensorDecl> outputs;
  for (const TensorId output : block.nodes[id].outputs) outputs.push_back(block.tensor(output));
  return outputs;
}

/// A block of the one node, in which the operands are the first tensors and the results the rest.
Block blockAround(const Node& node, std::span<const Tensor> inputs,
                  std::span<const TensorDecl> outputs) {
  Block block{.nodes = {{.op = node.op, .attributes = node.attributes}}};
  for (const Tensor& input : inputs) {
    block.tensors.push_back({.name = fmt::format("operand {}", block.tensors.size()),
                             .type = input.type(),
                             .shape = input.shape()});
    block.inputs.push_back(block.tensors.back().name);
  }
  for (const TensorDecl& output : outputs) {
    block.tensors.push_back({.name = output.name, .type = output.type, .shape = output.shape});
    block.outputs.push_back(output.name);
  }
  block.nodes[0].inputs = block.inputs;
  block.nodes[0].outputs = block.outputs;
  return block;
}

}  // namespace

struct NodeEvaluator::State : Engine {
  using Engine::Engine;

  /// Returns false if the overlay has no kernel for the node, or leaves it to the plain one.
  bool evaluateTuned(const Node& node, std::span<const Tensor> inputs,
                     std::span<const TensorDecl> outputs, std::vector<Tensor>& results) {
    if (options.kernels == KernelSet::Plain || inputs.empty() || outputs.size() != 1) return false;
    const Block block = blockAround(node, inputs, outputs);
    std::vector<Diagnostic> flaws;
    const LinkedBlock linked = linkBlock(block, flaws);
    if (!flaws.empty()) return false;
    std::vector<Tensor> constants(inputs.begin(), inputs.end());
    constants.resize(block.tensors.size());
    const std::vector<bool> all(block.tensors.size(), true);
    const std::vector<Step> steps =
        overlay.plan({linked, environment.mode, linked.order, constants, all, all, all});
    if (steps.size() != 1 || !steps[0].kernel) return false;

    std::vector<const Tensor*> operands;
    for (const TensorId id : steps[0].inputs) operands.push_back(&constants[id]);
    results.resize(1);
    return steps[0].kernel->run(operands, results, environment.buffers);
  }
};

NodeEvaluator::NodeEvaluator(const Options& options, Edition edition)
    : state_(std::make_unique<State>(options, edition)) {}

NodeEvaluator::~NodeEvaluator() = default;

Edition NodeEvaluator::edition() const { return state_->environment.edition; }

BufferPool& NodeEvaluator::buffers() { return state_->environment.buffers; }

NodeResult NodeEvaluator::evaluate(const Node& node, std::span<const Tensor> inputs,
                                   std::span<const TensorDecl> outputs, Mode mode) {
  const OpDef* def = findOperator(node.op, state_->environment.edition);
  if (def == nullptr || def->evaluate == nullptr) {
    throw CannotRun(fmt::format("{} cannot be evaluated apart from its graph", nameOf(node.op)));
  }
  state_->environment.checkpoint();
  state_->environment.mode = mode;
  std::vector<Tensor> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    if (!input) throw CannotRun(fmt::format("an operand of {} has no value", nameOf(node.op)));
    operands.push_back(state_->inModeStorage(input, nameOf(node.op)));
  }
  const auto operand_pointers = pointersTo<Tensor>(operands);
  const auto declared = pointersTo(outputs);

  NodeResult result;
  const NodeFacts facts =
      state_->checkWithValues(node, operand_pointers, declared, result.diagnostics);
  const bool is_tunable = !facts.is_draft || isTunedForDraft(node.op);
  if (facts.can_run &&
      (!is_tunable || !state_->evaluateTuned(node, operands, outputs, result.outputs))) {
    result.outputs = state_->evaluatePlain(node, operand_pointers, declared, result.diagnostics);
  }
  result.outputs.resize(outputs.size());
  result.status = statusOf(result.diagnostics);
  return result;
}

NodeResult NodeEvaluator::evaluate(const LinkedBlock& block, NodeId id,
                                   std::span<const Tensor> inputs, Mode mode) {
  NodeResult result = evaluate(block.node(id), inputs, declaredOutputs(block, id), mode);
  for (Diagnostic& diagnostic : result.diagnostics) block.locate(diagnostic, id);
  return result;
}

Accuracy NodeEvaluator::accuracy(const Node& node, std::span<const Tensor> inputs,
                                 std::span<const TensorDecl> outputs) {
  const OpDef* def = findOperator(node.op, edition());
  if (def == nullptr || def->accuracy == nullptr) return {};
  return def->accuracy(
      OpContext(node, pointersTo(inputs), pointersTo(outputs), state_->environment));
}

Accuracy NodeEvaluator::accuracy(const LinkedBlock& block, NodeId id,
                                 std::span<const Tensor> inputs) {
  return accuracy(block.node(id), inputs, declaredOutputs(block, id));
}

}  // namespace assay
