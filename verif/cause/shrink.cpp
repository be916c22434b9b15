#include "cause/shrink.h"

#include <algorithm>
#include <cassert>

#include "cause/crop.h"
#include "cause/span_model.h"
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
std::vector<bool> reachedBy(std::span<const Stage> stages, std::optional<size_t> struck) {
  std::vector<bool> reached(stages.size(), !struck);
  for (size_t i = 0; struck && i < stages.size(); ++i) {
    const auto is_reached = [&](int source) { return source != kNone && reached[source]; };
    reached[i] = i == *struck || std::ranges::any_of(stages[i].sources, is_reached);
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
                         std::optional<size_t> struck) {
  const std::vector<bool> reached = reachedBy(stages, struck);
  const Operation& root = stages[last].operation;
  std::vector<Hop> chain{{last, planCrop(root, Box::element(index, root.shape()))}};
  while (true) {
    Hop& hop = chain.back();
    const int operand =
        operandToFollow(stages[hop.stage], hop.plan, reached, struck && hop.stage <= *struck);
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
                          const std::optional<SpanModel>& faulty) {
  std::vector<Link> links;
  for (const Hop& hop : chain) {
    Link link{stages[hop.stage].node, crop(stages[hop.stage].operation, hop.plan),
              hop.plan.wanted.start, hop.fed_operand};
    if (faulty) {
      const Stage& stage = faulty->stages()[hop.stage];
      link.faulty = editedOperation(stage.operation, stage.edits, hop.plan.wanted);
      link.predicted = slice(stage.value.value, hop.plan.wanted);
    }
    links.push_back(std::move(link));
  }
  return links;
}

DeviceTensor partOf(const DeviceTensor& device, const Box& box) {
  DeviceTensor part{slice(device.values, box)};
  const Shape& shape = device.values.shape();
  for (const int64_t index : indicesOf(box, shape)) {
    part.states.push_back(device.stateAt(index));
  }
  return part;
}

/// Where no chain of single elements leads from the fault to the dump, the case ends at the fault.
ShrunkenOrigin shrinkToFault(std::span<const Stage> stages, size_t struck,
                             const std::optional<SpanModel>& faulty) {
  const Envelope& right = stages[struck].value;
  const DeviceTensor predicted{faulty->stages()[struck].value.value};
  std::vector<int64_t> wrong = wrongElements(right, predicted, 1);
  if (wrong.empty()) wrong = wrongElements({right.value}, predicted, 1);
  const std::vector<Hop> chain = chainTo(stages, struck, wrong.empty() ? 0 : wrong[0], struck);
  return {linksOf(stages, chain, faulty), partOf(predicted, chain.back().plan.computed), false};
}

}  // namespace

ShrunkenOrigin shrink(const Origin& origin, const Errata& cause) {
  const SpanModel model(origin.span, Detail::Intervals);
  const std::vector<Stage>& stages = model.stages();
  std::optional<SpanModel> faulty;
  std::optional<size_t> struck;
  for (const Erratum& erratum : cause) {
    const size_t position =
        std::ranges::find(stages, origin.span.block().find(erratum.tensor), &Stage::tensor) -
        stages.begin();
    assert(position < stages.size());
    faulty = (faulty ? *faulty : model).assuming({.edits = erratum.edits, .stages = {position}});
    struck = std::min(struck.value_or(position), position);
  }
  const std::vector<int64_t> wrong = wrongElements(origin.expected(), origin.device, 1);
  const std::vector<Hop> chain =
      chainTo(stages, model.last(), wrong.empty() ? 0 : wrong[0], struck);
  if (struck && std::ranges::find(chain, *struck, &Hop::stage) == chain.end())
    return shrinkToFault(stages, *struck, faulty);
  return {linksOf(stages, chain, faulty), partOf(origin.device, chain.back().plan.computed)};
}

}  // namespace assay
