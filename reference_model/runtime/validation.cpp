#include "runtime/validation.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "core/shape.h"
#include "core/text.h"
#include "ops/control_flow.h"
#include "ops/draft.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

using enum CheckKind;

constexpr Rule kMissingBlock{"missing-block", SubgraphErrorIf,
                             "the graph has no block named \"{block}\""};
constexpr Rule kDuplicateBlock{"duplicate-block", SubgraphErrorIf,
                               "more than one block is named \"{block}\""};
constexpr Rule kShapeInput{"shape-input", SubgraphErrorIf,
                           "graph input \"{tensor}\" is a shape, but only tensors can be inputs"};
constexpr Rule kUnknownOperator{"unknown-operator", ErrorIf, "TOSA 1.0 has no operator {operator}"};
constexpr Rule kDraftFeature{"draft-feature", SubgraphErrorIf,
                             "the graph uses {feature}, which TOSA 1.0 lacks"};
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

constexpr std::string_view kDraftAllows = "; the 1.1 draft allows this (see --tosa_version)";

template <class... Values>
Diagnostic graphDiagnostic(const Rule& rule, const Values&... values) {
  return makeDiagnostic(kGraphScope, rule, {toRuleValue(values)...});
}

bool isControlFlow(const Node& node) { return node.op == Op::CondIf || node.op == Op::WhileLoop; }

std::span<const std::string> calledBlocks(const Node& node) {
  return isControlFlow(node) ? std::span(node.attributes.blocks) : std::span<const std::string>();
}

bool isMarkedDraft(const Graph& graph) {
  return graph.version.major == 1 && graph.version.minor >= 1;
}

/// No verdict can be given on what the draft may allow and we cannot check.
[[noreturn]] void refuseDraft(const std::string& what) {
  throw CannotRun(
      fmt::format("the graph is of the TOSA 1.1 draft and uses {}; of that draft, this program "
                  "runs only what 1.0 has too",
                  what));
}

class BlockValidator {
 public:
  BlockValidator(GraphState& state, const LinkedBlock& block, int64_t depth)
      : state_(state), block_(block), depth_(depth) {}

