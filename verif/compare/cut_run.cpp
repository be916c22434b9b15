#include "compare/cut_run.h"

#include <algorithm>

#include "core/elements.h"

namespace assay {
namespace {

Tensor valueIn(const TensorValues& values, TensorId id) {
  const auto found = values.find(id);
  return found == values.end() ? Tensor() : found->second;
}

}  // namespace

bool agreesWith(const TensorValues& some, const TensorValues& all) {
  return std::ranges::all_of(some, [&](const auto& entry) {
    return all.contains(entry.first) && identical(entry.second, all.at(entry.first));
  });
}

CutRunView::CutRunView(const LinkedBlock& block, const CutRun& cut_run)
    : run_(cut_run), is_fed_(block.tensors.size()) {
  for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
    is_fed_[id] = block.tensors[id].producer != kNone && !block.isConstant(id);
  }
  const Cut& cut = cut_run.cut;
  for (const NodeId id : cut.operators) {
    for (const TensorId result : block.nodes[id].outputs) {
      is_fed_[result] = is_fed_[result] && cut.is_isolated && cut_run.results.contains(result);
    }
  }
}

bool CutRunView::has(const TensorKey& key) const { return run_.results.contains(idOf(key)); }

DeviceTensor CutRunView::load(const TensorKey& key) const { return {run_.results.at(idOf(key))}; }

Tensor CutRunView::fed(const TensorKey& key) const {
  const TensorId id = idOf(key);
  return id != kNone && is_fed_[id] ? valueIn(*run_.feed, id) : Tensor();
}

Tensor CutRunView::expected(const TensorKey& key) const {
  return valueIn(run_.expected, idOf(key));
}

}  // namespace assay
