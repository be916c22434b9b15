#include "diff/span_finder.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "bounds/judgement.h"
#include "bounds/op_family.h"
#include "core/elements.h"

namespace assay {
namespace {

/// How many dumped tensors deep a fusion is looked for.
constexpr int kDeepestFusion = 4;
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

std::optional<Span> SpanFinder::evaluate(TensorId tensor,
                                         const std::vector<TensorId>& fused) const {
  Extent extent = extentOf(tensor, fused);
  std::unordered_map<TensorId, Envelope> inputs;
  for (const TensorId input : extent.inputs) {
    Envelope value = run_.values[input].device;
    if (!value.value) value = {device_.fed(run_.keys[input])};
    if (!value.value) {
      const DeviceTensor dumped = device_.load(run_.keys[input]);
      if (!dumped.states.empty()) return std::nullopt;
      value = {dumped.values};
    }
    inputs.emplace(input, std::move(value));
  }
  return Span(run_.block(), std::move(extent.nodes), tensor, std::move(inputs), evaluator_,
              fused.empty() ? adjust_ : Span::Adjust());
}

Span SpanFinder::spanOf(TensorId tensor) const { return evaluate(tensor, {}).value(); }

bool SpanFinder::fitsIfFused(TensorId tensor, const std::vector<TensorId>& fused,
                             const DeviceTensor& actual) const {
  const std::optional<Span> span = evaluate(tensor, fused);
  return span && !span->expected().unconstrained &&
         !isWiderThan(kWidestUsefulBound, span->expected()) &&
         wrongElements(span->expected(), actual, 1).empty();
}

std::vector<std::string> SpanFinder::fusionThatFits(TensorId tensor,
                                                    const DeviceTensor& actual) const {
  const LinkedBlock& block = run_.block();
  const auto can_fuse = [&](TensorId input, int depth) {
    if (!run_.is_dumped[input] || !isFloat(block.tensor(input).type)) return false;
    if (!canRecompute(block, input) || device_.fed(run_.keys[input])) return false;
    // Past the nearest, a dot product's wide bound would excuse faults that have other causes.
    const Op op = block.node(block.tensors[input].producer).op;
    return depth == 0 || familyOf(op) != OpFamily::Multilinear;
  };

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

bool isWiderThan(double share, const Envelope& envelope) {
  if (!envelope.lower) return false;
  const std::vector<double> values = realsOf(envelope.value);
  double radii = 0;
  double magnitudes = 0;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (envelope.isUnconstrained(i) || !std::isfinite(values[i])) continue;
    const Interval interval = envelope.intervalAt(i);
    radii += (interval.upper - interval.lower) / 2;
    magnitudes += std::abs(values[i]);
  }
  return radii > share * magnitudes;
}

}  // namespace assay