  std::vector<NodeFacts> validate() {
    checkTensors();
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

  void checkTensors() {
    std::unordered_set<std::string_view> variable_names;
    for (TensorId id = 0; id < std::ssize(block_.tensors); ++id) {
      const TensorDecl& tensor = block_.tensor(id);
      if (isMarkedDraft(state_.graph) && std::any_of(tensor.shape.begin(), tensor.shape.end(),
                                                     [](int64_t dim) { return dim < 0; })) {
        refuseDraft("a dynamic shape, in tensor " + quote(tensor.name));
      }
      if (tensor.type == DType::Shape && block_.tensors[id].is_input)
        report(kNone, graphDiagnostic(kShapeInput, tensor.name));
      if (tensor.is_variable)
        checkVariable(tensor, variable_names.insert(variableNameOf(tensor)).second);
    }
  }

  void checkVariable(const TensorDecl& tensor, bool is_first_in_block) {
    const std::string& name = variableNameOf(tensor);
    const std::vector<TypeRow>& rows = findOperator(Op::Variable)->rows;
    const auto row = std::find_if(rows.begin(), rows.end(),
                                  [&](const TypeRow& r) { return r.types[0] == tensor.type; });
    if (row == rows.end()) {
      report(kNone, graphDiagnostic(kVariableType, name, tensor.type));
    } else if (const Features unmet = unmetNeeds(row->needs, state_.target)) {
      report(kNone, graphDiagnostic(kVariableTarget, name, describeNeeds(unmet)));
    }
    if (tensor.misfit_bytes > 0) {
      report(kNone, graphDiagnostic(kVariableData, tensor.misfit_bytes, name,
                                    elementCount(tensor.shape), tensor.type));
    }
    const TensorDecl& first = *state_.variables.declare(tensor).declared;
    if (!is_first_in_block || first.type != tensor.type || first.shape != tensor.shape) {
      report(kNone, graphDiagnostic(kVariableRedeclared, name, tensor.name));
      state_.is_well_formed = false;
    }
  }

  OpCheck makeCheck(NodeId id, std::vector<Diagnostic>& diagnostics) const {
    std::vector<OpCheck::Input> inputs;
    std::vector<const TensorDecl*> outputs;
    inputs.reserve(block_.nodes[id].inputs.size());
    for (const TensorId input : block_.nodes[id].inputs) {
      const TensorDecl& tensor = block_.tensor(input);
      inputs.push_back(
          {&tensor, block_.isConstant(input) && tensor.value ? &tensor.value : nullptr});
    }
    for (const TensorId output : block_.nodes[id].outputs)
      outputs.push_back(&block_.tensor(output));
    return {block_.node(id), std::move(inputs), std::move(outputs), state_.engine.options.level,
            diagnostics};
  }

  NodeFacts checkNode(NodeId id) {
    const Node& node = block_.node(id);
    const OpDef* def = findOperator(node.op);
    if (def == nullptr) {
      Diagnostic diagnostic = graphDiagnostic(kUnknownOperator, nameOf(node.op));
      if (node.op != Op::Unknown)
        noteDraft(diagnostic, fmt::format("the operator {}", nameOf(node.op)));
      report(id, std::move(diagnostic));
      return {};
    }
    if (!block_.nodes[id].resolved) return {};

    std::vector<Diagnostic> diagnostics;
    OpCheck check = makeCheck(id, diagnostics);
    NodeFacts facts = validateNode(*def, check, state_.target);
    if (facts.can_run && isControlFlow(node)) facts.can_run = checkCalls(node, check, diagnostics);
    for (Diagnostic& diagnostic : diagnostics) {
      if (draftLifts(diagnostic.rule, check)) {
        noteDraft(diagnostic, fmt::format("types or shapes that are new to {}", nameOf(node.op)));
      }
      report(id, std::move(diagnostic));
    }
    return facts;
  }

  void noteDraft(Diagnostic& diagnostic, const std::string& what) const {
    if (isMarkedDraft(state_.graph)) refuseDraft(what);
    diagnostic.message += kDraftAllows;
  }

  bool checkCalls(const Node& node, OpCheck& check,
                  const std::vector<Diagnostic>& diagnostics) const {
    std::array<const LinkedBlock*, 2> blocks{};
    for (size_t i = 0; i < blocks.size(); ++i) {
      const auto found = i < node.attributes.blocks.size()
                             ? state_.by_block_name.find(node.attributes.blocks[i])
                             : state_.by_block_name.end();
      if (found == state_.by_block_name.end()) return false;
      blocks[i] = &found->second->linked();
      for (const auto* list : {&blocks[i]->inputs, &blocks[i]->outputs}) {
        if (std::find(list->begin(), list->end(), kNone) != list->end()) return false;
      }
    }
    const size_t before = diagnostics.size();
    checkCalledBlocks(check, blocks, depth_);
    return diagnostics.size() == before;
  }

  GraphState& state_;
  const LinkedBlock& block_;
  int64_t depth_;
};

void reportStructure(GraphState& state, Diagnostic diagnostic) {
  state.is_well_formed = false;
  state.log.add(std::move(diagnostic));
}

void checkDraftFeatures(GraphState& state) {
  for (const std::string& feature : state.graph.draft_features) {
    if (isMarkedDraft(state.graph)) refuseDraft(feature);
    Diagnostic diagnostic = graphDiagnostic(kDraftFeature, feature);
    diagnostic.message += kDraftAllows;
    reportStructure(state, std::move(diagnostic));
  }
}

}  // namespace

std::vector<const Block*> findReachableBlocks(GraphState& state) {
  checkDraftFeatures(state);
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
  for (int64_t depth = 1; depth <= limitsOf(state.engine.options.level).max_nesting; ++depth) {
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

std::vector<const Rule*> graphRules() {
  std::vector<const Rule*> rules(linkRules().begin(), linkRules().end());
  rules.insert(rules.end(), {&kMissingBlock, &kDuplicateBlock, &kShapeInput, &kUnknownOperator,
                             &kDraftFeature, &kVariableType, &kVariableData, &kVariableRedeclared,
                             &kVariableTarget, &kUnwrittenVariableRule});
  return rules;
}

}  // namespace assay
