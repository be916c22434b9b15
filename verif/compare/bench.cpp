#include "compare/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

TensorValues paired(std::span<const TensorId> ids, std::span<const Tensor> values) {
  TensorValues pairs;
  for (size_t k = 0; k < values.size(); ++k) pairs.emplace(ids[k], values[k]);
  return pairs;
}

}  // namespace

Bench::Bench(const Graph& graph, Model& model, std::span<const Tensor> inputs,
             const Backend& backend, const BenchOptions& options)
    : model_(model),
      inputs_(inputs),
      backend_(backend),
      options_(options),
      cutter_(graph, model.traverser()) {
  const ModelBackend own(options.diff.model);
  const Backend& reference = options.reference != nullptr ? *options.reference : own;
  TensorValues values = paired(cutter_.block().inputs, inputs);
  const Cut all = cutter_.exposed(cutter_.operators());
  const BackendResult result = runOn(reference, all, values);
  if (result.failure) {
    throw CannotRun(fmt::format("the reference {} cannot run the graph: {}; its stderr is {}",
                                quote(reference.name()), result.failure->message,
                                quote(result.failure->log)));
  }
  values.merge(paired(all.outputs, result.outputs));
  reference_ = std::make_shared<const TensorValues>(std::move(values));
}

BackendResult Bench::runOn(const Backend& backend, const Cut& cut, const TensorValues& feed) const {
  if (cut.outputs.empty()) return {};
  const CutTest test = cutter_.testOf(cut, feed);
  return runChecked(backend, test.graph, test.inputs);
}

Observation Bench::observe(const Cut& cut, const std::shared_ptr<const TensorValues>& feed) const {
  BackendResult result = runOn(backend_, cut, *feed);
  Observation observation{cut, feed, paired(cut.outputs, result.outputs),
                          std::move(result.failure)};
  // Most results are right, and then need no memory of their own.
  for (auto& [id, value] : observation.results) {
    if (agreesWith({{id, value}}, *reference_)) value = reference_->at(id);
  }
  complete(observation);
  return observation;
}

void Bench::complete(Observation& observation) const {
  std::vector<Tolerance>& tolerances = observation.tolerances;
  if (options_.uses_bit_rule) {
    tolerances.push_back(
        {.bits = observation.cut.is_isolated ? BitRule::Isolated : BitRule::InGraph});
  }
  if (options_.threshold) {
    tolerances.push_back({.absolute = *options_.threshold, .covers_integers = true});
  }
  std::ranges::copy(options_.diff.tolerances, std::back_inserter(tolerances));

  if (options_.reference == nullptr) return;
  if (observation.feed == reference_ && agreesWith(observation.results, *reference_)) {
    observation.expected = observation.results;
    return;
  }
  TensorValues operands = observation.cut.is_isolated ? TensorValues() : observation.results;
  operands.insert(observation.feed->begin(), observation.feed->end());
  Cut spans = observation.cut;
  spans.is_isolated = true;
  // The reference may refuse the backend's values. Our model then says what they allow.
  observation.expected = paired(spans.outputs, runOn(*options_.reference, spans, operands).outputs);
}

std::vector<Observation> Bench::run(std::span<const Cut> cuts,
                                    const std::shared_ptr<const TensorValues>& feed,
                                    OnFailure on_failure) {
  std::vector<Observation> observations(cuts.size());
  std::atomic<size_t> next = 0;
  std::atomic<int64_t> done = 0;
  const auto work = [&](bool reports_progress) {
    for (size_t k = next++; k < cuts.size(); k = next++) {
      observations[k] = observe(cuts[k], feed ? feed : reference_);
      ++done;
      if (observations[k].failure && on_failure == OnFailure::Stop) next = cuts.size();
      if (reports_progress) options_.diff.on_progress(done, std::ssize(cuts));
    }
  };
  std::vector<std::future<void>> others;
  for (int job = 1; job < options_.jobs && job < std::ssize(cuts); ++job) {
    others.push_back(std::async(std::launch::async, work, false));
  }
  work(static_cast<bool>(options_.diff.on_progress));
  for (std::future<void>& other : others) other.get();
  runs_ += std::ranges::count_if(observations,
                                 [](const Observation& each) { return !each.cut.outputs.empty(); });
  return observations;
}

Observation Bench::join(Cut cut, std::span<const Observation> parts) const {
  Observation joined{std::move(cut), parts.empty() ? reference_ : parts.front().feed};
  for (const Observation& part : parts)
    joined.results.insert(part.results.begin(), part.results.end());
  std::erase_if(joined.cut.outputs, [&](TensorId id) { return !joined.results.contains(id); });
  complete(joined);
  return joined;
}

std::vector<TensorId> Bench::tensorsIn(TensorState state, const Observation& observation) {
  if (observation.feed == reference_ && agreesWith(observation.results, *reference_)) return {};
  const LinkedBlock& block = cutter_.block();
  const DiffResult result =
      diffRun(model_, inputs_, ObservedRun(block, observation),
              {.model = options_.diff.model, .tolerances = observation.tolerances});
  std::vector<TensorId> found;
  for (const TensorFinding& tensor : result.tensors) {
    if (tensor.state == state) found.push_back(block.find(tensor.name));
  }
  return found;
}

}  // namespace assay
