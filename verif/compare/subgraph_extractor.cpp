#include "compare/subgraph_extractor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <set>

#include "graph/subgraph.h"
#include "ops/op_def.h"

namespace assay {
namespace {

/// The blocks that a node runs, directly or not.
std::vector<const Block*> blocksUnder(const Node& node, const SubgraphTraverser& model) {
  std::vector<const Block*> found;
  const auto add = [&](const Node& caller) {
    for (const std::string& name : caller.attributes.blocks) {
      const Block* block = &model.traverserOf(name)->block();
      if (std::ranges::count(found, block) == 0) found.push_back(block);
    }
  };
  add(node);
  for (size_t next = 0; next < found.size();) std::ranges::for_each(found[next++]->nodes, add);
  return found;
}

bool isStateful(const SubgraphTraverser& model, NodeId id) {
  const LinkedBlock& block = model.linked();
  const auto is_variable = [&](TensorId tensor) { return block.tensor(tensor).is_variable; };
  const auto has_variable = [](const Block* nested) {
    return std::ranges::any_of(nested->tensors, &TensorDecl::is_variable);
  };
  return std::ranges::any_of(block.nodes[id].inputs, is_variable) ||
         std::ranges::any_of(block.nodes[id].outputs, is_variable) ||
         std::ranges::any_of(blocksUnder(block.node(id), model), has_variable);
}

/// For each operator, the longest path to an end. Counted that way round, a tensor with one reader
/// always joins neighbouring levels.
std::map<NodeId, int> levelsOf(const LinkedBlock& block, const Operators& operators) {
  std::map<NodeId, int> levels;
  for (const NodeId id : Operators(operators.rbegin(), operators.rend())) {
    int level = 0;
    for (const TensorId result : block.nodes[id].outputs) {
      for (const NodeId reader : block.tensors[result].consumers) {
        if (levels.contains(reader)) level = std::max(level, levels[reader] + 1);
      }
    }
    levels[id] = level;
  }
  return levels;
}

}  // namespace

Graph withFinalReads(Graph graph) {
  if (graph.blocks.empty()) return graph;
  Block& block = graph.blocks.front();
  std::set<std::string> used(block.outputs.begin(), block.outputs.end());
  for (const Node& node : block.nodes) {
    if (node.op != Op::Variable) used.insert(node.outputs.begin(), node.outputs.end());
  }
  std::vector<TensorDecl> variables;
  // To read one that may never be written would make the graph UNPREDICTABLE.
  std::ranges::copy_if(block.tensors, std::back_inserter(variables), [&](const TensorDecl& tensor) {
    return tensor.is_variable && (tensor.value || used.contains(tensor.name));
  });
  for (const TensorDecl& variable : variables) {
    std::string name = variable.name + ".final";
    while (std::ranges::count(block.tensors, name, &TensorDecl::name) > 0) name += '_';
    block.tensors.push_back({name, variable.type, variable.shape});
    block.nodes.push_back({Op::Identity, {variable.name}, {name}});
    std::ranges::replace(block.outputs, variable.name, name);
  }
  return graph;
}

std::map<std::string, TensorId> finalReadsOf(const LinkedBlock& block) {
  std::map<std::string, TensorId> reads;
  for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
    if (node->inputs.size() != 1 || node->outputs.size() != 1) break;
    const TensorDecl& read = block.tensor(node->inputs.front());
    const std::string& result = block.tensor(node->outputs.front()).name;
    if (!read.is_variable || !result.starts_with(read.name + ".final")) break;
    reads.emplace(variableNameOf(read), node->outputs.front());
  }
  return reads;
}

SubgraphExtractor::SubgraphExtractor(const Model& model)
    : graph_(model.graph()), model_(model.traverser()), is_stateful_(block().nodes.size()) {
  assert(model.status() == GraphStatus::Valid);
  for (const NodeId id : block().order) {
    const Op op = block().node(id).op;
    if (isOf(Family::Constant, op) || op == Op::Variable) continue;
    operators_.push_back(id);
    is_stateful_[id] = isStateful(model_, id);
  }
}

Operators SubgraphExtractor::separable(const Operators& operators) const {
  Operators kept = operators;
  std::erase_if(kept, [&](NodeId id) { return is_stateful_[id] || resultsOf({&id, 1}).empty(); });
  return kept;
}

Operators SubgraphExtractor::coneOf(TensorId tensor, const TensorValues& known) const {
  std::vector<bool> is_in_cone(block().nodes.size());
  for (std::vector<TensorId> pending{tensor}; !pending.empty();) {
    const NodeId producer = block().tensors[pending.back()].producer;
    pending.pop_back();
    if (producer == kNone || is_in_cone[producer]) continue;
    is_in_cone[producer] = true;
    std::ranges::copy_if(block().nodes[producer].inputs, std::back_inserter(pending),
                         [&](TensorId input) { return !known.contains(input); });
  }
  Operators cone = operators_;
  std::erase_if(cone, [&](NodeId id) { return !is_in_cone[id]; });
  return cone;
}

