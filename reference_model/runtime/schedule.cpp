#include "runtime/schedule.h"

#include <algorithm>

#include "core/shape.h"
#include "runtime/liveness.h"

namespace assay {
namespace {

template <class Predicate>
bool touches(const LinkedNode& node, Predicate predicate) {
  return std::any_of(node.inputs.begin(), node.inputs.end(), predicate) ||
         std::any_of(node.outputs.begin(), node.outputs.end(), predicate);
}

/// Whether the results follow from the operands alone.
bool isPure(Op op) {
  return !isOf(Family::ControlFlow, op) && !isOf(Family::Variable, op) && !isOf(Family::Custom, op);
}

bool isTunable(const Schedule& schedule, const LinkedBlock& block, NodeId id,
               const NodeFacts& facts, Edition edition) {
  if (!facts.can_run || facts.needs_recheck || facts.has_empty_tensor) return false;
  if (facts.is_draft && !isTunedForDraft(block.node(id).op)) return false;
  const OpDef& def =
      findOperator(block.node(id).op, edition)->formFor(block.nodes[id].outputs.size());
  const std::vector<TensorId>& inputs = block.nodes[id].inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    // The checks have seen this constant's value, but the observer may replace it.
    if (def.input(i).is_compile_time_constant && block.isConstant(inputs[i]) &&
        schedule.is_observed[inputs[i]])
      return false;
  }
  return !touches(block.nodes[id],
                  [&](TensorId tensor) { return block.tensor(tensor).is_variable; });
}

void planReleases(Schedule& schedule, const LinkedBlock& block) {
  std::vector<int> positions(block.nodes.size(), kNone);
  for (int i = 0; i < std::ssize(schedule.steps); ++i) {
    for (const NodeId node : schedule.steps[i].nodes) positions[node] = i;
  }
  const std::vector<int> last = lastUses(block, positions);
  for (TensorId id = 0; id < std::ssize(last); ++id) {
    if (last[id] != kNone && !schedule.constants[id])
      schedule.steps[last[id]].released.push_back(id);
  }
}

void markFixedSteps(Schedule& schedule, const LinkedBlock& block, const std::vector<bool>& fixed) {
  std::vector<bool> needed(fixed.size());
  for (const TensorId id : block.outputs) needed[id] = true;
  for (size_t i = schedule.steps.size(); i-- > 0;) {
    ScheduledStep& step = schedule.steps[i];
    step.is_fixed = !step.outputs.empty() &&
                    std::ranges::all_of(step.outputs, [&](TensorId id) { return fixed[id]; });
    step.is_interior =
        step.is_fixed &&
        std::ranges::none_of(step.outputs, [&](TensorId id) -> bool { return needed[id]; });
    if (step.is_fixed) continue;
    for (const TensorId id : step.inputs) needed[id] = true;
  }
}

}  // namespace

Schedule makeSchedule(GraphState& state, const LinkedBlock& block,
                      const std::vector<NodeFacts>& facts) {
  const KernelEnvironment& environment = state.engine.environment;
  const size_t tensor_count = block.tensors.size();
  Schedule schedule{.constants = std::vector<Tensor>(tensor_count),
                    .is_observed = std::vector<bool>(tensor_count)};
  std::vector<bool> kept(tensor_count);
  for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
    schedule.is_observed[id] = state.observer != nullptr && state.observer->wants(block, id);
    // Fusion changes the order of nodes, and with it the one at which an early stop would come.
    kept[id] = schedule.is_observed[id] || block.tensors[id].is_output ||
               state.engine.options.terminate_early;
  }

  std::vector<NodeId> nodes;
  std::vector<bool> tunable(block.nodes.size());
  std::vector<bool> fixed(tensor_count);
  const auto is_fixed = [&](TensorId id) -> bool { return fixed[id]; };
  for (const NodeId id : block.order) {
    const std::vector<TensorId>& outputs = block.nodes[id].outputs;
    if (facts[id].can_run && !outputs.empty() && block.isConstant(outputs[0]) &&
        !schedule.is_observed[outputs[0]]) {
      schedule.constants[outputs[0]] = block.tensor(outputs[0]).value;
      fixed[outputs[0]] = true;
      continue;
    }
    nodes.push_back(id);
    tunable[id] = isTunable(schedule, block, id, facts[id], state.edition());
    const bool follows_from_constants = tunable[id] && isPure(block.node(id).op) &&
                                        std::ranges::all_of(block.nodes[id].inputs, is_fixed);
    for (const TensorId output : outputs)
      fixed[output] = follows_from_constants && !schedule.is_observed[output];
    for (size_t i = 0; facts[id].can_run && i < outputs.size(); ++i) {
      const TensorDecl& result = block.tensor(outputs[i]);
      environment.buffers.requireRoom(
          storageSize(storageIn(environment.mode, result.type), result.shape), result.name);
    }
  }

  for (Step& step : state.engine.overlay.plan(
           {block, environment.mode, nodes, schedule.constants, fixed, kept, tunable})) {
    schedule.steps.push_back({std::move(step)});
  }
  markFixedSteps(schedule, block, fixed);
  schedule.is_tunable = std::move(tunable);
  planReleases(schedule, block);
  return schedule;
}

}  // namespace assay
