#include "prove/check_list.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "runtime/validation.h"

namespace assay {
namespace {

const LinkedBlock& blockOf(const SubgraphTraverser& graph, NodePlace place) {
  return graph.allTraversers()[place.block]->linked();
}

NodeLabel labelOf(const Diagnostic& diagnostic) {
  return {diagnostic.block, diagnostic.node, diagnostic.op,
          diagnostic.outputs.empty() ? "" : diagnostic.outputs.front(), diagnostic.location};
}

Check makeCheck(const SubgraphTraverser& graph, NodePlace place, const RequireFinding& finding) {
  const LinkedBlock& block = blockOf(graph, place);
  const bool is_of_graph = finding.rule == &kUnwrittenVariableRule;
  Diagnostic diagnostic{
      .rule = ruleId(is_of_graph ? kGraphScope : nameOf(block.node(place.node).op), *finding.rule),
      .kind = CheckKind::Require};
  block.locate(diagnostic, place.node);
  return {place, finding, std::move(diagnostic)};
}

/// A node that was not analysed has every REQUIRE of its operator.
void addUnanalysed(std::vector<Check>& checks, const SubgraphTraverser& graph, NodePlace place,
                   bool never_runs) {
  for (const Rule* rule : defOf(blockOf(graph, place).node(place.node)).rules) {
    if (rule->kind != CheckKind::Require) continue;
    checks.push_back(makeCheck(graph, place, {.rule = rule, .holds = never_runs}));
    checks.back().is_reached = !never_runs;
  }
}

std::string_view nameAfterScope(std::string_view rule) { return rule.substr(rule.find('.') + 1); }

/// Finds what an open check depends on, within its block.
class Upstream {
 public:
  Upstream(const std::vector<Check>& checks, const SubgraphTraverser& graph, const Check& check) {
    const LinkedBlock& block = blockOf(graph, check.place);
    std::vector<bool> is_upstream(block.tensors.size(), false);
    for (auto id = block.order.rbegin(); id != block.order.rend(); ++id) {
      const LinkedNode& node = block.nodes[*id];
      if (*id != check.place.node &&
          std::ranges::none_of(node.outputs, [&](TensorId x) { return is_upstream[x]; })) {
        continue;
      }
      for (const TensorId operand : node.inputs) is_upstream[operand] = true;
      follows_loop = follows_loop || isOf(Family::ControlFlow, block.node(*id).op);
      if (defOf(block.node(*id)).transfer == nullptr &&
          !isOf(Family::ControlFlow, block.node(*id).op))
        opaque = *id;
    }
    for (TensorId id = 0; id < std::ssize(is_upstream); ++id)
      follows_loop = follows_loop || (is_upstream[id] && block.tensor(id).is_variable);
    for (const TensorId input : block.inputs) {
      if (is_upstream[input] && check.place.block == 0) inputs.push_back(block.tensor(input).name);
    }
    const auto earliest = std::ranges::find_if(checks, [&](const Check& other) {
      return !other.finding.holds && !other.isAboutWidth() && other.place.node != kNone &&
             other.place.block == check.place.block &&
             std::ranges::any_of(block.nodes[other.place.node].outputs,
                                 [&](TensorId x) { return is_upstream[x]; });
    });
    if (earliest != checks.end()) unproved = &*earliest;
  }

