// The last of the traverser's steps: running the nodes of a block.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <chrono>
#include <cstring>
#include <utility>

#include "core/elements.h"
#include "core/text.h"
#include "runtime/control_flow.h"
#include "runtime/liveness.h"
#include "runtime/schedule.h"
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

}  // namespace

std::vector<Tensor> SubgraphTraverser::traverse(std::vector<Tensor> inputs) {
  assert(state_.is_well_formed && inputs.size() == linked_.inputs.size());
  if (!values_) {
    schedule_ = std::make_unique<Schedule>(makeSchedule(state_, linked_, facts_));
    values_ = std::make_unique<BlockValues<Tensor>>(linked_, state_.variables.state());
    for (TensorId id = 0; id < std::ssize(linked_.tensors); ++id)
      values_->local(id) = schedule_->constants[id];
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorId id = linked_.inputs[i];
    write(id, state_.engine.inModeStorage(std::exchange(inputs[i], {}), linked_.tensor(id).name));
  }
  bool constants_pass = true;
  for (ScheduledStep& step : schedule_->steps) {
    using Clock = std::chrono::steady_clock;
    const auto start = state_.records_timings ? Clock::now() : Clock::time_point();
    constants_pass &= runStep(step);
    if (!state_.records_timings) continue;
    ++step.runs;
    step.seconds += std::chrono::duration<double>(Clock::now() - start).count();
  }
  // A step that fails a check must do so in every evaluation.
  schedule_->may_cache = constants_pass && !state_.is_stopped;
  const auto is_missing_from_cache = [](const ScheduledStep& step) {
    return step.is_fixed && !step.is_interior &&
           (!step.cached_outputs || step.cached_outputs->expired());
  };
  schedule_->is_cached =
      schedule_->may_cache && std::ranges::none_of(schedule_->steps, is_missing_from_cache);

  std::vector<Tensor> outputs;
  outputs.reserve(linked_.outputs.size());
  for (const TensorId id : linked_.outputs) {
    outputs.push_back(state_.engine.inModeStorage(read(id, kNone), linked_.tensor(id).name));
  }
  for (const auto* list : {&linked_.inputs, &linked_.outputs}) {
    for (const TensorId id : *list) values_->local(id) = schedule_->constants[id];
  }
  return outputs;
}

/// Returns false if a fixed step fails a check.
bool SubgraphTraverser::runStep(ScheduledStep& step) {
  state_.engine.environment.checkpoint();
  const int64_t reported = state_.log.reportCount();
  if (step.is_fixed) {
    runFixedStep(step);
  } else {
    computeStep(step);
  }
  for (const TensorId id : step.released) values_->release(id);
  return !step.is_fixed || state_.log.reportCount() == reported;
}

void SubgraphTraverser::runFixedStep(ScheduledStep& step) {
  if (state_.is_stopped || (step.is_interior && schedule_->is_cached)) return;
  if (const std::shared_ptr<void> cached =
          step.cached_outputs ? step.cached_outputs->lock() : nullptr) {
    const auto& outputs = *static_cast<const std::vector<Tensor>*>(cached.get());
    for (size_t i = 0; i < outputs.size(); ++i) write(step.outputs[i], outputs[i]);
    return;
  }
  // Memory has run short and the cache is gone, so the steps that were passed over are needed.
  if (std::exchange(schedule_->is_cached, false)) {
    for (ScheduledStep* earlier = schedule_->steps.data(); earlier != &step; ++earlier) {
      if (earlier->is_fixed) computeStep(*earlier);
      for (const TensorId id : earlier->released) values_->release(id);
    }
  }
  computeStep(step);
  if (step.is_interior || !schedule_->may_cache) return;

  auto outputs = std::make_shared<std::vector<Tensor>>();
  int64_t bytes = 0;
  for (const TensorId id : step.outputs) {
    const Tensor& output = values_->local(id);
    if (output.isSoleOwner()) bytes += std::ssize(output.bytes());
    outputs->push_back(output);
  }
  BufferPool& buffers = state_.engine.environment.buffers;
  if (buffers.isWorthCaching(0)) step.cached_outputs = buffers.cache(outputs, bytes);
}

void SubgraphTraverser::computeStep(ScheduledStep& step) {
  if (state_.is_stopped || runTuned(step)) return;
  for (auto node = step.nodes.begin(); node != step.nodes.end(); ++node) {
    runNode(*node);
    if (step.nodes.size() == 1) return;
    // Fused nodes that run one by one must need no more memory than unfused ones.
    for (const TensorId id : step.released) {
      const auto reads = [&](NodeId reader) {
        return std::ranges::count(linked_.nodes[reader].inputs, id) > 0;
      };
      if (reads(*node) && std::none_of(node + 1, step.nodes.end(), reads)) values_->release(id);
    }
  }
}

bool SubgraphTraverser::runTuned(ScheduledStep& step) {
  std::vector<const Tensor*> inputs;
  if (!step.kernel || !gather(step.inputs, kNone, inputs)) return false;
  std::vector<Tensor> outputs(step.outputs.size());
  if (!step.kernel->run(inputs, outputs, state_.engine.environment.buffers)) return false;
  for (size_t i = 0; i < outputs.size(); ++i) write(step.outputs[i], std::move(outputs[i]));
  return true;
}