std::vector<TensorId> SubgraphExtractor::resultsOf(std::span<const NodeId> operators) const {
  std::vector<TensorId> results;
  for (const NodeId id : operators) {
    std::ranges::copy_if(block().nodes[id].outputs, std::back_inserter(results),
                         [&](TensorId tensor) { return !block().tensor(tensor).is_variable; });
  }
  return results;
}

Cut SubgraphExtractor::exposed(const Operators& operators) const {
  Cut cut{operators, resultsOf(operators)};
  if (operators != operators_) return cut;
  // An input or a constant may be an output too.
  for (const TensorId output : block().outputs) {
    if (std::ranges::count(cut.outputs, output) == 0) cut.outputs.push_back(output);
  }
  return cut;
}

Cut SubgraphExtractor::isolated(const Operators& operators) const {
  return {operators, resultsOf(operators), true};
}

Cut SubgraphExtractor::hidden(const Operators& operators) const {
  if (operators == operators_) return {operators, block().outputs};
  const std::set<NodeId> members(operators.begin(), operators.end());
  Cut cut{operators, resultsOf(operators)};
  std::erase_if(cut.outputs, [&](TensorId id) {
    const LinkedTensor& tensor = block().tensors[id];
    return !tensor.is_output && std::ranges::any_of(tensor.consumers, [&](NodeId node) {
      return members.contains(node);
    });
  });
  return cut;
}

std::vector<Cut> SubgraphExtractor::staggered(const Operators& operators, int depth) const {
  const std::map<NodeId, int> levels = levelsOf(block(), operators);
  const Cut whole = hidden(operators);
  std::vector<Cut> cuts;
  for (int offset = 0; offset < depth; ++offset) {
    const auto layer_of = [&](NodeId id) { return (levels.at(id) + offset) / depth; };
    Cut cut = whole;
    for (const TensorId id : resultsOf(operators)) {
      const LinkedTensor& tensor = block().tensors[id];
      const bool leaves_layer = std::ranges::any_of(tensor.consumers, [&](NodeId reader) {
        return levels.contains(reader) && layer_of(reader) != layer_of(tensor.producer);
      });
      if (leaves_layer && !tensor.is_output) cut.outputs.push_back(id);
    }
    if (cut != whole) cuts.push_back(std::move(cut));
  }
  return cuts;
}

Cut SubgraphExtractor::upTo(NodeId id) const {
  const std::vector<TensorId> results = resultsOf({&id, 1});
  if (results.empty()) return {};
  const Operators cone = coneOf(results.front());
  // What a variable holds depends on operators that no tensor leads back to.
  return {separable(cone) == cone ? cone : operators_, results};
}

std::map<std::string, TensorId> SubgraphExtractor::feedOutputsIn(const Cut& cut,
                                                                 Block& part) const {
  const std::set<TensorId> outputs(cut.outputs.begin(), cut.outputs.end());
  std::map<std::string, TensorId> stand_ins;
  for (Node& node : part.nodes) {
    for (std::string& operand : node.inputs) {
      const TensorId id = block().find(operand);
      const bool is_computed = block().tensors[id].producer != kNone && !block().isConstant(id);
      if (!is_computed || !outputs.contains(id)) continue;
      operand = fmt::format("fed_{}", id);
      while (block().find(operand) != kNone) operand += '_';
      if (!stand_ins.emplace(operand, id).second) continue;
      part.tensors.push_back({operand, block().tensor(id).type, block().tensor(id).shape});
      part.inputs.push_back(operand);
    }
  }
  return stand_ins;
}

CutTest SubgraphExtractor::testOf(const Cut& cut, const TensorValues& feed) const {
  CutTest test{{.version = graph_.version, .target = graph_.target}};
  std::vector<Block>& blocks = test.graph.blocks;
  if (cut.operators == operators_) {
    blocks = graph_.blocks;
    blocks.front().outputs.clear();
    for (const TensorId id : cut.outputs) blocks.front().outputs.push_back(block().tensor(id).name);
  } else {
    blocks.push_back(cutSubgraph(block(), cut.operators, cut.outputs));
    std::set<const Block*> added;
    for (const NodeId id : cut.operators) {
      for (const Block* nested : blocksUnder(block().node(id), model_)) {
        if (added.insert(nested).second) blocks.push_back(*nested);
      }
    }
  }

  std::map<std::string, TensorId> stand_ins;
  if (cut.is_isolated) stand_ins = feedOutputsIn(cut, blocks.front());
  for (const std::string& name : blocks.front().inputs) {
    test.inputs.push_back(feed.at(stand_ins.contains(name) ? stand_ins[name] : block().find(name)));
  }
  makeShapeInputsConstant(blocks.front(), test.inputs);
  return test;
}

}  // namespace assay
