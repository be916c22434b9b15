#include "cause/explain.h"

#include <fmt/format.h>

#include <algorithm>

#include "cause/observations.h"
#include "core/text.h"

namespace assay {
namespace {

constexpr size_t kMostAlternatives = 6;

CauseFinding findingOf(const Culprit& culprit, std::span<const Stage> stages) {
  const Stage& stage = stages[culprit.stage];
  const bool is_stored = stage.node == kNone ||
                         (culprit.model->site != FaultSite::Operator && &stage == &stages.back());
  const std::string_view subject = is_stored ? "The device" : nameOf(stage.operation.op());
  return {.name = std::string(culprit.model->name),
          .description = fmt::format("{} {}", subject, culprit.fault.effect),
          .node = is_stored ? kNone : stage.node,
          .parameters = culprit.fault.parameters};
}

/// Convolutions and MATMUL mostly share their hardware, and all operators share the memory.
std::string bugOf(const Culprit& culprit, const Operation& operation) {
  std::string_view unit = nameOf(operation.op());
  if (operation.sumsProducts()) unit = "The multiply-accumulate unit";
  if (culprit.model->site != FaultSite::Operator) unit = "The device";
  const Fault& fault = culprit.fault;
  return fmt::format("{} {}", unit,
                     fault.shared_effect.empty() ? fault.effect : fault.shared_effect);
}

std::string howToTellApart(const Culprit& named, const Culprit& other, const Span& span,
                           std::span<const Stage> stages) {
  if (named.model == other.model && named.stage != other.stage) {
    const TensorId earlier = stages[std::min(named.stage, other.stage)].tensor;
    return "a dump that has " + quote(span.block().tensor(earlier).name);
  }
  if (named.model == other.model) return std::string(other.model->shown_by);
  return fmt::format("{}; or, to confirm {}, {}", other.model->shown_by, named.model->name,
                     named.model->shown_by);
}

void addAlternatives(Explanation& explanation, std::span<const Culprit> culprits, const Span& span,
                     std::span<const Stage> stages) {
  for (const Culprit& other : culprits.subspan(1)) {
    CauseFinding finding = findingOf(other, stages);
    const auto is_same = [&](const CauseFinding& listed) {
      return listed.node == finding.node && listed.description == finding.description;
    };
    if (is_same(explanation.cause) || std::ranges::any_of(explanation.alternatives, is_same))
      continue;
    finding.to_tell_apart = howToTellApart(culprits[0], other, span, stages);
    explanation.alternatives.push_back(std::move(finding));
    if (explanation.alternatives.size() == kMostAlternatives) return;
  }
}

void noteWhyUnknown(Explanation& explanation, const SearchResult& found,
                    std::span<const Stage> stages) {
  if (!found.guesses.empty()) {
    explanation.observations.push_back(
        fmt::format("too few are wrong to conclude it, but they fit this: {}",
                    findingOf(found.guesses[0], stages).description));
  }
  if (!found.is_complete) {
    explanation.observations.emplace_back(
        "too much lies between the dumped tensors to try every fault: dump more of them");
  }
}

}  // namespace

Explanation explain(const Origin& origin) {
  const Evidence evidence(origin);
  const std::vector<Stage> stages = stagesOf(origin.span);
  const SearchResult found = searchFaults(evidence, stages);
  Explanation explanation{.observations = observe(evidence, stages)};
  if (found.culprits.empty()) {
    noteWhyUnknown(explanation, found, stages);
    return explanation;
  }
  const Culprit& best = found.culprits[0];
  explanation.culprit = best;
  explanation.cause = findingOf(best, stages);
  explanation.bug_description = bugOf(best, stages[best.stage].operation);
  explanation.bug_key = fmt::format("{}: {}", best.model->name, explanation.bug_description);
  std::vector<Culprit> all = found.culprits;
  all.insert(all.end(), found.guesses.begin(), found.guesses.end());
  addAlternatives(explanation, all, origin.span, stages);
  return explanation;
}

}  // namespace assay
