#include "runtime/liveness.h"

#include <algorithm>
#include <cassert>

namespace assay {

std::vector<int> lastUses(const LinkedBlock& block, std::span<const int> positions) {
  assert(positions.size() == block.nodes.size());
  std::vector<int> last(block.tensors.size(), kNone);
  for (size_t node = 0; node < positions.size(); ++node) {
    if (positions[node] == kNone) continue;
    for (const auto* list : {&block.nodes[node].inputs, &block.nodes[node].outputs}) {
      for (const TensorId tensor : *list) last[tensor] = std::max(last[tensor], positions[node]);
    }
  }
  for (const TensorId output : block.outputs) last[output] = kNone;
  return last;
}

bool onlyDeclares(const Node& node) { return node.inputs.empty() && node.op == Op::Variable; }

}  // namespace assay
