#include "prove/check_list.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "runtime/validation.h"

namespace assay {
namespace {

constexpr size_t kMaxNamedInputs = 4;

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

std::string_view nameAfterScope(std::string_view rule) { return rule.substr(rule.find('.') + 1); }

/// What a tensor or a node depends on, within its block.
struct Upstream {
  /// The first few.
  std::vector<std::string> inputs;
  const Check* unproved = nullptr;
  /// A node without a transfer function.
  NodeId opaque = kNone;
  bool follows_loop = false;

  void add(const Upstream& other) {
    for (const std::string& input : other.inputs) {
      if (inputs.size() < kMaxNamedInputs && std::ranges::count(inputs, input) == 0)
        inputs.push_back(input);
    }
    if (unproved == nullptr) unproved = other.unproved;
    if (opaque == kNone) opaque = other.opaque;
    follows_loop = follows_loop || other.follows_loop;
  }
};

/// By node of a block. `unproved` has a check of each node that does not hold, if there is one.
std::vector<Upstream> upstreamOf(const LinkedBlock& block, bool is_entry,
                                 const std::map<NodeId, const Check*>& unproved) {
  std::vector<Upstream> tensors(block.tensors.size());
  for (TensorId id = 0; id < std::ssize(tensors); ++id) {
    tensors[id].follows_loop = !is_entry || block.tensor(id).is_variable;
    if (is_entry && block.tensors[id].is_input) tensors[id].inputs = {block.tensor(id).name};
  }
  std::vector<Upstream> nodes(block.nodes.size());
  for (const NodeId id : block.order) {
    const OpDef& def = defOf(block.node(id));
    const bool calls = def.family == Family::ControlFlow;
    for (const TensorId operand : block.nodes[id].inputs) nodes[id].add(tensors[operand]);
    nodes[id].add(
        {.opaque = def.transfer == nullptr && !calls ? id : kNone, .follows_loop = calls});
    const auto own = unproved.find(id);
    for (const TensorId result : block.nodes[id].outputs) {
      tensors[result].add(nodes[id]);
      if (own != unproved.end()) tensors[result].add({.unproved = own->second});
    }
  }
  return nodes;
}

std::string adviceFor(const SubgraphTraverser& graph, const Check& check, const Upstream& upstream,
                      bool has_widened) {
  if (check.finding.rule == &kRunTimeOperandsRule) {
    return "An operand is checked only at run time. Make it a constant, or give it one value with "
           "--range.";
  }
  if (check.finding.rule == &kUnwrittenVariableRule)
    return "Give the variable a first value, or write it on every path before it is read.";
  if (upstream.opaque != kNone) {
    const NodeLabel label = labelOf(graph, {check.place.block, upstream.opaque});
    return fmt::format("Nothing is known about what node {} ({}) computes. {}", label.node,
                       label.op,
                       upstream.opaque == check.place.node ? "Replace it with standard operators."
                                                           : "Clamp its result.");
  }
  if (upstream.unproved != nullptr) {
    return fmt::format("Settle {} of node {} first: after that fails, any value may follow.",
                       upstream.unproved->diagnostic.rule, upstream.unproved->diagnostic.node);
  }
  if (has_widened && upstream.follows_loop) {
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

CheckList::CheckList(const SubgraphTraverser& graph, const GraphAnalysis* analysis) {
  for (size_t index = 0; index < graph.allTraversers().size(); ++index) {
    const LinkedBlock& block = blockOf(graph, {index, kNone});
    std::vector<NodeId> order = block.order;
    order.push_back(kNone);
    for (const NodeId id : order) {
      const NodePlace place{index, id};
      if (analysis != nullptr && analysis->at(place).is_reached) {
        for (const RequireFinding& finding : analysis->at(place).findings) {
          if (finding.applies) add(makeCheck(graph, place, finding));
        }
      } else if (id != kNone) {
        // A node that was not analysed has every REQUIRE of its operator.
        const bool never_runs = analysis != nullptr;
        for (const Rule* rule : defOf(block.node(id)).rules) {
          if (rule->kind != CheckKind::Require) continue;
          add(makeCheck(graph, place, {.rule = rule, .holds = never_runs}));
          checks_.back().is_reached = !never_runs;
        }
      }
    }
  }
}

void CheckList::add(Check check) {
  if (check.isOpen()) {
    unproved_[{check.diagnostic.block, check.diagnostic.node}].push_back(checks_.size());
    ++open_count_;
  }
  checks_.push_back(std::move(check));
}

void CheckList::refine(const GraphAnalysis& analysis, const NodeSelection& nodes) {
  for (Check& check : checks_) {
    if (!check.isOpen() || !nodes.covers(check.place)) continue;
    const NodeAnalysis& node = analysis.at(check.place);
    const RequireFinding* newer = node.find(*check.finding.rule);
    if (!node.is_reached) {
      check.finding = {.rule = check.finding.rule, .holds = true};
      check.is_reached = false;
    } else if (newer != nullptr && (newer->holds || newer->excess <= check.finding.excess)) {
      check.finding = *newer;
    }
    if (!check.isOpen()) --open_count_;
  }
}

size_t CheckList::find(const Diagnostic& diagnostic) {
  std::optional<size_t> found;
  for (const size_t position : unproved_[{diagnostic.block, diagnostic.node}]) {
    const Check& check = checks_[position];
    if (nameAfterScope(check.diagnostic.rule) == nameAfterScope(diagnostic.rule)) return position;
    if (check.finding.rule == &kRunTimeOperandsRule && !found) found = position;
  }
  if (!found) add({{0, kNone}, {.rule = &kRunTimeOperandsRule}, diagnostic});
  return found.value_or(checks_.size() - 1);
}

void CheckList::fail(size_t position, const Diagnostic& diagnostic, size_t witness) {
  Check& check = checks_[position];
  if (check.isOpen()) --open_count_;
  check.diagnostic = diagnostic;
  check.witness = witness;
}

std::vector<ProofCheck> CheckList::describe(const SubgraphTraverser& graph,
                                            bool has_widened) const {
  std::vector<std::map<NodeId, const Check*>> unproved(graph.allTraversers().size());
  for (const Check& check : checks_) {
    if (!check.finding.holds && !check.isAboutWidth())
      unproved[check.place.block].emplace(check.place.node, &check);
  }
  std::vector<std::vector<Upstream>> upstream(unproved.size());
  for (size_t index = 0; index < unproved.size() && hasOpen(); ++index)
    upstream[index] = upstreamOf(blockOf(graph, {index, kNone}), index == 0, unproved[index]);

  std::vector<ProofCheck> described;
  described.reserve(checks_.size());
  for (const Check& check : checks_) {
    ProofCheck& result = described.emplace_back(
        ProofCheck{labelOf(check.diagnostic), check.diagnostic.rule, Answer::Holds,
                   check.finding.reached, check.finding.allowed});
    if (check.witness) {
      result.answer = Answer::Fails;
      result.detail = check.diagnostic.message;
      result.witness = check.witness;
    } else if (check.isOpen()) {
      const auto [block, node] = check.place;
      result.answer = Answer::Open;
      result.detail =
          adviceFor(graph, check, node == kNone ? Upstream() : upstream[block][node], has_widened);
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
