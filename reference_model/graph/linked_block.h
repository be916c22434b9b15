#pragma once

#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/rule.h"
#include "graph/graph.h"

namespace assay {

/// Positions in Block::tensors and Block::nodes.
using TensorId = int;
using NodeId = int;
inline constexpr int kNone = -1;

struct LinkedNode {
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  /// False if the node names a tensor that the block lacks; that id is then kNone.
  bool resolved = true;
};

struct LinkedTensor {
  /// kNone for an input of the block, and for a variable, which any number of nodes may write.
  NodeId producer = kNone;
  /// One entry for each use, in the order of the file.
  std::vector<NodeId> consumers;
  bool is_input = false;
  bool is_output = false;
};

/// A block with its names turned into indices. The Block must outlive it.
struct LinkedBlock {
  const Block* block = nullptr;
  std::vector<LinkedNode> nodes;
  std::vector<LinkedTensor> tensors;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  /// A topological order: the file's own wherever that is one. Nodes on a cycle are left out.
  std::vector<NodeId> order;
  std::unordered_map<std::string_view, TensorId> ids;

  const Node& node(NodeId id) const { return block->nodes[id]; }
  const TensorDecl& tensor(TensorId id) const { return block->tensors[id]; }
  /// kNone if there is no such tensor.
  TensorId find(std::string_view name) const;
  /// Whether CONST or CONST_SHAPE produces the tensor.
  bool isConstant(TensorId id) const;
  /// Adds to a diagnostic where it happened. `id` may be kNone.
  void locate(Diagnostic& diagnostic, NodeId id) const;
};

/// Links a block, and appends a diagnostic for each flaw in its structure.
LinkedBlock linkBlock(const Block& block, std::vector<Diagnostic>& diagnostics);

/// The scope of rules that belong to no operator.
inline constexpr std::string_view kGraphScope = "graph";
/// The rules that linkBlock checks.
std::span<const Rule* const> linkRules();

}  // namespace assay
