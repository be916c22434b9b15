#include "runtime/dynamic_shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "graph/open_sizes.h"
#include "graph/origin.h"
#include "io/allowance.h"
#include "legacy/fresh_names.h"
#include "ops/control_flow.h"
#include "ops/validate_node.h"
#include "runtime/known_values.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

/// Nested calls can double the number of copies at each level.
constexpr size_t kMaxCopiedEntries = 1'000'000;

template <class Predicate>
bool anyTensor(const Graph& graph, Predicate predicate) {
  return std::ranges::any_of(graph.blocks, [&](const Block& block) {
    return std::ranges::any_of(block.tensors, predicate);
  });
}

/// The checks count on what a file can declare.
bool fitsFile(const Shape& shape) {
  return std::ranges::all_of(shape, [](int64_t dim) { return dim <= INT32_MAX; });
}

/// Only what is open changes, so that validation still finds a static dimension that is wrong.
void fillIn(TensorDecl& tensor, const std::optional<Shape>& shape) {
  if (!shape || tensor.is_variable || !fitsFile(*shape)) return;
  // Each unranked tensor could otherwise copy a shape that is as long as the file.
  if (tensor.unranked && shape->size() > kMaxDimensions) {
    throw CannotRun(fmt::format("tensor {} would have more than {} dimensions", quote(tensor.name),
                                kMaxDimensions));
  }
  if (!isDynamic(tensor)) return;
  if (tensor.unranked) tensor.shape.assign(shape->size(), kDynamicDim);
  tensor.unranked = false;
  for (size_t axis = 0; axis < shape->size() && shape->size() == tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] == kDynamicDim)
      tensor.shape[axis] = std::max<int64_t>((*shape)[axis], 0);
  }
  if (!tensor.origin) return;
  tensor.origin = std::make_shared<TensorOrigin>(
      TensorOrigin{tensor.origin->version, tensor.origin->is_unsigned, tensor.shape});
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

/// The sizes of a RESHAPE or SLICE, if they have a -1 that can now be resolved.
std::optional<Shape> resolvedSizes(const LinkedBlock& block, const KnownValues& known, NodeId id) {
  const std::optional<size_t> operand = sizeOperandOf(block.node(id));
  if (!operand) return std::nullopt;
  const std::vector<TensorId>& inputs = block.nodes[id].inputs;
  const Tensor* sizes = known.valueOf(inputs[*operand]);
  const TensorDecl& input = block.tensor(inputs.front());
  if (sizes == nullptr || !hasOpenSize(*sizes) || isDynamic(input)) return std::nullopt;
  return resolveOpenSizes(block.node(id), input.shape, *sizes, known.valueOf(inputs[1]));
}

/// Gives each of those nodes a constant with its sizes.
void replaceSizes(Block& block, const std::map<NodeId, Shape>& sizes, const LinkedBlock& linked) {
  FreshNames names;
  for (const TensorDecl& tensor : block.tensors) names.reserve(tensor.name);
  std::vector<TensorDecl> added;
  std::vector<Node> nodes;
  for (NodeId id = 0; id < std::ssize(block.nodes); ++id) {
    Node node = block.nodes[id];
    if (const auto found = sizes.find(id); found != sizes.end()) {
      const Tensor value =
          tensorOfIntegers(DType::Shape, {std::ssize(found->second)}, found->second);
      const TensorId operand = linked.nodes[id].inputs.back();
      const LinkedTensor& uses = linked.tensors[operand];
      // Changing it in place keeps the numbers by which diagnostics name the nodes.
      if (linked.isConstant(operand) && uses.consumers.size() == 1 && !uses.is_output) {
        block.tensors[operand].value = value;
      } else {
        node.inputs.back() = names.take(node.inputs.back() + ".resolved");
        added.push_back({node.inputs.back(), DType::Shape, value.shape(), false, value});
        nodes.push_back(
            {.op = Op::ConstShape, .outputs = {node.inputs.back()}, .source = node.source});
      }
    }
    nodes.push_back(std::move(node));
  }
  block.nodes = std::move(nodes);
  std::ranges::move(added, std::back_inserter(block.tensors));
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
            {std::make_move_iterator(blocks_.begin()), std::make_move_iterator(blocks_.end())},
            graph_.version_note,
            graph_.target};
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
    if (copied_entries_ > kMaxCopiedEntries) {
      throw CannotRun(fmt::format(
          "control flow calls its blocks with so many shapes that their copies pass {} tensors and "
          "operators",
          kMaxCopiedEntries));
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
    std::map<NodeId, Shape> sizes;
    for (const NodeId id : linked.order) {
      const LinkedNode& links = linked.nodes[id];
      if (!links.resolved) continue;
      Node& node = block.nodes[id];
      if (std::optional<Shape> resolved = resolvedSizes(linked, known, id)) {
        fillIn(block, links.outputs, {*resolved});
        sizes.emplace(id, std::move(*resolved));
        continue;
      }
      fillIn(block, links.outputs,
             isControlFlow(node.op) ? resolveCall(node, staticShapes(linked, links.inputs), depth)
                                    : resultShapes(linked, known, id));
      known.fold(id);
    }
    InputShapes outputs = staticShapes(linked, linked.outputs);
    if (!sizes.empty()) replaceSizes(block, sizes, linked);
    return outputs;
  }

  InputShapes resultShapes(const LinkedBlock& block, const KnownValues& known, NodeId id) const {
    const OpDef* def = findOperator(block.node(id).op, editionOf(graph_.version));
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
  return anyTensor(graph, [&](const TensorDecl& tensor) {
    return isUnresolved(tensor, editionOf(graph.version));
  });
}

Graph resolveStaticSizes(Graph graph) {
  const auto is_open = [](const TensorDecl& tensor) { return hasOpenSize(tensor.value); };
  if (anyTensor(graph, isDynamic) || !anyTensor(graph, is_open)) return graph;
  return Resolver(graph).resolve({});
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
