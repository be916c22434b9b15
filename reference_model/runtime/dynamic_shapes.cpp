#include "runtime/dynamic_shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "core/shape.h"
#include "core/text.h"
#include "io/allowance.h"
#include "ops/control_flow.h"
#include "ops/validate_node.h"
#include "runtime/known_values.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

/// Nested calls can double the number of copies at each level.
constexpr size_t kMostCopiedEntries = 1'000'000;

/// The checks count on what a file can declare.
bool fitsFile(const Shape& shape) {
  return std::ranges::all_of(shape, [](int64_t dim) { return dim <= INT32_MAX; });
}

/// Only what is open changes, so that validation still finds a static dimension that is wrong.
void fillIn(TensorDecl& tensor, const std::optional<Shape>& shape) {
  if (!shape || tensor.is_variable || !fitsFile(*shape)) return;
  // Each unranked tensor could otherwise copy a shape that is as long as the file.
  if (tensor.unranked && shape->size() > kMostDimensions) {
    throw CannotRun(fmt::format("tensor {} would have more than {} dimensions", quote(tensor.name),
                                kMostDimensions));
  }
  if (tensor.unranked) tensor.shape.assign(shape->size(), kDynamicDim);
  tensor.unranked = false;
  for (size_t axis = 0; axis < shape->size() && shape->size() == tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] == kDynamicDim)
      tensor.shape[axis] = std::max<int64_t>((*shape)[axis], 0);
  }
}

InputShapes staticShapes(const LinkedBlock& block, std::span<const TensorId> ids) {
  InputShapes shapes(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] != kNone && !isDynamic(block.tensor(ids[i]))) shapes[i] = block.tensor(ids[i]).shape;
  }
  return shapes;
}

void fillIn(Block& block, std::span<const TensorId> ids, const InputShapes& shapes) {
  for (size_t i = 0; i < std::min(ids.size(), shapes.size()); ++i) {
    if (ids[i] != kNone) fillIn(block.tensors[ids[i]], shapes[i]);
  }
}

void requireFit(const Block& entry, const InputShapes& shapes) {
  std::vector<Diagnostic> flaws;
  const LinkedBlock linked = linkBlock(entry, flaws);
  for (size_t i = 0; i < std::min(shapes.size(), linked.inputs.size()); ++i) {
    if (!shapes[i] || linked.inputs[i] == kNone) continue;
    const TensorDecl& input = linked.tensor(linked.inputs[i]);
    if (fitsDeclaration(*shapes[i], input) && fitsFile(*shapes[i])) continue;
    throw CannotRun(fmt::format("input {} has the shape {}, and cannot take {}", quote(input.name),
                                formatDeclaredShape(input), formatShape(*shapes[i])));
  }
}

class Resolver {
 public:
  explicit Resolver(const Graph& graph)
      : graph_(graph), blocks_(graph.blocks.begin(), graph.blocks.end()) {
    for (size_t i = 0; i < blocks_.size(); ++i) positions_.emplace(blocks_[i].name, i);
  }

  Graph resolve(const InputShapes& inputs) && {
    instanceOf(0, inputs, 0);
    return {graph_.version,
            {std::make_move_iterator(blocks_.begin()), std::make_move_iterator(blocks_.end())}};
  }

 private:
  /// A block as it is for one list of input shapes.
  struct Instance {
    std::string name;
    InputShapes outputs;
  };

  const Instance& instanceOf(size_t position, const InputShapes& inputs, int64_t depth) {
    auto& instances = instances_[position];
    const auto [entry, is_new] = instances.try_emplace(inputs);
    Instance& instance = entry->second;
    if (!is_new) return instance;
    Block& block = instances.size() == 1 ? blocks_[position] : copyOf(position, instances.size());
    instance.name = block.name;
    // Deeper than that, validation gives an ERROR at every level.
    if (depth <= limitsOf(Level::None).max_nesting)
      instance.outputs = resolve(block, inputs, depth);
    return instance;
  }

  Block& copyOf(size_t position, size_t number) {
    const Block& original = graph_.blocks[position];
    copied_entries_ += original.tensors.size() + original.nodes.size() + 1;
    if (copied_entries_ > kMostCopiedEntries) {
      throw CannotRun(fmt::format(
          "control flow calls its blocks with so many shapes that their copies pass {} tensors and "
          "operators",
          kMostCopiedEntries));
    }
    Block& copy = blocks_.emplace_back(original);
    copy.name += fmt::format("_{}", number);
    while (!positions_.emplace(copy.name, position).second) copy.name += '_';
    return copy;
  }

  InputShapes resolve(Block& block, const InputShapes& inputs, int64_t depth) {
    std::vector<Diagnostic> flaws;
    const LinkedBlock linked = linkBlock(block, flaws);
    fillIn(block, linked.inputs, inputs);
    // The level that the graph is held to plays no part here.
    KnownValues known(linked, Level::None, editionOf(graph_.version));
    for (const NodeId id : linked.order) {
      const LinkedNode& links = linked.nodes[id];
      if (!links.resolved) continue;
      Node& node = block.nodes[id];
      fillIn(block, links.outputs,
             isControlFlow(node.op) ? resolveCall(node, staticShapes(linked, links.inputs), depth)
                                    : resultShapes(linked, known, id));
      known.fold(id);
    }
    return staticShapes(linked, linked.outputs);
  }

  static InputShapes resultShapes(const LinkedBlock& block, const KnownValues& known, NodeId id) {
    const OpDef* def = findOperator(block.node(id).op);
    const auto is_dynamic = [&](TensorId tensor) { return isDynamic(block.tensor(tensor)); };
    if (def == nullptr || std::ranges::none_of(block.nodes[id].outputs, is_dynamic)) return {};
    if (def->op == Op::VariableRead) return staticShapes(block, block.nodes[id].inputs);
    std::vector<Diagnostic> failures;
    OpCheck check = known.checkOf(id, failures);
    const std::vector<Shape> shapes = validateNode(*def, check, kAllFeatures).shapes;
    return {shapes.begin(), shapes.end()};
  }

  /// Points the node at the blocks for its operands, and returns the shapes of its results.
  InputShapes resolveCall(Node& node, InputShapes operands, int64_t depth) {
    if (node.op == Op::CondIf && !operands.empty()) operands.erase(operands.begin());
    InputShapes results;
    for (std::string& name : node.attributes.blocks) {
      const auto found = positions_.find(name);
      if (found == positions_.end()) continue;
      const Instance& instance = instanceOf(found->second, operands, depth + 1);
      name = instance.name;
      if (results.empty()) results = instance.outputs;
    }
    return node.op == Op::WhileLoop ? operands : results;
  }

  const Graph& graph_;
  std::deque<Block> blocks_;
  std::map<std::string, size_t> positions_;
  std::map<size_t, std::map<InputShapes, Instance>> instances_;
  size_t copied_entries_ = 0;
};

}  // namespace

bool hasDynamicShapes(const Graph& graph) {
  return editionOf(graph.version) != Edition::Tosa10 &&
         std::ranges::any_of(graph.blocks, [](const Block& block) {
           return std::ranges::any_of(block.tensors, isDynamic);
         });
}

Graph resolveShapes(const Graph& graph, const InputShapes& inputs) {
  if (!graph.blocks.empty()) requireFit(graph.blocks.front(), inputs);
  return hasDynamicShapes(graph) ? Resolver(graph).resolve(inputs) : graph;
}

InputShapes shapesOf(std::span<const Tensor> inputs) {
  InputShapes shapes(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) shapes[i] = inputs[i].shape();
  }
  return shapes;
}

}  // namespace assay
