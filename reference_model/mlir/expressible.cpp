#include "mlir/expressible.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/text.h"
#include "graph/open_sizes.h"
#include "graph/origin.h"
#include "mlir/source.h"
#include "mlir/type_names.h"
#include "ops/op_def.h"

namespace assay::mlir {
namespace {

/// The types and attributes of the innermost operations take a few levels too.
constexpr int kMaxRegionDepth = kMaxNesting - 10;

[[noreturn]] void refuse(std::string_view cause) {
  throw CannotRun(fmt::format("MLIR cannot express the graph: {}", cause));
}

class Checker {
 public:
  explicit Checker(const Graph& graph) : graph_(graph) {
    for (const Block& block : graph.blocks) {
      by_name_.emplace(block.name, &block);
      is_static_ = is_static_ && std::ranges::none_of(block.tensors, isDynamic);
    }
  }

  LinkedGraph run() && {
    if (graph_.blocks.empty()) refuse("it has no block \"main\"");
    if (visit(graph_.blocks.front().name, 0).operations > kMaxOperations) {
      refuse(
          fmt::format("with a copy of each block for each of its callers, it has more than {} "
                      "operations",
                      kMaxOperations));
    }
    return std::move(linked_);
  }

 private:
  /// Of a block with the regions inside it.
  struct Size {
    int64_t operations = 0;
    int depth = 0;
  };

  Size visit(const std::string& name, int depth) {
    const auto known = sizes_.find(name);
    if (depth + (known == sizes_.end() ? 0 : known->second.depth) > kMaxRegionDepth)
      refuse(fmt::format("its control flow is nested more than {} deep", kMaxRegionDepth));
    if (known != sizes_.end()) return known->second;
    if (by_name_.count(name) != 1)
      refuse(fmt::format("it has {} blocks named {}", by_name_.count(name), quote(name)));
    if (linked_.blocks.contains(name)) refuse(fmt::format("block {} calls itself", quote(name)));

    std::vector<Diagnostic> flaws;
    const LinkedBlock& block =
        linked_.blocks.emplace(name, linkBlock(*by_name_.find(name)->second, flaws)).first->second;
    if (!flaws.empty()) refuse(flaws.front().message);
    checkTensors(block);
    Size size;
    for (NodeId id = 0; id < std::ssize(block.nodes); ++id) {
      const Node& node = block.node(id);
      checkNode(block, id);
      size.operations = saturatingAdd(size.operations, 1 + variableUses(block, id));
      if (!isOf(Family::ControlFlow, node.op)) continue;
      for (const std::string& called : node.attributes.blocks) {
        const Size inner = visit(called, depth + 1);
        size = {saturatingAdd(size.operations, inner.operations),
                std::max(size.depth, inner.depth + 1)};
      }
    }
    return sizes_[name] = size;
  }

  static int64_t variableUses(const LinkedBlock& block, NodeId id) {
    const auto is_variable = [&](TensorId tensor) { return block.tensor(tensor).is_variable; };
    return std::ranges::count_if(block.nodes[id].inputs, is_variable) +
           std::ranges::count_if(block.nodes[id].outputs, is_variable);
  }

  void checkTensors(const LinkedBlock& block) {
    std::unordered_set<std::string_view> variables;
    for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
      const TensorDecl& tensor = block.tensor(id);
      const LinkedTensor& links = block.tensors[id];
      const auto require = [&](bool holds, std::string_view otherwise) {
        if (!holds) refuse(fmt::format("tensor {} {}", quote(tensor.name), otherwise));
      };
      if (!links.is_input && links.producer == kNone && !tensor.is_variable) continue;
      require(!formatElementType(tensor.type).empty(), "has a type that TOSA lacks");
      require(std::ranges::all_of(tensor.shape, [](int64_t dim) { return dim >= kDynamicDim; }),
              "has a negative dimension");
      require(tensor.type != DType::Shape || (tensor.shape.size() == 1 && !isDynamic(tensor)),
              "is a shape, but no list of a known length");
      const bool has_data = tensor.is_variable
                                ? tensor.misfit_bytes == 0
                                : tensor.value || tensor.is_elided || !block.isConstant(id);
      require(has_data, "has data that does not suit its type and shape");
      if (!tensor.is_variable) continue;
      require(!links.is_input, "is both a variable and an input");
      const auto [first, is_new] = variables_.try_emplace(variableNameOf(tensor), &tensor);
      if (is_new) linked_.variables.push_back(&tensor);
      require(
          variables.insert(first->first).second && formatType(tensor) == formatType(*first->second),
          "declares a variable again");
    }
  }

  void checkNode(const LinkedBlock& block, NodeId id) const {
    const Node& node = block.node(id);
    const LinkedNode& links = block.nodes[id];
    const auto require = [&](bool holds, std::string_view otherwise) {
      if (!holds)
        refuse(fmt::format("node {} of block {} {}", id, quote(block.block->name), otherwise));
    };
    if (node.origin && !node.origin->failures.empty())
      require(false, "is in error: " + node.origin->failures.front().message);
    require(findOperator(node.op) != nullptr, "is no operator of TOSA");
    const std::vector<std::string_view> names = attributeNames(node.op);
    require(!node.attributes.missing || names.empty(), "lacks its attributes");
    require(!isOf(Family::ControlFlow, node.op) || node.attributes.blocks.size() == 2,
            "does not name two blocks");
    for (const std::string_view name : names) {
      const AttributeValue value = attributeOf(node.attributes, name);
      require(std::holds_alternative<std::string>(value) || formatAttribute(value) != "UNKNOWN",
              fmt::format("has an unknown {}", name));
    }
    if (isOf(Family::Variable, node.op)) {
      const auto& named = defOf(node).output(0).name == "variable" ? links.outputs : links.inputs;
      require(links.inputs.size() == defOf(node).inputs.size() && links.outputs.size() == 1 &&
                  block.tensor(named.front()).is_variable,
              "does not name one variable");
    }
    const std::optional<size_t> sizes = sizeOperandOf(node);
    if (sizes && is_static_ && block.isConstant(links.inputs[*sizes])) {
      require(!hasOpenSize(block.tensor(links.inputs[*sizes]).value),
              "has a size of -1, which is an ERROR here, but which MLIR would resolve");
    }
  }

  const Graph& graph_;
  std::unordered_multimap<std::string_view, const Block*> by_name_;
  bool is_static_ = true;
  LinkedGraph linked_;
  std::unordered_map<std::string, Size> sizes_;
  std::unordered_map<std::string_view, const TensorDecl*> variables_;
};

}  // namespace

LinkedGraph linkExpressible(const Graph& graph) { return Checker(graph).run(); }

}  // namespace assay::mlir
