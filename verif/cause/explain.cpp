#include "cause/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cause/observations.h"
#include "core/text.h"

namespace assay {
namespace {

constexpr size_t kMaxAlternatives = 6;
constexpr int64_t kMaxVariants = 2;
constexpr size_t kMaxEarlierFaults = 8;

bool isStored(const Fault& fault, const SpanModel& model) {
  return model.stages().back().node == kNone ||
         (fault.is_in_memory && fault.stages[0] == model.last());
}

std::string subjectOf(const Fault& fault, const SpanModel& model) {
  if (isStored(fault, model)) return "The device";
  const Op first = model.stages()[fault.stages.front()].operation.op();
  if (fault.stages.size() == 1) return std::string(nameOf(first));
  const auto is_first_kind = [&](size_t position) {
    return model.stages()[position].operation.op() == first;
  };
  if (std::ranges::all_of(fault.stages, is_first_kind))
    return fmt::format("Each {}", nameOf(first));
  return fmt::format("Each operator from {} to {}", nameOf(first),
                     nameOf(model.stages()[fault.stages.back()].operation.op()));
}

std::string sentenceOf(const Fault& fault, const SpanModel& model) {
  return fmt::format("{} {}", subjectOf(fault, model), fault.effect);
}

/// The faults in the order of their stages.
Faults inOrder(Faults faults) {
  std::ranges::stable_sort(faults, {}, [](const Fault& fault) {
    return std::pair(fault.stages.back(), fault.is_in_memory);
  });
  return faults;
}

CauseFinding findingOf(const Cause& cause, const SpanModel& model) {
  std::vector<std::string> names;
  std::vector<std::string> sentences;
  std::set<int> nodes;
  Edits edits;
  CauseFinding finding;
  for (const Fault& fault : inOrder(cause.faults)) {
    if (std::ranges::count(names, fault.name) == 0) names.emplace_back(fault.name);
    sentences.push_back(sentenceOf(fault, model));
    edits.insert(edits.end(), fault.edits.begin(), fault.edits.end());
    for (const size_t position : fault.stages) nodes.insert(model.stages()[position].node);
    if (finding.node == kNone && !isStored(fault, model))
      finding.node = model.stages()[fault.stages.back()].node;
  }
  finding.name = join(names, "+");
  finding.description = join(sentences, ". ");
  nodes.erase(kNone);
  finding.nodes.assign(nodes.begin(), nodes.end());
  finding.parameters = parametersOf(edits);
  return finding;
}

/// Convolutions and MATMUL mostly share their hardware, and all operators share the memory.
std::string bugOf(const Cause& cause, const SpanModel& model) {
  std::vector<std::string> sentences;
  for (const Fault& fault : inOrder(cause.faults)) {
    const OpDef& def = model.stages()[fault.stages.back()].operation.def();
    const std::string_view unit = fault.is_in_memory   ? "The device"
                                  : def.sumsProducts() ? "The multiply-accumulate unit"
                                                       : nameOf(def.op);
    sentences.push_back(fmt::format("{} {}", unit, fault.sharedEffect()));
  }
  return join(sentences, ". ");
}

/// The type that a fault is known to strike. A scaling step works alike on all integers.
DType typeOf(const Stage& stage, const Fault& fault) {
  const auto is_untyped = [](const Edit& edit) {
    return edit.target == target::kScaled || edit.target == "rounding_mode";
  };
  const bool is_any = stage.operation.def().hasInput(Role::Multiplier) &&
                      std::ranges::all_of(fault.edits, is_untyped);
  return is_any ? DType::Unknown : stage.operation.operand(0).type();
}

Errata errataOf(const Cause& cause, const SpanModel& model, const LinkedBlock& block) {
  Errata errata;
  for (const Fault& fault : cause.faults) {
    for (const size_t position : fault.stages) {
      const Stage& stage = model.stages()[position];
      // Only an operator can have an erratum, and no input, constant or result of control flow.
      if (stage.node == kNone) continue;
      const auto applies = [&](const Edit& edit) {
        return whyInapplicable(edit, stage.operation.def()).empty();
      };
      if (!std::ranges::all_of(fault.edits, applies)) return {};
      errata.push_back(
          {.cause = std::string(fault.name),
           .description = fmt::format("{} {}", nameOf(stage.operation.op()), fault.effect),
           .op = stage.operation.op(),
           .tensor = block.tensor(stage.tensor).name,
           .type = typeOf(stage, fault),
           .edits = fault.edits});
    }
  }
  return errata;
}

std::string howToTellApart(const Fault& named, const Fault& other, const SpanModel& model,
                           const LinkedBlock& block) {
  if (named.name == other.name && named.stages != other.stages) {
    const size_t earlier = std::min(named.stages[0], other.stages[0]);
    return "a dump that has " + quote(block.tensor(model.stages()[earlier].tensor).name);
  }
  const std::string_view input = causeNamed(other.name).shown_by;
  if (named.name == other.name) return std::string(input);
  return fmt::format("{}; or, to confirm {}, {}", input, named.name,
                     causeNamed(named.name).shown_by);
}

void addAlternatives(Explanation& explanation, const std::vector<Cause>& causes,
                     const SpanModel& model, const LinkedBlock& block) {
  for (const Cause& other : std::span(causes).subspan(1)) {
    CauseFinding finding = findingOf(other, model);
    const auto is_same = [&](const CauseFinding& listed) {
      return listed.node == finding.node && listed.description == finding.description;
    };
    if (is_same(explanation.cause) || std::ranges::any_of(explanation.alternatives, is_same))
      continue;
    const auto is_variant = [&](const CauseFinding& listed) {
      return listed.node == finding.node && listed.name == finding.name;
    };
    if (std::ranges::count_if(explanation.alternatives, is_variant) == kMaxVariants) continue;
    finding.to_tell_apart =
        howToTellApart(causes[0].faults.back(), other.faults.back(), model, block);
    explanation.alternatives.push_back(std::move(finding));
    if (explanation.alternatives.size() == kMaxAlternatives) return;
  }
}

void noteWhyUnknown(Explanation& explanation, const SearchResult& found, const SpanModel& model) {
  std::vector<std::string>& seen = explanation.observations;
  if (found.partial)
    seen.push_back("much of the error, but not all, fits this: " +
                   sentenceOf(*found.partial, model));
  if (!found.guesses.empty())
    seen.push_back("too few are wrong to conclude it, but they fit this: " +
                   findingOf(found.guesses[0], model).description);
  if ((!found.is_complete || !model.hasAllStages()) && model.stages().size() > 1)
    seen.emplace_back(
        "too much lies between the dumped tensors to try every fault: dump more of them");
}

/// Whether the span has errata, and the device gives what the specification does without them.
bool lacksErrata(const Evidence& evidence, const SpanModel& model, int64_t max_bytes) {
  if (std::ranges::all_of(model.stages(), [](const Stage& stage) { return stage.edits.empty(); }))
    return false;
  const Span& span = evidence.origin().span;
  Span::Values inputs;
  for (const TensorId input : span.inputs()) inputs[input] = span.at(input);
  const Span plain(span.block(), span.nodes(), span.result(), std::move(inputs), span.evaluator());
  return evidence.against(SpanModel(plain, evidence.detail(), max_bytes).stages().back().value)
      .wrong()
      .empty();
}

}  // namespace

Explainer::Explainer(int64_t max_memory)
    : max_bytes_(max_memory > 0 ? std::min(kMaxStageBytes, max_memory / 4) : kMaxStageBytes) {}

Explanation Explainer::explain(const Origin& origin) {
  const Evidence evidence(origin);
  SpanModel model(origin.span, evidence.detail(), max_bytes_);
  if (lacksErrata(evidence, model, max_bytes_)) {
    const CauseFinding absent{"erratum-absent",
                              "The device follows the specification here, and not its errata"};
    return {.cause = absent, .bug_key = absent.name, .bug_description = absent.description};
  }
  const SearchResult found = searchCauses(evidence, model, earlier_);
  Explanation explanation{.observations = observe(evidence, model)};
  if (found.causes.empty()) {
    noteWhyUnknown(explanation, found, model);
    return explanation;
  }
  const Cause& best = found.causes[0];
  explanation.cause = findingOf(best, model);
  explanation.bug_description = bugOf(best, model);
  explanation.bug_key = fmt::format("{}: {}", explanation.cause.name, explanation.bug_description);
  explanation.errata = errataOf(best, model, origin.span.block());
  addAlternatives(explanation, found.causes, model, origin.span.block());
  if (evidence.saturationBits() && origin.span.nodes().size() > 1) {
    explanation.alternatives.resize(
        std::min(explanation.alternatives.size(), kMaxAlternatives - 1));
    explanation.alternatives.push_back(
        {.description = "Any operator of the span is far off in the channels that saturate",
         .to_tell_apart = "a dump of the tensors before the saturation"});
  }
  remember(best, model);
  return explanation;
}

void Explainer::remember(const Cause& cause, const SpanModel& model) {
  for (const Fault& fault : cause.faults) {
    // A fault that is tied to one tensor, or to numbers that were solved for, says nothing of
    // others.
    const auto is_tied = [](const Edit& edit) {
      return !edit.from_tensor.empty() || edit.formula.uses(Symbol::Uncertainty);
    };
    if (std::ranges::any_of(fault.edits, is_tied)) continue;
    const Op op = model.stages()[fault.stages.back()].operation.op();
    std::erase_if(earlier_, [&](const EarlierFault& known) {
      return known.op == op && known.fault.effect == fault.effect;
    });
    if (earlier_.size() == kMaxEarlierFaults) earlier_.erase(earlier_.begin());
    earlier_.push_back({op, fault});
  }
}

}  // namespace assay
