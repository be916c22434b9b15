#include "tools/operator_list.h"

#include <fmt/format.h>

#include "core/elements.h"
#include "core/text.h"
#include "graph/linked_block.h"
#include "graph/origin.h"
#include "ops/op_def.h"

namespace assay {
namespace {

std::string formatValues(const TensorDecl& tensor) {
  constexpr int64_t kMaxShown = 12;
  if (tensor.is_elided) return " elided";
  if (!tensor.value || tensor.value.size() > kMaxShown) return {};
  std::vector<std::string> elements;
  for (int64_t i = 0; i < tensor.value.size(); ++i)
    elements.push_back(formatElement(tensor.value, i));
  return " = " + join(elements);
}

std::string formatNode(const LinkedBlock& block, NodeId id) {
  const Node& node = block.node(id);
  std::vector<std::string> results;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    std::string& result = results.emplace_back(quote(node.outputs[i]));
    const TensorId output = block.nodes[id].outputs[i];
    if (output == kNone) continue;
    const TensorDecl& tensor = block.tensor(output);
    result += fmt::format(" {} {}", nameOf(tensor.type), formatDeclaredShape(tensor));
    if (block.isConstant(output)) result += formatValues(tensor);
  }
  const bool is_stand_in = node.origin && findOperator(node.op) == nullptr;
  std::string line = fmt::format("{:>5}  {:<16} {}", node.origin ? node.origin->position : id,
                                 is_stand_in ? node.origin->op : nameOf(node.op), join(results));
  for (size_t i = 0; i < node.inputs.size(); ++i)
    line += (i == 0 ? " <- " : ", ") + quote(node.inputs[i]);
  for (const std::string_view name : attributeNames(node.op)) {
    if (node.attributes.missing) break;
    line += fmt::format("  {}={}", name,
                        printable(formatAttribute(attributeOf(node.attributes, name))));
  }
  if (!node.location.empty()) line += "  at " + printable(node.location);
  return line + "\n";
}

}  // namespace

std::string formatOperatorList(const Graph& graph) {
  std::string text;
  for (const Block& block : graph.blocks) {
    std::vector<Diagnostic> flaws;
    const LinkedBlock linked = linkBlock(block, flaws);
    text += fmt::format("block {}\n", quote(block.name));
    for (NodeId id = 0; id < std::ssize(block.nodes); ++id) text += formatNode(linked, id);
  }
  return text;
}

}  // namespace assay
