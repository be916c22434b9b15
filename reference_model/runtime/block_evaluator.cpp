#include "runtime/block_evaluator.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <utility>

#include "core/elements.h"
#include "core/text.h"
#include "ops/control_flow.h"
#include "runtime/validation.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

std::vector<Tensor> copiesOf(std::span<const Tensor* const> tensors) {
  std::vector<Tensor> copies;
  copies.reserve(tensors.size());
  for (const Tensor* tensor : tensors) copies.push_back(*tensor);
  return copies;
}

std::string describeNode(const LinkedBlock& block, NodeId id) {
  const Node& node = block.node(id);
  return fmt::format("node {} ({} -> {})", id, nameOf(node.op), quoteList(node.outputs));
}

bool isTrue(const Tensor& condition) { return *condition.data<uint8_t>() != 0; }

}  // namespace

BlockEvaluator::BlockEvaluator(GraphState& state, const LinkedBlock& block,
                               const std::vector<NodeFacts>& facts)
    : state_(state),
      block_(block),
      facts_(facts),
      schedule_(makeSchedule(state, block, facts)),
      values_(schedule_.constants),
      variables_(block.tensors.size(), nullptr) {
  for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
    if (block.tensor(id).is_variable) variables_[id] = &state.variables.declare(block.tensor(id));
  }
}

std::vector<Tensor> BlockEvaluator::run(std::vector<Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorId id = block_.inputs[i];
    write(id, state_.engine.inModeStorage(std::exchange(inputs[i], {}), block_.tensor(id).name));
  }
  if (state_.records_timings) timings_.resize(schedule_.steps.size());
  for (size_t i = 0; i < schedule_.steps.size(); ++i) {
    using Clock = std::chrono::steady_clock;
    const auto start = timings_.empty() ? Clock::time_point() : Clock::now();
    runStep(schedule_.steps[i]);
    if (timings_.empty()) continue;
    ++timings_[i].runs;
    timings_[i].seconds += std::chrono::duration<double>(Clock::now() - start).count();
  }

  std::vector<Tensor> outputs;
  outputs.reserve(block_.outputs.size());
  for (const TensorId id : block_.outputs) {
    outputs.push_back(state_.engine.inModeStorage(read(id, kNone), block_.tensor(id).name));
  }
  for (const auto* list : {&block_.inputs, &block_.outputs}) {
    for (const TensorId id : *list) values_[id] = schedule_.constants[id];
  }
  return outputs;
}

void BlockEvaluator::appendTimings(std::vector<StepTiming>& timings) const {
  for (size_t i = 0; i < timings_.size(); ++i) {
    const Step& step = schedule_.steps[i];
    timings.push_back({&block_, step.nodes, step.kernel ? step.kernel->name() : "plain",
                       timings_[i].runs, timings_[i].seconds});
  }
}

void BlockEvaluator::runStep(ScheduledStep& step) {
  state_.engine.environment.checkpoint();
  if (!state_.is_stopped && !runTuned(step)) {
    for (const NodeId id : step.nodes) runNode(id);
  }
  for (const TensorId id : step.dying) values_[id] = {};
}

bool BlockEvaluator::runTuned(ScheduledStep& step) {
  std::vector<const Tensor*> inputs;
  if (!step.kernel || !gather(step.inputs, kNone, inputs)) return false;
  std::vector<Tensor> outputs(step.outputs.size());
  if (!step.kernel->run(inputs, outputs, state_.engine.environment.buffers)) return false;
  for (size_t i = 0; i < outputs.size(); ++i) write(step.outputs[i], std::move(outputs[i]));
  return true;
}

void BlockEvaluator::runNode(NodeId id) {
  const LinkedNode& node = block_.nodes[id];
  // Its variable exists from the start, and evaluating the node must not count as a write.
  const bool only_declares = block_.node(id).op == Op::Variable && !facts_[id].has_empty_tensor;
  if (only_declares || state_.is_stopped) return;
  std::vector<const Tensor*> inputs;
  std::vector<Tensor> outputs;
  if (facts_[id].can_run && gather(node.inputs, id, inputs)) outputs = evaluateNode(id, inputs);
  outputs.resize(node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) write(node.outputs[i], std::move(outputs[i]));
}

std::vector<Tensor> BlockEvaluator::evaluateNode(NodeId id, std::span<const Tensor* const> inputs) {
  const Node& node = block_.node(id);
  std::vector<const TensorDecl*> declared;
  declared.reserve(node.outputs.size());
  for (const TensorId output : block_.nodes[id].outputs) declared.push_back(&block_.tensor(output));

  std::vector<Diagnostic> diagnostics;
  std::vector<Tensor> outputs;
  if (schedule_.is_tunable[id] ||
      state_.engine.checkWithValues(node, inputs, declared, diagnostics).can_run) {
    if (node.op == Op::CondIf) {
      outputs = runCondIf(id, inputs);
    } else if (node.op == Op::WhileLoop) {
      outputs = runWhileLoop(id, inputs);
    } else {
      outputs = state_.engine.evaluatePlain(node, inputs, declared, diagnostics);
    }
  }
  for (Diagnostic& diagnostic : diagnostics) report(id, std::move(diagnostic));
  return outputs;
}

