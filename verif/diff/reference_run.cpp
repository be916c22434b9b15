#include "diff/reference_run.h"

#include <algorithm>

namespace assay {

void ReferenceRun::evaluate(int64_t max_memory) {
  if (is_evaluated_) return;
  // A model of its own gives its memory back at the end.
  Options options = model_.options();
  options.max_memory = max_memory;
  Model model = model_.withOptions(options);
  entry_block_ = &model.traverser().linked();
  if (model.status() == GraphStatus::Valid) model.setObserver(this);
  Evaluation result = model.evaluate(inputs_);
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
  return &block != entry_block_ || device_.has(keys_.of({&block, {}}, tensor));
}

void ReferenceRun::observe(const Place& place, TensorId tensor, Tensor& value) {
  for (const Frame& frame : place.frames) longest_loop_ = std::max(longest_loop_, frame.iteration);
  const TensorKey key = keys_.of(place, tensor);
  if (device_.has(key)) distances_[key] = measure(value, device_.load(key));
}

}  // namespace assay
