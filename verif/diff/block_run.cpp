#include "diff/block_run.h"

#include <algorithm>

#include "ops/control_flow.h"

namespace assay {

bool canRecompute(const LinkedBlock& block, TensorId tensor) {
  const NodeId id = block.tensors[tensor].producer;
  if (id == kNone || block.isConstant(tensor)) return false;
  const auto is_variable = [&](TensorId other) { return block.tensor(other).is_variable; };
  return !isControlFlow(block.node(id).op) &&
         std::ranges::none_of(block.nodes[id].inputs, is_variable) &&
         std::ranges::none_of(block.nodes[id].outputs, is_variable);
}

std::vector<std::vector<TensorId>> planReleases(const BlockRun& run) {
  const LinkedBlock& block = run.block();
  // The last position that reads each tensor, and the last whose span does.
  std::vector<int> last_read(block.tensors.size(), 0);
  std::vector<int> last_span(block.tensors.size(), 0);
  for (int position = static_cast<int>(block.order.size()) - 1; position >= 0; --position) {
    const LinkedNode& node = block.nodes[block.order[position]];
    int reach = position;
    for (const TensorId output : node.outputs) {
      last_read[output] = std::max(last_read[output], position);
      last_span[output] = std::max(last_span[output], position);
      if (!run.is_dumped[output]) reach = std::max(reach, last_span[output]);
    }
    for (const TensorId input : node.inputs) {
      last_read[input] = std::max(last_read[input], position);
      last_span[input] = std::max(last_span[input], reach);
    }
  }

  std::vector<std::vector<TensorId>> releases(block.order.size());
  for (TensorId id = 0; id < std::ssize(block.tensors) && !releases.empty(); ++id) {
    if (block.tensors[id].is_output) continue;
    if (run.is_dumped[id]) {
      releases[last_span[id]].push_back(id);
    } else if (canRecompute(block, id)) {
      releases[last_read[id]].push_back(id);
    }
  }
  return releases;
}

}  // namespace assay