void SubgraphTraverser::runNode(NodeId id) {
  const LinkedNode& node = linked_.nodes[id];
  // A variable without elements fails a REQUIRE, for which its node has to run.
  if ((onlyDeclares(linked_.node(id)) && !facts_[id].has_empty_tensor) || state_.is_stopped) return;
  std::vector<const Tensor*> inputs;
  std::vector<Tensor> outputs;
  if (facts_[id].can_run && gather(node.inputs, id, inputs)) outputs = evaluateNode(id, inputs);
  outputs.resize(node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) write(node.outputs[i], std::move(outputs[i]));
}

std::vector<Tensor> SubgraphTraverser::evaluateNode(NodeId id,
                                                    std::span<const Tensor* const> inputs) {
  const Node& node = linked_.node(id);
  std::vector<const TensorDecl*> declared;
  declared.reserve(node.outputs.size());
  for (const TensorId output : linked_.nodes[id].outputs)
    declared.push_back(&linked_.tensor(output));

  std::vector<Diagnostic> diagnostics;
  std::vector<Tensor> outputs;
  if (schedule_->is_tunable[id] ||
      state_.engine.checkWithValues(node, inputs, declared, diagnostics).can_run) {
    outputs = isControlFlow(node.op)
                  ? runControlFlow(id, inputs)
                  : state_.engine.evaluatePlain(node, inputs, declared, diagnostics);
  }
  for (Diagnostic& diagnostic : diagnostics) report(id, std::move(diagnostic));
  return outputs;
}

std::vector<Tensor> SubgraphTraverser::runControlFlow(NodeId id,
                                                      std::span<const Tensor* const> inputs) {
  const auto call = [&](const Frame& frame, const LinkedBlock& block, std::vector<Tensor> values) {
    state_.frames.push_back(frame);
    values = state_.by_block_name.at(block.block->name)->traverse(std::move(values));
    state_.frames.pop_back();
    return values;
  };
  const bool is_pure = state_.variables.state().empty() && state_.observer == nullptr &&
                       !state_.engine.custom_library;
  ControlFlow<Tensor> flow(*this, linked_, id, copiesOf(inputs));
  while (const std::optional<Tensor> condition = flow.nextCondition(call)) {
    if (!*condition || state_.is_stopped) return {};
    const bool holds = *condition->data<uint8_t>() != 0;
    if (holds || !flow.isLoop()) countIteration(id);
    // Holding on to the old values costs memory, so only some iterations look for a standstill.
    const bool looks_for_standstill =
        is_pure && holds && std::has_single_bit(static_cast<uint64_t>(flow.iteration()));
    const std::vector<Tensor> before = looks_for_standstill ? flow.values() : std::vector<Tensor>();
    flow.follow(holds, call);
    if (looks_for_standstill && std::ranges::equal(before, flow.values(), identical)) {
      throw CannotRun(describeNode(linked_, id) +
                      " never ends: an iteration leaves its values as they were");
    }
  }
  std::vector<Tensor> results = flow.takeResults();
  for (Tensor& value : results)
    value = state_.engine.inModeStorage(value, nameOf(linked_.node(id).op));
  return results;
}

void SubgraphTraverser::countIteration(NodeId id) {
  state_.engine.environment.checkpoint();
  const int64_t limit = state_.engine.options.max_loop_iterations;
  if (++state_.iterations <= limit) return;
  throw CannotRun(
      fmt::format("control flow passed the limit of {} iterations in {}; the loop may never end, "
                  "or else --max_loop_iterations raises the limit",
                  limit, describeNode(linked_, id)));
}

bool SubgraphTraverser::gather(const std::vector<TensorId>& ids, NodeId reader,
                               std::vector<const Tensor*>& values) {
  values.reserve(ids.size());
  for (const TensorId id : ids) {
    if (!*values.emplace_back(&read(id, reader))) return false;
  }
  return true;
}

const Tensor& SubgraphTraverser::read(TensorId id, NodeId reader) {
  if (const Tensor* value = values_->read(id)) return *value;

  const TensorDecl& declared = linked_.tensor(id);
  report(reader, makeDiagnostic(kGraphScope, kUnwrittenVariableRule, {variableNameOf(declared)}));
  Tensor& zeros = values_->local(id);
  if (!zeros) {
    zeros = state_.engine.environment.buffers.allocate(declared.type, declared.type, declared.shape,
                                                       declared.name);
    std::memset(zeros.mutableData<std::byte>(), 0, zeros.bytes().size());
  }
  return zeros;
}

void SubgraphTraverser::write(TensorId id, Tensor value) {
  if (value && schedule_->is_observed[id]) {
    const TensorDecl& declared = linked_.tensor(id);
    state_.observer->observe({&linked_, state_.frames}, id, value);
    if (value && (value.type() != declared.type || value.shape() != declared.shape)) {
      throw CannotRun("the value put in place of tensor " + quote(declared.name) +
                      " has another type or shape");
    }
    value = state_.engine.inModeStorage(value, declared.name);
  }
  values_->write(id, std::move(value));
}

void SubgraphTraverser::report(NodeId id, Diagnostic diagnostic) {
  if (diagnostic.kind == CheckKind::Require && state_.engine.options.terminate_early)
    state_.is_stopped = true;
  state_.log.add(linked_, id, std::move(diagnostic));
}

}  // namespace assay
