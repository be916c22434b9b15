#include "diff/span_finder.h"

#include <algorithm>
#include <unordered_set>

#include "bounds/judgement.h"
#include "ops/op_def.h"

namespace assay {
namespace {

/// How many dumped tensors deep a fusion is looked for.
constexpr int kDeepestFusion = 4;
/// Intervals through more convolutions or matrix products are slow to find, and too wide.
constexpr int kMaxFusedSums = 4;
/// Past this share of the values, a bound would excuse nearly anything.
constexpr double kWidestUsefulBound = 0.25;

}  // namespace

SpanFinder::Extent SpanFinder::extentOf(TensorId tensor, const std::vector<TensorId>& fused) const {
  const LinkedBlock& block = run_.block();
  Extent extent;
  std::unordered_set<NodeId> nodes;
  std::unordered_set<TensorId> seen{tensor};
  for (std::vector<TensorId> pending{tensor}; !pending.empty();) {
    const TensorId next = pending.back();
    pending.pop_back();
    const bool is_hidden =
        next == tensor || !run_.is_dumped[next] || std::ranges::count(fused, next) > 0;
    if (!is_hidden || !canRecompute(block, next)) {
      extent.inputs.push_back(next);
      continue;
    }
    const NodeId producer = block.tensors[next].producer;
    nodes.insert(producer);
    for (const TensorId input : block.nodes[producer].inputs) {
      if (seen.insert(input).second) pending.push_back(input);
    }
  }
  std::ranges::copy_if(block.order, std::back_inserter(extent.nodes),
                       [&](NodeId id) { return nodes.contains(id); });
  return extent;
}

Span::Values SpanFinder::inputsOf(const Extent& extent) const {
  Span::Values inputs;
  for (const TensorId input : extent.inputs) {
    const DeviceValue* held = run_.values.read(input);
    Envelope value = held != nullptr ? held->legal.envelope : Envelope();
    if (!value.value) value = {device_.fed(run_.keys[input])};
    if (!value.value) value = {device_.load(run_.keys[input]).values};
    inputs.emplace(input, std::move(value));
  }
  return inputs;
}

Span SpanFinder::spanOf(TensorId tensor, Envelope expected, bool has_intervals) const {
  Extent extent = extentOf(tensor, {});
  std::erase(extent.inputs, tensor);
  Span::Values values = inputsOf(extent);
  values.emplace(tensor, std::move(expected));
  return {run_.block(), std::move(extent.nodes), tensor,       std::move(values),
          evaluator_,   known_faults_,           has_intervals};
}

bool SpanFinder::fitsIfFused(TensorId tensor, const std::vector<TensorId>& fused,
                             const DeviceTensor& actual) const {
  const Extent extent = extentOf(tensor, fused);
  const auto sums = [&](NodeId id) { return defOf(run_.block().node(id)).sumsProducts(); };
  if (std::ranges::count_if(extent.nodes, sums) > kMaxFusedSums) return false;
  const Span span(run_.block(), extent.nodes, tensor, inputsOf(extent), evaluator_, known_faults_);
  const Envelope& expected = span.expected();
  return !expected.unconstrained && relativeWidth(expected) <= kWidestUsefulBound &&
         wrongElements(expected, actual, 1).empty();
}

std::vector<std::string> SpanFinder::fusionThatFits(TensorId tensor,
                                                    const DeviceTensor& actual) const {
  const LinkedBlock& block = run_.block();
  const auto can_fuse = [&](TensorId input, int depth) {
    if (!run_.is_dumped[input] || !isFloat(block.tensor(input).type)) return false;
    if (!canRecompute(block, input) || device_.fed(run_.keys[input])) return false;
    // Past the nearest, a dot product's wide bound would excuse faults that have other causes.
    const Op op = block.node(block.tensors[input].producer).op;
    return depth == 0 || !defOf(op).sumsProducts();
  };

  if (!canRecompute(block, tensor)) return {};
  std::vector<TensorId> fused;
  bool fits = false;
  for (int depth = 0; depth < kDeepestFusion && !fits; ++depth) {
    const size_t before = fused.size();
    for (const TensorId input : extentOf(tensor, fused).inputs) {
      if (can_fuse(input, depth)) fused.push_back(input);
    }
    if (fused.size() == before) break;
    fits = fitsIfFused(tensor, fused, actual);
  }
  if (!fits) return {};

  for (size_t index = fused.size(); index-- > 0 && fused.size() > 1;) {
    std::vector<TensorId> fewer = fused;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
    if (fitsIfFused(tensor, fewer, actual)) fused = std::move(fewer);
  }
  std::vector<std::string> names;
  names.reserve(fused.size());
  for (const TensorId id : fused) names.push_back(block.tensor(id).name);
  return names;
}

}  // namespace assay
