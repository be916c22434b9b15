#include "runtime/validation.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "core/shape.h"
#include "core/text.h"
#include "graph/origin.h"
#include "legacy/upgrade.h"
#include "ops/control_flow.h"
#include "runtime/known_values.h"

namespace assay {
namespace {

using enum CheckKind;

constexpr Rule kMissingBlock{"missing-block", SubgraphErrorIf,
                             "the graph has no block named \"{block}\""};
constexpr Rule kDuplicateBlock{"duplicate-block", SubgraphErrorIf,
                               "more than one block is named \"{block}\""};
constexpr Rule kShapeInput{"shape-input", SubgraphErrorIf,
                           "graph input \"{tensor}\" is a shape, but only tensors can be inputs"};
constexpr Rule kUnknownOperator{"unknown-operator", ErrorIf,
                                "TOSA {version} has no operator {operator}"};
constexpr Rule kDraftFeature{"draft-feature", SubgraphErrorIf,
                             "the graph uses {feature}, which TOSA 1.0 lacks"};
constexpr Rule kEmptyTensor{
    "empty-tensor", Require,
    "tensor \"{tensor}\" has shape {shape}, but no dimension may be below 1"};
constexpr Rule kVariableType{"variable-type", ErrorIf,
                             "variable \"{variable}\" is {type}, but must be INT8, FP16 or FP32"};
constexpr Rule kVariableData{"variable-data", SubgraphErrorIf,
                             "the file has {found} bytes for variable \"{variable}\", which does "
                             "not suit {count} elements of {type}"};
constexpr Rule kVariableRedeclared{
    "variable-redeclared", Require,
    "variable \"{variable}\" is declared again, as tensor \"{tensor}\": in the same block, or with "
    "another type or shape"};
constexpr Rule kVariableTarget{"variable-target", ErrorIf,
                               "variable \"{variable}\" needs {needs}, which the target lacks"};

template <class... Values>
Diagnostic graphDiagnostic(const Rule& rule, const Values&... values) {
  return makeDiagnostic(kGraphScope, rule, {toRuleValue(values)...});
}

std::span<const std::string> calledBlocks(const Node& node) {
  return isControlFlow(node.op) ? std::span(node.attributes.blocks)
                                : std::span<const std::string>();
}

class BlockValidator {
 public:
  BlockValidator(GraphState& state, const LinkedBlock& block, int64_t depth)
      : state_(state),
        block_(block),
        depth_(depth),
        known_(block, state.engine.options.level, state.edition()) {}

  std::vector<NodeFacts> validate() {
    checkTensors();
    for (const NodeId id : block_.order) known_.fold(id);
    std::vector<NodeFacts> facts;
    facts.reserve(block_.nodes.size());
    for (NodeId id = 0; id < std::ssize(block_.nodes); ++id) facts.push_back(checkNode(id));
    return facts;
  }

 private:
  void report(NodeId node, Diagnostic diagnostic) {
    if (diagnostic.kind == SubgraphErrorIf) state_.is_well_formed = false;
    state_.log.add(block_, node, std::move(diagnostic));
  }

  void report(const TensorDecl& tensor, Diagnostic diagnostic) {
    if (tensor.source) diagnostic.source = *tensor.source;
    report(kNone, std::move(diagnostic));
  }

  void checkTensors() {
    std::unordered_set<std::string_view> variable_names;
    for (TensorId id = 0; id < std::ssize(block_.tensors); ++id) {
      const TensorDecl& tensor = block_.tensor(id);
      if (state_.edition() == Edition::Tosa10) checkDraftFeatures(tensor, block_.tensors[id]);
      if (tensor.type == DType::Shape && block_.tensors[id].is_input)
        report(tensor, graphDiagnostic(kShapeInput, tensor.name));
      if (tensor.is_elided && state_.elided == nullptr) state_.elided = &tensor;
      if (isEmptyAndUnread(id))
        report(kNone, graphDiagnostic(kEmptyTensor, tensor.name, tensor.shape));
      if (tensor.is_variable)
        checkVariable(tensor, variable_names.insert(variableNameOf(tensor)).second);
    }
  }

  /// An operator checks what it reads or computes, and control flow what passes through its blocks.
  /// That leaves the inputs, constants and variables of the entry block that nothing reads.
  bool isEmptyAndUnread(TensorId id) const {
    const TensorDecl& tensor = block_.tensor(id);
    const LinkedTensor& links = block_.tensors[id];
    if (depth_ > 0 || !links.consumers.empty() || tensor.type == DType::Shape) return false;
    // An upgrade leaves behind the empty lists that old operators took for a tensor of rank 0.
    const bool is_given = links.is_input || tensor.is_variable ||
                          (block_.isConstant(id) && (links.is_output || !tensor.origin));
    // checkDraftFeatures() refuses a dynamic input in a file of 1.0.
    const bool is_dynamic =
        isUnresolved(tensor, state_.edition()) || (links.is_input && isDynamic(tensor));
    return is_given && !is_dynamic && elementCount(tensor.shape) == 0;
  }

