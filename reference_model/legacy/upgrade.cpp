#include "legacy/upgrade.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "graph/linked_block.h"
#include "legacy/old_operators.h"
#include "legacy/old_reader.h"
#include "legacy/outer_tensors.h"
#include "legacy/upgrades.h"

namespace assay {
namespace {

constexpr const char* kSchemaOf023 =
#include "embedded/tosa-0.23.fbs.inc"
    ;
constexpr const char* kSchemaOf080 =
#include "embedded/tosa-0.80.fbs.inc"
    ;

/// 0.80 shares a variable between blocks by its tensor's name, and today's graph by its own name.
void shareVariableNames(OldGraph& graph) {
  std::unordered_map<std::string_view, std::string> names;
  for (const OldBlock& block : graph.blocks) {
    for (const TensorDecl& tensor : block.tensors) {
      if (tensor.is_variable && !tensor.variable_name.empty())
        names.emplace(tensor.name, tensor.variable_name);
    }
  }
  for (OldBlock& block : graph.blocks) {
    for (TensorDecl& tensor : block.tensors) {
      if (tensor.is_variable && names.contains(tensor.name))
        tensor.variable_name = names[tensor.name];
    }
  }
}

/// The block with as much of its nodes as linking looks at.
Block outlineOf(OldBlock& old) {
  Block outline{old.name, std::move(old.tensors), {}, old.inputs, old.outputs};
  for (const OldNode& node : old.nodes) {
    const Op op = node.op == old_op::kConst ? Op::Const : Op::Unknown;
    outline.nodes.push_back({node.current ? node.current->op : op, node.inputs, node.outputs});
  }
  return outline;
}

void upgradeNode(const OldOperator& def, NodeUpgrade& node) {
  if (!checkSignature(def, node)) return;
  if (!def.rows.empty() && node.output().type == DType::Shape) return foldShape(node);
  if (def.upgrade != nullptr) return def.upgrade(node);
  node.finish(node.op(), node.operands(), node.node().attributes);
}

class BlockUpgrader {
 public:
  BlockUpgrader(OldBlock& old, BlockUpgrade upgrade)
      : old_(old),
        upgrade_(std::move(upgrade)),
        block_(outlineOf(old)),
        linked_(linkBlock(block_, flaws_)) {}

  Block upgrade() && {
    for (TensorId id = 0; id < std::ssize(block_.tensors); ++id) {
      TensorDecl& tensor = block_.tensors[id];
      upgrade_.names.reserve(tensor.name);
      if (!linked_.isConstant(id) && !tensor.is_variable) tensor.value = {};
    }
    // A block whose structure is broken keeps that structure, for validation to report.
    std::vector<NodeId> order(old_.nodes.size());
    std::iota(order.begin(), order.end(), 0);
    for (const NodeId id : flaws_.empty() ? linked_.order : order) addNodesOf(id);

    block_.nodes = std::move(upgrade_.nodes);
    for (TensorDecl& tensor : block_.tensors) tensor = upgrade_.upgraded(std::move(tensor));
    std::ranges::move(upgrade_.added_tensors, std::back_inserter(block_.tensors));
    return std::move(block_);
  }

 private:
  void addNodesOf(NodeId id) {
    const OldNode& old = old_.nodes[id];
    if (old.current) return upgrade_.nodes.push_back(*old.current);
    const Version& version = upgrade_.version;
    const OldOperator* def = findOldOperator(old, version);
    const auto origin = std::make_shared<NodeOrigin>(
        NodeOrigin{id, std::string(def == nullptr ? nameOf(Op::Unknown) : def->name), old.inputs,
                   old.outputs});
    if (def == nullptr) {
      origin->failures.push_back(
          makeDiagnostic(kGraphScope, kOldOperatorRule,
                         {fmt::format("0.{}", version.minor), toRuleValue(old.op)}));
    }
    const bool can_upgrade = def != nullptr && flaws_.empty();
    std::vector<const TensorDecl*> inputs;
    std::vector<TensorDecl*> outputs;
    if (can_upgrade) {
      for (const TensorId input : linked_.nodes[id].inputs)
        inputs.push_back(&block_.tensors[input]);
      for (const TensorId out : linked_.nodes[id].outputs) outputs.push_back(&block_.tensors[out]);
    }
    NodeUpgrade node(upgrade_, old, origin, std::move(inputs), std::move(outputs));
    if (can_upgrade) upgradeNode(*def, node);
    node.conclude();
  }

  const OldBlock& old_;
  BlockUpgrade upgrade_;
  Block block_;
  std::vector<Diagnostic> flaws_;
  LinkedBlock linked_;
};

bool hasFullyConnected(const OldBlock& block) {
  return std::ranges::count(block.nodes, old_op::kFullyConnected, &OldNode::op) > 0;
}

}  // namespace

Graph readOldGraph(const SharedBytes& file, const Version& version) {
  OldGraph old = readOldFlatbuffer(file, version);
  // One small operator may need many nodes and a constant for each row of an image.
  Allowance allowance(file.bytes.size(), int64_t{64} << 20);
  if (!isVersion023(version)) {
    passOuterTensors(old, allowance);
    shareVariableNames(old);
  }
  return upgradeGraph(old, allowance);
}

Graph upgradeGraph(OldGraph& old, Allowance& allowance) {
  const Version version = old.version;
  const bool lifts_matrices = std::ranges::any_of(old.blocks, hasFullyConnected);
  Graph graph{.version = version};
  for (OldBlock& block : old.blocks)
    graph.blocks.push_back(BlockUpgrader(block, {version, lifts_matrices, allowance}).upgrade());
  return graph;
}

const char* oldSchemaOf(const Version& version) {
  return isVersion023(version) ? kSchemaOf023 : kSchemaOf080;
}

bool isOldVariableType(const TensorDecl& variable) {
  const auto types = {DType::Bool, DType::Int8, DType::Int16, DType::Int32,
                      DType::Fp16, DType::Bf16, DType::Fp32};
  return variable.origin && !isUnsigned(variable) && std::ranges::count(types, variable.type) > 0;
}

}  // namespace assay
