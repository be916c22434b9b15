#include "diff/block_run.h"

#include <algorithm>

#include "ops/op_def.h"

namespace assay {

bool canRecompute(const LinkedBlock& block, TensorId tensor) {
  const NodeId id = block.tensors[tensor].producer;
  if (id == kNone || block.isConstant(tensor)) return false;
  const auto is_variable = [&](TensorId other) { return block.tensor(other).is_variable; };
  return !isOf(Family::ControlFlow, block.node(id).op) &&
         std::ranges::none_of(block.nodes[id].inputs, is_variable) &&
         std::ranges::none_of(block.nodes[id].outputs, is_variable);
}

std::vector<Demand> demandsOf(const BlockRun& run) {
  const LinkedBlock& block = run.block();
  // What another block does with a value is not looked into.
  const Demand of_other_block{.sums_ahead = 0, .samples = true};
  std::vector<Demand> by_tensor(block.tensors.size());
  std::vector<Demand> by_node(block.nodes.size());
  for (size_t position = block.order.size(); position-- > 0;) {
    const NodeId id = block.order[position];
    const LinkedNode& node = block.nodes[id];
    for (const TensorId output : node.outputs) {
      const bool leaves = block.tensor(output).is_variable ||
                          (block.tensors[output].is_output && !run.place.frames.empty());
      by_node[id].include(run.is_dumped[output] ? Demand{.sums_ahead = 0} : by_tensor[output]);
      if (leaves) by_node[id].include(of_other_block);
    }
    const bool calls = isOf(Family::ControlFlow, block.node(id).op);
    if (node.inputs.empty() || (node.outputs.empty() && !calls)) continue;
    const Demand demand = calls
                              ? of_other_block
                              : demandOnOperands(block.node(id), block.tensor(node.inputs[0]).type,
                                                 block.tensor(node.outputs[0]).type, by_node[id]);
    for (const TensorId input : node.inputs) by_tensor[input].include(demand);
  }
  return by_node;
}

}  // namespace assay
