#include "diff/reference_run.h"

#include <algorithm>

namespace assay {

void ReferenceRun::evaluate() {
  if (is_evaluated_) return;
  const auto remove_observer = [](Model* model) { model->setObserver(nullptr); };
  const std::unique_ptr<Model, decltype(remove_observer)> guard(&model_, remove_observer);
  if (model_.status() == GraphStatus::Valid) model_.setObserver(this);
  Evaluation result = model_.evaluate(inputs_);
  if (result.status != GraphStatus::Valid)
    throw InvalidTest{result.status, std::move(result.diagnostics)};
  is_evaluated_ = true;
}

std::optional<Metrics> ReferenceRun::distanceOf(const TensorKey& key) const {
  const auto found = distances_.find(key);
  return found == distances_.end() ? std::nullopt : std::optional(found->second);
}

bool ReferenceRun::wants(const LinkedBlock& block, TensorId tensor) const {
  if (block.isConstant(tensor)) return false;
  return &block != &model_.traverser().linked() || device_.has(keys_.of({&block, {}}, tensor));
}

void ReferenceRun::observe(const Place& place, TensorId tensor, Tensor& value) {
  for (const Frame& frame : place.frames) longest_loop_ = std::max(longest_loop_, frame.iteration);
  const TensorKey key = keys_.of(place, tensor);
  if (device_.has(key)) distances_[key] = measure(value, device_.load(key));
}

}  // namespace assay
