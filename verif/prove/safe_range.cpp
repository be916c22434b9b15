#include "prove/safe_range.h"

#include <algorithm>
#include <cassert>

namespace assay {
namespace {

bool passesElementsOn(const Node& node) {
  const Family family = defOf(node).family;
  return family == Family::Elementwise || family == Family::DataLayout ||
         family == Family::Identity;
}

/// By tensor: whether it follows from the input element by element.
std::vector<bool> tensorsCarrying(const LinkedBlock& block, size_t input) {
  std::vector<bool> carries(block.tensors.size(), false);
  carries[block.inputs[input]] = true;
  for (const NodeId id : block.order) {
    if (!passesElementsOn(block.node(id))) continue;
    const LinkedNode& node = block.nodes[id];
    carries[node.outputs[0]] =
        std::ranges::any_of(node.inputs, [&](TensorId x) { return carries[x]; });
  }
  return carries;
}

/// The furthest point from `safe` towards `limit` for which `is_safe` holds. `guess` is tried
/// first, which most often spares the search.
template <class IsSafe>
WideInteger furthest(WideInteger safe, WideInteger limit, WideInteger guess, IsSafe is_safe) {
  const int direction = limit > safe ? 1 : -1;
  WideInteger unsafe = limit + direction;
  const auto narrow = [&](WideInteger point) {
    if ((point - safe) * direction > 0 && (unsafe - point) * direction > 0)
      (is_safe(point) ? safe : unsafe) = point;
  };
  for (const WideInteger point : {guess, guess + direction, limit}) narrow(point);
  while ((unsafe - safe) * direction > 1) narrow(safe + (unsafe - safe) / 2);
  return safe;
}

std::vector<NodePlace> nodesIndexedBy(const LinkedBlock& block, const std::vector<bool>& carries) {
  std::vector<NodePlace> places;
  for (const NodeId id : block.order) {
    const std::optional<size_t> indices = defOf(block.node(id)).findInput(Role::Indices);
    if (indices && carries[block.nodes[id].inputs[*indices]]) places.push_back({0, id});
  }
  return places;
}

}  // namespace

std::vector<bool> findIndexInputs(const LinkedBlock& block) {
  std::vector<bool> becomes_index(block.tensors.size(), false);
  for (auto id = block.order.rbegin(); id != block.order.rend(); ++id) {
    const LinkedNode& node = block.nodes[*id];
    if (const std::optional<size_t> indices = defOf(block.node(*id)).findInput(Role::Indices))
      becomes_index[node.inputs[*indices]] = true;
    if (!passesElementsOn(block.node(*id)) || !becomes_index[node.outputs[0]]) continue;
    for (const TensorId operand : node.inputs) becomes_index[operand] = true;
  }
  std::vector<bool> by_input;
  by_input.reserve(block.inputs.size());
  for (const TensorId input : block.inputs)
    by_input.push_back(becomes_index[input] && !isFloat(block.tensor(input).type));
  return by_input;
}

std::optional<Range> safeRangeOf(const SubgraphTraverser& graph, const Options& options,
                                 std::vector<InputDomain> domains, size_t input,
                                 AnalysisSettings settings) {
  const LinkedBlock& block = graph.linked();
  const std::vector<bool> carries = tensorsCarrying(block, input);
  const std::vector<NodePlace> indexed = nodesIndexedBy(block, carries);
  assert(!indexed.empty());
  settings.nodes = NodeSelection(graph, indexed);
  std::vector<NodePlace> checked = indexed;
  for (const NodeId id : block.order) {
    const std::vector<TensorId>& outputs = block.nodes[id].outputs;
    if (settings.nodes.covers({0, id}) && !outputs.empty() && carries[outputs[0]])
      checked.push_back({0, id});
  }

  const auto is_safe = [&](WideInteger lowest, WideInteger highest) {
    domains[input].range = Range::integers(lowest, highest);
    const GraphAnalysis analysis = analyseRanges(graph, options, rangesOf(domains), settings);
    return std::ranges::all_of(checked, [&](NodePlace place) {
      return std::ranges::all_of(analysis.at(place).findings, &RequireFinding::holds);
    });
  };

  const Range given = domains[input].range;
  const Range whole = rangeOfInput(*domains[input].declared, {});
  // Indices run over the second axis of the values.
  const int64_t rows = block.tensor(block.nodes[indexed[0].node].inputs[0]).shape[1];
  std::vector<WideInteger> starts{0, 1, given.lowest, given.highest, -1};
  for (WideInteger power = 2; power <= whole.highest && power <= 1 << 20; power *= 2)
    starts.insert(starts.end(), {power, -power});
  const auto start = std::ranges::find_if(
      starts, [&](WideInteger point) { return whole.has(point) && is_safe(point, point); });
  if (start == starts.end()) return std::nullopt;

  const WideInteger highest = *start == whole.highest
                                  ? *start
                                  : furthest(*start, whole.highest, rows - 1,
                                             [&](WideInteger x) { return is_safe(*start, x); });
  return Range::integers(
      furthest(*start, whole.lowest, *start, [&](WideInteger x) { return is_safe(x, highest); }),
      highest);
}

}  // namespace assay