  void checkDraftFeatures(const TensorDecl& tensor, const LinkedTensor& links) {
    const auto refuse = [&](std::string_view feature) {
      Diagnostic diagnostic = graphDiagnostic(
          kDraftFeature, fmt::format("{} for tensor {}", feature, quote(tensor.name)));
      if (!tensor.origin) diagnostic.message += kDraftAllows;
      report(tensor, std::move(diagnostic));
    };
    if (tensor.unranked && !tensor.may_be_dynamic) return refuse("an unknown rank");
    // Any other tensor that is used is checked with the nodes that read or write it, and the input
    // of a called block with its caller.
    if (depth_ > 0 || !links.is_input || !links.consumers.empty() || tensor.origin) return;
    if (editionOf(tensor.type) != Edition::Tosa10) refuse(nameOf(tensor.type));
    if (isDynamic(tensor) && !tensor.may_be_dynamic) refuse("a dynamic dimension");
  }

  void checkVariable(const TensorDecl& tensor, bool is_first_in_block) {
    const std::string& name = variableNameOf(tensor);
    const std::vector<TypeRow>& rows = findOperator(Op::Variable, state_.edition())->rows;
    const auto row = std::find_if(rows.begin(), rows.end(),
                                  [&](const TypeRow& r) { return r.types[0] == tensor.type; });
    const Features needs =
        row != rows.end() ? row->needs : TypeRow({tensor.type}, kExtVariable).needs;
    if (row == rows.end() && !isOldVariableType(tensor)) {
      report(tensor, graphDiagnostic(kVariableType, name, tensor.type));
    } else if (const Features unmet = unmetNeeds(needs, state_.target)) {
      report(tensor, graphDiagnostic(kVariableTarget, name, describeNeeds(unmet)));
    }
    if (tensor.misfit_bytes > 0) {
      report(tensor, graphDiagnostic(kVariableData, tensor.misfit_bytes, name,
                                     elementCount(tensor.shape), tensor.type));
    }
    const TensorDecl& first = *state_.variables.declare(tensor).declared;
    if (!is_first_in_block || first.type != tensor.type || first.shape != tensor.shape) {
      report(tensor, graphDiagnostic(kVariableRedeclared, name, tensor.name));
      state_.is_well_formed = false;
    }
  }

  NodeFacts checkNode(NodeId id) {
    const Node& node = block_.node(id);
    const LinkedNode& links = block_.nodes[id];
    if (node.origin && node.op == Op::Unknown) {
      for (const Diagnostic& failure : node.origin->failures) report(id, failure);
      return {};
    }
    const OpDef* def = findOperator(node.op, state_.edition());
    if (def == nullptr) {
      Diagnostic diagnostic =
          graphDiagnostic(kUnknownOperator, nameOf(state_.edition()), nameOf(node.op));
      if (node.op != Op::Unknown) diagnostic.message += kDraftAllows;
      report(id, std::move(diagnostic));
      return {};
    }
    if (!links.resolved) return {};

    std::vector<Diagnostic> diagnostics;
    OpCheck check = known_.checkOf(id, diagnostics);
    NodeFacts facts = validateNode(*def, check, state_.target);
    if (state_.edition() == Edition::Tosa10 && !node.origin) noteWhatDraftAllows(id, diagnostics);
    if ((facts.can_run || facts.is_unresolved) && isControlFlow(node.op))
      facts.can_run &= checkCalls(node, check, diagnostics);
    if (facts.is_unresolved && !noteUnresolved(block_, links.inputs))
      noteUnresolved(block_, links.outputs);
    // Such an operand is computed again in each evaluation, where an observer may replace it.
    facts.needs_recheck |=
        std::ranges::any_of(links.inputs, [&](TensorId input) { return known_.isFolded(input); });
    for (Diagnostic& diagnostic : diagnostics) report(id, std::move(diagnostic));
    return facts;
  }

  void noteWhatDraftAllows(NodeId id, std::vector<Diagnostic>& diagnostics) const {
    if (diagnostics.empty()) return;
    const std::vector<Diagnostic> left =
        failuresIn(Edition::Tosa11, known_.checkOf(id, diagnostics));
    if (!left.empty()) return;
    for (Diagnostic& diagnostic : diagnostics) {
      if (!diagnostic.rule.ends_with(".target")) diagnostic.message += kDraftAllows;
    }
  }

