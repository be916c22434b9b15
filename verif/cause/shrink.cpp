#include "cause/shrink.h"

#include <algorithm>

#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

struct Hop {
  size_t stage;
  CropPlan plan;
  int fed_operand = kNone;
};

/// Marks the stages that a fault in one of them reaches. With no fault, that is all of them.
std::vector<bool> reachedBy(std::span<const Stage> stages, const std::optional<Culprit>& culprit) {
  std::vector<bool> reached(stages.size(), !culprit);
  for (size_t i = 0; culprit && i < stages.size(); ++i) {
    const auto is_reached = [&](int source) { return source != kNone && reached[source]; };
    reached[i] = i == culprit->stage || std::ranges::any_of(stages[i].sources, is_reached);
  }
  return reached;
}

/// The operand through which to go further back: one element, from a stage that the fault reaches.
/// Before the faulty stage any will do, as it shows where the value that trips the fault comes
/// from.
int operandToFollow(const Stage& stage, const CropPlan& plan, const std::vector<bool>& reached,
                    bool is_past_fault) {
  int found = kNone;
  for (int k = 0; k < std::ssize(stage.sources); ++k) {
    const int source = stage.sources[k];
    if (source == kNone || (!reached[source] && !is_past_fault)) continue;
    if (found != kNone || elementCount(plan.operands[k].size) != 1) return kNone;
    found = k;
  }
  return found;
}

/// The chain of single elements that ends in one element of a stage, in the order of evaluation.
std::vector<Hop> chainTo(std::span<const Stage> stages, size_t last, int64_t index,
                         const std::optional<Culprit>& culprit) {
  const std::vector<bool> reached = reachedBy(stages, culprit);
  const Operation& root = stages[last].operation;
  std::vector<Hop> chain{{last, planCrop(root, Box::element(index, root.shape()))}};
  while (true) {
    Hop& hop = chain.back();
    const int operand = operandToFollow(stages[hop.stage], hop.plan, reached,
                                        culprit && hop.stage <= culprit->stage);
    if (operand == kNone) break;
    const size_t source = stages[hop.stage].sources[operand];
    CropPlan plan = planCrop(stages[source].operation, hop.plan.operands[operand]);
    if (plan.computed != plan.wanted) break;
    hop.fed_operand = operand;
    chain.push_back({source, std::move(plan)});
  }
  std::ranges::reverse(chain);
  return chain;
}

std::vector<Link> linksOf(std::span<const Stage> stages, const std::vector<Hop>& chain,
                          const std::optional<Culprit>& culprit) {
  std::vector<Link> links;
  for (const Hop& hop : chain) {
    const Operation& whole = stages[hop.stage].operation;
    Link link{stages[hop.stage].node, crop(whole, hop.plan), hop.plan.wanted.start,
              hop.fed_operand};
    if (culprit && hop.stage == culprit->stage) {
      if (culprit->fault.rewrite) link.faulty = culprit->fault.rewrite(whole, hop.plan.wanted);
      link.predicted = culprit->fault.apply(whole, hop.plan.wanted).value;
    } else if (culprit) {
      link.faulty = link.reference;
      if (!links.empty()) link.faulty->operands[hop.fed_operand] = {links.back().predicted};
      link.predicted = link.faulty->evaluate().value;
    }
    links.push_back(std::move(link));
  }
  return links;
}

DeviceTensor partOf(const DeviceTensor& device, const Box& box) {
  DeviceTensor part{slice(device.values, box)};
  const Shape& shape = device.values.shape();
  for (const int64_t index :
       mapCoordinates(box, [&](const Shape& at) { return indexOf(at, shape); })) {
    part.states.push_back(device.stateAt(index));
  }
  return part;
}

/// Where no chain of single elements leads from the fault to the dump, the case ends at the fault.
ShrunkenOrigin shrinkToFault(std::span<const Stage> stages, const Culprit& culprit) {
  const Operation& struck = stages[culprit.stage].operation;
  const DeviceTensor predicted{culprit.fault.apply(struck).value};
  std::vector<int64_t> wrong = wrongElements(struck.result, predicted, 1);
  if (wrong.empty()) wrong = wrongElements({struck.result.value}, predicted, 1);
  const std::vector<Hop> chain =
      chainTo(stages, culprit.stage, wrong.empty() ? 0 : wrong[0], culprit);
  return {linksOf(stages, chain, culprit), partOf(predicted, chain.back().plan.computed), false};
}

}  // namespace

ShrunkenOrigin shrink(const Origin& origin, const std::optional<Culprit>& culprit) {
  const std::vector<Stage> stages = stagesOf(origin.span);
  const std::vector<int64_t> wrong = wrongElements(origin.expected(), origin.device, 1);
  const std::vector<Hop> chain =
      chainTo(stages, stages.size() - 1, wrong.empty() ? 0 : wrong[0], culprit);
  if (culprit && std::ranges::find(chain, culprit->stage, &Hop::stage) == chain.end()) {
    return shrinkToFault(stages, *culprit);
  }
  return {linksOf(stages, chain, culprit), partOf(origin.device, chain.back().plan.computed)};
}

}  // namespace assay