std::vector<Tensor> BlockEvaluator::runCondIf(NodeId id, std::span<const Tensor* const> inputs) {
  countIteration(id);
  return runCalledBlock(id, isTrue(*inputs[0]) ? 0 : 1, 0, copiesOf(inputs.subspan(1)));
}

std::vector<Tensor> BlockEvaluator::runWhileLoop(NodeId id, std::span<const Tensor* const> inputs) {
  const bool is_pure = state_.variables.state().empty() && state_.observer == nullptr &&
                       !state_.engine.custom_library;
  std::vector<Tensor> carried = copiesOf(inputs);
  for (int64_t turn = 0;; ++turn) {
    const Tensor condition = runCalledBlock(id, 0, turn, carried).front();
    if (!condition || state_.is_stopped) return {};
    if (!isTrue(condition)) break;
    countIteration(id);
    // Holding on to the old values costs memory, so only some turns look for a standstill.
    const bool looks_for_standstill = is_pure && std::has_single_bit(static_cast<uint64_t>(turn));
    const std::vector<Tensor> before = looks_for_standstill ? carried : std::vector<Tensor>();
    carried = runCalledBlock(id, 1, turn, std::move(carried));
    if (looks_for_standstill && std::ranges::equal(before, carried, identical)) {
      throw CannotRun(describeNode(block_, id) +
                      " never ends: a turn leaves its values as they were");
    }
  }
  for (Tensor& value : carried) value = state_.engine.inModeStorage(value, nameOf(Op::WhileLoop));
  return carried;
}

std::vector<Tensor> BlockEvaluator::runCalledBlock(NodeId id, size_t index, int64_t turn,
                                                   std::vector<Tensor> inputs) {
  const Node& node = block_.node(id);
  BlockEvaluator& called = state_.by_block_name.at(node.attributes.blocks[index])->evaluator();
  state_.frames.push_back({&block_, id, roleOfBlock(node.op, index), turn});
  std::vector<Tensor> outputs = called.run(std::move(inputs));
  state_.frames.pop_back();
  return outputs;
}

void BlockEvaluator::countIteration(NodeId id) {
  state_.engine.environment.checkpoint();
  const int64_t limit = state_.engine.options.max_loop_iterations;
  if (++state_.iterations <= limit) return;
  throw CannotRun(
      fmt::format("control flow passed the limit of {} iterations in {}; the loop may never end, "
                  "or else --max_loop_iterations raises the limit",
                  limit, describeNode(block_, id)));
}

bool BlockEvaluator::gather(const std::vector<TensorId>& ids, NodeId reader,
                            std::vector<const Tensor*>& values) {
  values.reserve(ids.size());
  for (const TensorId id : ids) {
    if (!*values.emplace_back(&read(id, reader))) return false;
  }
  return true;
}

const Tensor& BlockEvaluator::read(TensorId id, NodeId reader) {
  const Variable* variable = variables_[id];
  if (variable == nullptr) return values_[id];
  if (variable->is_written) return variable->value;

  const TensorDecl& declared = block_.tensor(id);
  report(reader, makeDiagnostic(kGraphScope, kUnwrittenVariableRule, {variableNameOf(declared)}));
  Tensor& zeros = values_[id];
  if (!zeros) {
    zeros = state_.engine.environment.buffers.allocate(declared.type, declared.type, declared.shape,
                                                       declared.name);
    std::memset(zeros.mutableData<std::byte>(), 0, zeros.bytes().size());
  }
  return zeros;
}

void BlockEvaluator::write(TensorId id, Tensor value) {
  if (value && schedule_.is_observed[id]) {
    const TensorDecl& declared = block_.tensor(id);
    state_.observer->observe({&block_, state_.frames}, id, value);
    if (value && (value.type() != declared.type || value.shape() != declared.shape)) {
      throw CannotRun("the value put in place of tensor " + quote(declared.name) +
                      " has another type or shape");
    }
    value = state_.engine.inModeStorage(value, declared.name);
  }
  if (Variable* variable = variables_[id]) {
    variable->value = std::move(value);
    variable->is_written = true;
  } else {
    values_[id] = std::move(value);
  }
}

void BlockEvaluator::report(NodeId id, Diagnostic diagnostic) {
  if (diagnostic.kind == CheckKind::Require && state_.engine.options.terminate_early)
    state_.is_stopped = true;
  state_.log.add(block_, id, std::move(diagnostic));
}

}  // namespace assay
