#include "compare/observation.h"

#include <algorithm>

#include "core/elements.h"
#include "tools/tensor_dump.h"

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

ObservedRun::ObservedRun(const LinkedBlock& block, const Observation& observation)
    : observation_(observation), is_fed_(block.tensors.size()) {
  DumpNames names;
  for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
    ids_.emplace(names.pathOf({&block, {}}, id), id);
    is_fed_[id] = block.tensors[id].producer != kNone && !block.isConstant(id);
  }
  const Cut& cut = observation.cut;
  for (const NodeId id : cut.operators) {
    for (const TensorId result : block.nodes[id].outputs) {
      is_fed_[result] = is_fed_[result] && cut.is_isolated && observation.results.contains(result);
    }
  }
}

TensorId ObservedRun::idOf(const std::string& key) const {
  const auto found = ids_.find(key);
  return found == ids_.end() ? kNone : found->second;
}

bool ObservedRun::has(const std::string& key) const {
  return observation_.results.contains(idOf(key));
}

DeviceTensor ObservedRun::load(const std::string& key) const {
  return {observation_.results.at(idOf(key))};
}

Tensor ObservedRun::fed(const std::string& key) const {
  const TensorId id = idOf(key);
  return id != kNone && is_fed_[id] ? valueIn(*observation_.feed, id) : Tensor();
}

Tensor ObservedRun::expected(const std::string& key) const {
  return valueIn(observation_.expected, idOf(key));
}

}  // namespace assay
