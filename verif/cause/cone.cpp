#include "cause/cone.h"

#include <unordered_map>

#include "core/elements.h"

namespace assay {
namespace {

Stage storingStage(const Span& span) {
  const Envelope& result = span.expected();
  return {.tensor = span.result(),
          .operation = {.node = {.op = Op::Identity},
                        .operands = {result},
                        .outputs = {span.block().tensor(span.result())},
                        .kept = Box::whole(result.value.shape()),
                        .result = result,
                        .evaluator = &span.evaluator()},
          .sources = {kNone}};
}

bool isUnchanged(const Envelope& now, const Envelope& before) {
  const auto same = [](const Tensor& a, const Tensor& b) {
    return a && b ? identical(a, b) : !a && !b;
  };
  return same(now.value, before.value) && same(now.lower, before.lower) &&
         same(now.upper, before.upper) && same(now.unconstrained, before.unconstrained);
}

}  // namespace

std::vector<Stage> stagesOf(const Span& span) {
  if (span.nodes().empty()) return {storingStage(span)};
  std::vector<Stage> stages;
  std::unordered_map<TensorId, int> positions;
  for (const NodeId id : span.nodes()) {
    const LinkedNode& node = span.block().nodes[id];
    std::vector<int> sources;
    for (const TensorId input : node.inputs) {
      sources.push_back(positions.contains(input) ? positions[input] : kNone);
    }
    for (size_t slot = 0; slot < node.outputs.size(); ++slot) {
      const TensorId tensor = node.outputs[slot];
      if (id == span.nodes().back() && tensor != span.result()) continue;
      positions[tensor] = static_cast<int>(stages.size());
      stages.push_back({id, tensor, operationOf(span, id, slot), sources});
    }
  }
  return stages;
}

Cone::Cone(std::span<const Stage> stages, const Box& box)
    : stages_(stages), plans_(stages.size()), parts_(stages.size()) {
  std::vector<std::optional<Box>> needed(stages.size());
  needed.back() = box;
  for (size_t i = stages.size(); i-- > 0;) {
    if (!needed[i]) continue;
    const CropPlan& plan = plans_[i].emplace(planCrop(stages[i].operation, *needed[i]));
    for (size_t k = 0; k < plan.operands.size(); ++k) {
      if (stages[i].sources[k] == kNone) continue;
      std::optional<Box>& read = needed[stages[i].sources[k]];
      read = boundingBox(read.value_or(plan.operands[k]), plan.operands[k]);
    }
  }
}

const Operation& Cone::part(size_t stage) {
  if (!parts_[stage]) parts_[stage] = crop(stages_[stage].operation, *plans_[stage]);
  return *parts_[stage];
}

Envelope Cone::resultWith(size_t stage, const Fault& fault, int64_t& work) {
  const size_t last = stages_.size() - 1;
  std::unordered_map<int, Envelope> changed;
  const auto note = [&](size_t at, Envelope result) {
    work += part(at).cost();
    if (!isUnchanged(result, part(at).result)) changed[static_cast<int>(at)] = std::move(result);
  };
  if (plans_[stage]) note(stage, fault.apply(stages_[stage].operation, plans_[stage]->wanted));

  for (size_t i = stage + 1; i <= last && !changed.empty(); ++i) {
    std::optional<Operation> next;
    for (size_t k = 0; plans_[i] && k < stages_[i].sources.size(); ++k) {
      const auto source = changed.find(stages_[i].sources[k]);
      if (source == changed.end()) continue;
      if (!next) next = part(i);
      const Box read = plans_[i]->operands[k].within(plans_[source->first]->wanted);
      next->operands[k] = slice(source->second, read);
    }
    if (next) note(i, next->evaluate());
  }
  const auto result = changed.find(static_cast<int>(last));
  return result == changed.end() ? part(last).result : result->second;
}

}  // namespace assay
