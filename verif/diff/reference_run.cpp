#include "diff/reference_run.h"

#include <algorithm>

#include "runtime/variable_store.h"

namespace assay {

void ReferenceRun::evaluate() {
  if (is_evaluated_) return;
  const VariableStore::State variables = model_.variables().state();
  const auto restore = [&](void*) {
    model_.setObserver(nullptr);
    model_.variables().restore(variables);
  };
  const std::unique_ptr<void, decltype(restore)> guard(this, restore);
  if (model_.validateGraph() == GraphStatus::Valid) model_.setObserver(this);
  if (model_.evaluateAll(inputs_) != GraphStatus::Valid) throw InvalidTest{};
  is_evaluated_ = true;
}

std::optional<Metrics> ReferenceRun::distanceOf(const std::string& key) const {
  const auto found = distances_.find(key);
  return found == distances_.end() ? std::nullopt : std::optional(found->second);
}

bool ReferenceRun::wants(const LinkedBlock& block, TensorId tensor) const {
  if (block.isConstant(tensor)) return false;
  return &block != &model_.linked() || device_.has(names_.pathOf({&block, {}}, tensor));
}

void ReferenceRun::observe(const Place& place, TensorId tensor, Tensor& value) {
  for (const Frame& frame : place.frames) longest_loop_ = std::max(longest_loop_, frame.iteration);
  const std::string key = names_.pathOf(place, tensor);
  if (device_.has(key)) distances_[key] = measure(value, device_.load(key));
}

}  // namespace assay
