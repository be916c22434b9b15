#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "prove/search.h"

namespace assay {

Trials::Trials(Model model, std::vector<InputDomain> domains, uint64_t seed, Listener listener)
    : model_(std::move(model)),
      domains_(std::move(domains)),
      listener_(std::move(listener)),
      first_variables_(model_.variables().state()),
      random_(seed) {}

void Trials::run(const std::vector<Tensor>& inputs) {
  model_.variables().restore(first_variables_);
  earlier_runs_ = 0;
  runAgain(inputs);
}

bool Trials::runAgain(const std::vector<Tensor>& inputs) {
  for (auto& entry : watched_) entry.second = {};
  ++count_;
  // The caller goes on changing its tensors, and a variable or a witness may keep them.
  Witness witness{.earlier_runs = earlier_runs_};
  for (const Tensor& input : inputs) witness.inputs.push_back(input.clone());
  Evaluation evaluation;
  try {
    evaluation = model_.evaluate(witness.inputs);
  } catch (const CannotRun&) {
    // A loop that does not end on this input, say. That is no verdict, and others may still fail.
    return false;
  }

  bool has_changed = false;
  for (const auto& [name, variable] : model_.variables().state()) {
    if (earlier_runs_ > 0 && variable.value) witness.variables[name] = variable.value;
    has_changed = has_changed || !identical(variable.value, evaluation.variables.at(name).value);
  }
  witness.status = evaluation.status;
  witness.is_cut_short = evaluation.error.has_value();
  listener_(witness, evaluation.diagnostics);
  // What follows a failed run shows nothing.
  if (evaluation.status != GraphStatus::Valid) return false;
  model_.variables().restore(evaluation.variables);
  ++earlier_runs_;
  return has_changed;
}

Trials::Key Trials::keyOf(TensorPlace tensor) const {
  return {&graph().allTraversers()[tensor.first]->linked(), tensor.second};
}

void Trials::watch(const std::vector<TensorPlace>& tensors) {
  if (tensors.empty() && watched_.empty()) return;
  watched_.clear();
  for (const TensorPlace& tensor : tensors) watched_[keyOf(tensor)] = {};
  model_.setObserver(tensors.empty() ? nullptr : this);
}

Tensor Trials::valueOf(TensorPlace tensor) const {
  const auto found = watched_.find(keyOf(tensor));
  return found == watched_.end() ? Tensor() : found->second;
}

bool Trials::wants(const LinkedBlock& block, TensorId tensor) const {
  return watched_.contains({&block, tensor});
}

void Trials::observe(const Place& place, TensorId tensor, Tensor& value) {
  watched_.at({place.block, tensor}) = value;
}

int64_t Trials::below(WideInteger limit) {
  return static_cast<int64_t>(random_() % std::clamp<WideInteger>(limit, 1, INT64_MAX));
}

WideInteger Trials::randomPoint(const InputDomain& domain) {
  const Range& range = domain.range;
  const double share = std::ldexp(static_cast<double>(random_() >> 11), -53);
  const bool is_even = below(2) == 0 && std::isfinite(range.magnitude());
  if (!range.is_real) {
    if (is_even) return range.lowest + random_() % (range.highest - range.lowest + 1);
    const WideInteger size = random_() >> (64 - 1 - below(signedBitsFor(range)));
    return below(2) == 0 ? size : -size;
  }
  if (is_even) return ordinalOf(range.low() + share * (range.high() - range.low()));
  // Most often near 1, but anywhere in the exponents of Fp32.
  const int spread = below(2) == 0 ? 8 : 150;
  const double size = std::ldexp(1 + share, static_cast<int>(below(2 * spread)) - spread);
  return ordinalOf(below(2) == 0 ? size : -size);
}

}  // namespace assay