  std::vector<std::string> inputs;
  const Check* unproved = nullptr;
  /// The earliest node without a transfer function.
  NodeId opaque = kNone;
  bool follows_loop = false;
};

std::string adviceFor(const std::vector<Check>& checks, const SubgraphTraverser& graph,
                      const Check& check, bool has_widened) {
  if (check.finding.rule == &kRunTimeOperandsRule) {
    return "An operand is checked only at run time. Make it a constant, or give it one value with "
           "--range.";
  }
  const Upstream upstream(checks, graph, check);
  if (upstream.opaque != kNone) {
    const NodeLabel label = labelOf(graph, {check.place.block, upstream.opaque});
    return fmt::format("Nothing is known about what node {} ({}) computes. {}", label.node,
                       label.op,
                       upstream.opaque == check.place.node ? "Only its own maker can vouch for it."
                                                           : "Clamp its result.");
  }
  if (upstream.unproved != nullptr) {
    return fmt::format("Settle {} of node {} first: after that fails, any value may follow.",
                       upstream.unproved->diagnostic.rule, upstream.unproved->diagnostic.node);
  }
  if (has_widened && (upstream.follows_loop || check.place.block != 0)) {
    return "A loop or a variable was widened to a fixed point. Bound the loop's count or clamp "
           "what "
           "it carries, or allow a longer --timeout.";
  }
  return fmt::format(
      "Narrow {} with --range, or clamp the operand. If an input fails, a longer --timeout may "
      "find it.",
      upstream.inputs.empty() ? "the inputs" : quoteList(upstream.inputs));
}

}  // namespace

std::vector<Check> listChecks(const SubgraphTraverser& graph, const GraphAnalysis* analysis) {
  std::vector<Check> checks;
  for (size_t block = 0; block < graph.allTraversers().size(); ++block) {
    std::vector<NodeId> order = blockOf(graph, {block, kNone}).order;
    order.push_back(kNone);
    for (const NodeId id : order) {
      const NodePlace place{block, id};
      if (analysis == nullptr || !analysis->at(place).is_reached) {
        if (id != kNone) addUnanalysed(checks, graph, place, analysis != nullptr);
        continue;
      }
      for (const RequireFinding& finding : analysis->at(place).findings) {
        if (finding.applies) checks.push_back(makeCheck(graph, place, finding));
      }
    }
  }
  return checks;
}

void refineChecks(std::vector<Check>& checks, const SubgraphTraverser& graph,
                  const GraphAnalysis& analysis, const std::vector<bool>& nodes) {
  for (Check& check : checks) {
    if (!check.isOpen() || !covers(graph, nodes, check.place)) continue;
    const NodeAnalysis& node = analysis.at(check.place);
    const RequireFinding* newer = node.find(*check.finding.rule);
    if (!node.is_reached) {
      check.finding = {.rule = check.finding.rule, .holds = true};
      check.is_reached = false;
    } else if (newer != nullptr && (newer->holds || newer->excess <= check.finding.excess)) {
      check.finding = *newer;
    }
  }
}

Check& checkFor(std::vector<Check>& checks, const Diagnostic& diagnostic) {
  const auto is_at_node = [&](const Check& check) {
    return check.diagnostic.block == diagnostic.block && check.diagnostic.node == diagnostic.node &&
           !check.finding.holds;
  };
  auto found = std::ranges::find_if(checks, [&](const Check& check) {
    return is_at_node(check) &&
           nameAfterScope(check.diagnostic.rule) == nameAfterScope(diagnostic.rule);
  });
  if (found == checks.end()) {
    found = std::ranges::find_if(checks, [&](const Check& check) {
      return is_at_node(check) && check.finding.rule == &kRunTimeOperandsRule;
    });
  }
  if (found != checks.end()) return *found;
  return checks.emplace_back(Check{{0, kNone}, {.rule = &kRunTimeOperandsRule}, diagnostic});
}

std::vector<ProofCheck> describeChecks(const std::vector<Check>& checks,
                                       const SubgraphTraverser& graph, bool has_widened) {
  std::vector<ProofCheck> described;
  described.reserve(checks.size());
  for (const Check& check : checks) {
    ProofCheck& result = described.emplace_back(
        ProofCheck{labelOf(check.diagnostic), check.diagnostic.rule, Answer::Holds,
                   check.finding.reached, check.finding.allowed});
    if (check.witness) {
      result.answer = Answer::Fails;
      result.detail = check.diagnostic.message;
      result.witness = check.witness;
    } else if (check.isOpen()) {
      result.answer = Answer::Open;
      result.detail = adviceFor(checks, graph, check, has_widened);
    } else if (!check.is_reached) {
      result.detail = "No input makes the node run.";
    }
  }
  return described;
}

NodeLabel labelOf(const SubgraphTraverser& graph, NodePlace place) {
  Diagnostic diagnostic;
  blockOf(graph, place).locate(diagnostic, place.node);
  return labelOf(diagnostic);
}

}  // namespace assay