  /// Returns whether one of the tensors has a dynamic shape.
  bool noteUnresolved(const LinkedBlock& block, const std::vector<TensorId>& ids) const {
    const auto found = std::ranges::find_if(
        ids, [&](TensorId id) { return isUnresolved(block.tensor(id), state_.edition()); });
    if (found == ids.end()) return false;
    if (state_.unresolved == nullptr) state_.unresolved = &block.tensor(*found);
    return true;
  }

  bool checkCalls(const Node& node, OpCheck& check,
                  const std::vector<Diagnostic>& diagnostics) const {
    std::array<const LinkedBlock*, 2> blocks{};
    bool is_static = true;
    for (size_t i = 0; i < blocks.size(); ++i) {
      const auto found = i < node.attributes.blocks.size()
                             ? state_.by_block_name.find(node.attributes.blocks[i])
                             : state_.by_block_name.end();
      if (found == state_.by_block_name.end()) return false;
      blocks[i] = &found->second->linked();
      for (const auto* list : {&blocks[i]->inputs, &blocks[i]->outputs}) {
        if (std::find(list->begin(), list->end(), kNone) != list->end()) return false;
        is_static &= !noteUnresolved(*blocks[i], *list);
      }
    }
    const size_t before = diagnostics.size();
    checkCalledBlocks(check, blocks, depth_);
    return is_static && diagnostics.size() == before;
  }

  GraphState& state_;
  const LinkedBlock& block_;
  int64_t depth_;
  KnownValues known_;
};

void reportStructure(GraphState& state, Diagnostic diagnostic) {
  state.is_well_formed = false;
  state.log.add(std::move(diagnostic));
}

}  // namespace

std::vector<const Block*> findReachableBlocks(GraphState& state) {
  if (state.graph.blocks.empty()) {
    reportStructure(state, graphDiagnostic(kMissingBlock, "main"));
    return {};
  }
  std::unordered_multimap<std::string_view, const Block*> by_name;
  for (const Block& block : state.graph.blocks) by_name.emplace(block.name, &block);

  std::vector<const Block*> reached{&state.graph.blocks.front()};
  std::unordered_set<std::string_view> seen{reached.front()->name};
  for (size_t next = 0; next < reached.size(); ++next) {
    const LinkedBlock caller{.block = reached[next]};
    if (by_name.count(caller.block->name) > 1)
      reportStructure(state, graphDiagnostic(kDuplicateBlock, caller.block->name));
    for (NodeId id = 0; id < std::ssize(caller.block->nodes); ++id) {
      for (const std::string& name : calledBlocks(caller.node(id))) {
        const auto found = by_name.find(name);
        if (found == by_name.end()) {
          Diagnostic diagnostic = graphDiagnostic(kMissingBlock, name);
          caller.locate(diagnostic, id);
          reportStructure(state, std::move(diagnostic));
        } else if (seen.insert(name).second) {
          reached.push_back(found->second);
        }
      }
    }
  }
  return reached;
}

std::vector<int64_t> nestingDepths(const GraphState& state) {
  const size_t count = state.traversers.size();
  std::unordered_map<std::string_view, size_t> positions;
  for (size_t i = 0; i < count; ++i) positions.emplace(state.traversers[i]->block().name, i);
  std::vector<std::set<size_t>> callees(count);
  for (size_t i = 0; i < count; ++i) {
    for (const Node& node : state.traversers[i]->block().nodes) {
      for (const std::string& name : calledBlocks(node)) {
        if (positions.contains(name)) callees[i].insert(positions[name]);
      }
    }
  }

  std::vector<int64_t> depths(count, 0);
  std::vector<size_t> at_depth{0};
  const int64_t deepest = limitsOf(state.engine.options.level).max_nesting;
  for (int64_t depth = 1; depth <= deepest && !at_depth.empty(); ++depth) {
    std::vector<size_t> deeper;
    for (const size_t caller : at_depth) {
      for (const size_t callee : callees[caller]) {
        if (depths[callee] < depth) deeper.push_back(callee);
        depths[callee] = depth;
      }
    }
    at_depth = std::move(deeper);
  }
  return depths;
}

std::vector<NodeFacts> validateBlock(GraphState& state, const LinkedBlock& block, int64_t depth) {
  return BlockValidator(state, block, depth).validate();
}

std::vector<const Rule*> graphRules(Edition edition) {
  std::vector<const Rule*> rules(linkRules().begin(), linkRules().end());
  rules.insert(rules.end(), {&kMissingBlock, &kDuplicateBlock, &kShapeInput, &kUnknownOperator,
                             &kEmptyTensor, &kVariableType, &kVariableData, &kVariableRedeclared,
                             &kVariableTarget, &kUnwrittenVariableRule});
  if (edition == Edition::Tosa10) rules.push_back(&kDraftFeature);
  return rules;
}

}  // namespace assay
