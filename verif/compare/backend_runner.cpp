#include "compare/backend_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "core/elements.h"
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

std::vector<Tolerance> RunnerOptions::limits(const DiffOptions& diff, bool is_isolated) const {
  std::vector<Tolerance> all;
  if (uses_bit_rule) all.push_back({.bits = is_isolated ? BitRule::Isolated : BitRule::InGraph});
  if (threshold) all.push_back({.absolute = *threshold, .covers_integers = true});
  all.insert(all.end(), diff.tolerances.begin(), diff.tolerances.end());
  return all;
}

BackendRunner::BackendRunner(Model& model, std::span<const Tensor> inputs, const Backend& backend,
                             const RunnerOptions& options, const DiffOptions& diff)
    : model_(model),
      inputs_(inputs),
      backend_(backend),
      options_(options),
      diff_(diff),
      extractor_(model) {
  const ModelBackend own(model.options());
  const Backend& reference = options.reference != nullptr ? *options.reference : own;
  TensorValues values = paired(extractor_.block().inputs, inputs);
  const Cut all = extractor_.exposed(extractor_.operators());
  const BackendResult result = runOn(reference, all, values);
  if (result.failure) {
    throw CannotRun(fmt::format("the reference {} cannot run the graph: {}; its stderr is {}",
                                quote(reference.name()), result.failure->message,
                                quote(result.failure->log)));
  }
  values.merge(paired(all.outputs, result.outputs));
  reference_ = std::make_shared<const TensorValues>(std::move(values));
}

BackendResult BackendRunner::runOn(const Backend& backend, const Cut& cut,
                                   const TensorValues& feed) const {
  if (cut.outputs.empty()) return {};
  const CutTest test = extractor_.testOf(cut, feed);
  return runChecked(backend, test.graph, test.inputs);
}

CutRun BackendRunner::runCut(const Cut& cut,
                             const std::shared_ptr<const TensorValues>& feed) const {
  BackendResult result = runOn(backend_, cut, *feed);
  CutRun cut_run{cut, feed, paired(cut.outputs, result.outputs), std::move(result.failure)};
  // A graph may list one tensor as several outputs, of which only the first is judged.
  for (size_t k = 0; k < result.outputs.size() && !cut_run.failure; ++k) {
    if (identical(cut_run.results.at(cut.outputs[k]), result.outputs[k])) continue;
    cut_run.failure = {BackendFailure::Kind::BadOutput,
                       "the backend gives two values for the output " +
                           quote(extractor_.block().tensor(cut.outputs[k]).name)};
    cut_run.results.clear();
  }
  // Most results are right, and then need no memory of their own.
  for (auto& [id, value] : cut_run.results) {
    if (agreesWith({{id, value}}, *reference_)) value = reference_->at(id);
  }
  addExpected(cut_run);
  return cut_run;
}

void BackendRunner::addExpected(CutRun& cut_run) const {
  if (options_.reference == nullptr) return;
  if (cut_run.feed == reference_ && agreesWith(cut_run.results, *reference_)) {
    cut_run.expected = cut_run.results;
    return;
  }
  TensorValues operands = cut_run.cut.is_isolated ? TensorValues() : cut_run.results;
  operands.insert(cut_run.feed->begin(), cut_run.feed->end());
  Cut spans = cut_run.cut;
  spans.is_isolated = true;
  // The reference may refuse the backend's values. Our model then says what they allow.
  cut_run.expected = paired(spans.outputs, runOn(*options_.reference, spans, operands).outputs);
}

std::vector<CutRun> BackendRunner::run(std::span<const Cut> cuts,
                                       const std::shared_ptr<const TensorValues>& feed,
                                       OnFailure on_failure) {
  std::vector<CutRun> cut_runs(cuts.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t k = next++; k < cuts.size(); k = next++) {
      cut_runs[k] = runCut(cuts[k], feed ? feed : reference_);
      if (cut_runs[k].failure && on_failure == OnFailure::Stop) next = cuts.size();
    }
  };
  std::vector<std::future<void>> others;
  for (int job = 1; job < options_.jobs && job < std::ssize(cuts); ++job)
    others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
  runs_ +=
      std::ranges::count_if(cut_runs, [](const CutRun& each) { return !each.cut.outputs.empty(); });
  return cut_runs;
}

CutRun BackendRunner::join(Cut cut, std::span<const CutRun> parts) const {
  CutRun joined{std::move(cut), parts.empty() ? reference_ : parts.front().feed};
  for (const CutRun& part : parts) joined.results.insert(part.results.begin(), part.results.end());
  std::erase_if(joined.cut.outputs, [&](TensorId id) { return !joined.results.contains(id); });
  addExpected(joined);
  return joined;
}

DiffOptions BackendRunner::optionsFor(const CutRun& cut_run) const {
  DiffOptions options = diff_;
  options.tolerances = options_.limits(diff_, cut_run.cut.is_isolated);
  return options;
}

std::vector<TensorId> BackendRunner::originsOf(const CutRun& cut_run) {
  // With errata, the reference's own values may be wrong for this device.
  const bool is_reference = cut_run.feed == reference_ && agreesWith(cut_run.results, *reference_);
  if (is_reference && !diff_.known_faults) return {};
  const LinkedBlock& block = extractor_.block();
  std::vector<TensorId> found;
  const DiffResult result =
      diffRun(model_, inputs_, CutRunView(block, cut_run), optionsFor(cut_run));
  for (const TensorFinding& tensor : result.tensors) {
    if (tensor.state == TensorState::Origin) found.push_back(block.find(tensor.name));
  }
  return found;
}

std::vector<TensorFinding> BackendRunner::judge(const CutRun& cut_run,
                                                const std::set<TensorId>& blamed,
                                                std::function<void(const Origin&)> on_origin) {
  const CutRunView view(extractor_.block(), cut_run);
  DiffOptions options = optionsFor(cut_run);
  options.may_blame = [&](const TensorKey& key) { return blamed.contains(CutRunView::idOf(key)); };
  options.on_origin = std::move(on_origin);
  return diffRun(model_, inputs_, view, options).tensors;
}

}  // namespace assay
