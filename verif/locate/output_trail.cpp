#include "locate/output_trail.h"

#include <algorithm>
#include <cstring>

#include "ops/op_def.h"

namespace assay {

OutputTrail::OutputTrail(const LinkedBlock& block, std::vector<bool> is_found)
    : block_(block), is_found_(std::move(is_found)) {
  for (const NodeId id : block.order) {
    for (const TensorId result : block.nodes[id].outputs) {
      if (!is_found_[result] || block.tensors[result].is_output || block.isConstant(result))
        continue;
      first_intermediate_ = result;
      return;
    }
  }
}

std::vector<int> OutputTrail::lastSpans(bool (*counts)(const Node&)) const {
  std::vector<int> since_found(block_.tensors.size());
  std::vector<int> last_spans(block_.tensors.size());
  for (const NodeId id : block_.order) {
    const LinkedNode& node = block_.nodes[id];
    if (node.inputs.empty()) continue;
    int since = 0;
    int last_span = 0;
    for (const TensorId operand : node.inputs) {
      since = std::max(since, since_found[operand]);
      last_span = std::max(last_span, last_spans[operand]);
    }
    since += counts(block_.node(id)) ? 1 : 0;
    for (const TensorId result : node.outputs) {
      last_spans[result] = since > 0 ? since : last_span;
      since_found[result] = is_found_[result] ? 0 : since;
    }
  }
  return last_spans;
}

bool OutputTrail::reaches(TensorId output) const {
  const int sums = lastSpans([](const Node& node) { return defOf(node).sumsProducts(); })[output];
  if (sums > 0 || !hasIntermediates()) return sums == 1;
  const std::vector<int> operators =
      lastSpans([](const Node& node) { return !defOf(node).onlyMoves(); });
  return operators[output] <= std::max(1, operators[first_intermediate_]);
}

bool liesInTestData(const Tensor& value, const Block& block, std::span<const Tensor> inputs) {
  const auto holds_it = [&](const Tensor& data) {
    // A few bytes turn up in any large constant by chance.
    constexpr size_t kMinBytesOfPart = 8;
    const size_t size = value.bytes().size();
    if (!data || (size < kMinBytesOfPart && data.bytes().size() != size)) return false;
    return memmem(data.data<void>(), data.bytes().size(), value.data<void>(), size) != nullptr;
  };
  return std::ranges::any_of(inputs, holds_it) ||
         std::ranges::any_of(block.tensors, holds_it, &TensorDecl::value);
}

}  // namespace assay
