#include "graph/subgraph.h"

#include <unordered_set>

#include "graph/builder.h"

namespace assay {

Block cutSubgraph(const LinkedBlock& block, std::span<const NodeId> nodes,
                  std::span<const TensorId> outputs) {
  Block cut{.name = "main"};
  std::unordered_set<TensorId> declared;
  const auto declare = [&](TensorId id) {
    const bool is_new = declared.insert(id).second;
    if (is_new) cut.tensors.push_back(block.tensor(id));
    return is_new;
  };

  for (const NodeId id : nodes) {
    for (const TensorId input : block.nodes[id].inputs) {
      if (!declare(input) || block.tensor(input).is_variable) continue;
      if (block.isConstant(input)) {
        cut.nodes.push_back(block.node(block.tensors[input].producer));
      } else {
        cut.inputs.push_back(block.tensor(input).name);
      }
    }
    for (const TensorId output : block.nodes[id].outputs) declare(output);
    cut.nodes.push_back(block.node(id));
  }
  for (const TensorId output : outputs) cut.outputs.push_back(block.tensor(output).name);
  return cut;
}

void makeShapeInputsConstant(Block& block, std::vector<Tensor>& inputs) {
  for (size_t i = inputs.size(); i-- > 0;) {
    if (inputs[i].type() != DType::Shape) continue;
    bindInput(block, i, inputs[i]);
    inputs.erase(inputs.begin() + static_cast<ptrdiff_t>(i));
  }
}

}  // namespace assay
