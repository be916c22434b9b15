#include "findings/backend_analysis.h"

#include <algorithm>
#include <set>

#include "compare/graph_search.h"
#include "findings/fault_details.h"

namespace assay {
namespace {

/// Adds the origins of a run among the `blamed`, and what the run leaves undecidable there.
void addFaultsOfRun(CutRun cut_run, const std::set<TensorId>& blamed, BackendRunner& runner,
                    Comparison& comparison) {
  const auto shown = std::make_shared<const CutRun>(std::move(cut_run));
  for (TensorFinding& tensor : runner.judge(*shown, blamed)) {
    const TensorId id = CutRunView::idOf(tensor.key);
    if (!blamed.contains(id) || tensor.hasPassed()) continue;
    const auto kept = std::ranges::find(comparison.tensors, tensor.key, &TensorFinding::key);
    if (kept == comparison.tensors.end() || tensor.state == TensorState::Unobserved) continue;
    if (tensor.state == TensorState::Origin)
      comparison.faults.push_back({id, BackendFault::Scope::Graph, shown});
    if (kept->state == TensorState::Origin) continue;
    tensor.inputs = kept->inputs;
    *kept = std::move(tensor);
  }
}

/// The search keeps one fault for each tensor, and cuts its operator out of the graph. A waiver of
/// that fault would so also cover all that goes wrong with the operator in its place. This adds
/// what the whole graph shows, first with the faulty tensors as further outputs and then untouched.
void addFaultsOfWholeGraph(Comparison& comparison, BackendRunner& runner) {
  const SubgraphExtractor& extractor = runner.extractor();
  const Cut untouched = extractor.hidden(extractor.operators());
  const std::set<TensorId> outputs(untouched.outputs.begin(), untouched.outputs.end());
  const std::vector<TensorId> results = extractor.resultsOf(extractor.operators());
  Cut with_faulty = untouched;
  std::set<BackendFailure::Kind> known_failures;
  for (const BackendFault& fault : comparison.faults) {
    if (fault.cut_run->failure) known_failures.insert(fault.cut_run->failure->kind);
    if (!outputs.contains(fault.tensor) && std::ranges::count(results, fault.tensor) > 0)
      with_faulty.outputs.push_back(fault.tensor);
  }
  const auto has_failed = [&](const CutRun& cut_run) {
    if (cut_run.failure && !known_failures.contains(cut_run.failure->kind))
      comparison.faults.push_back(traceFailure(runner, cut_run));
    return cut_run.failure.has_value();
  };

  const CutRun exposed = runner.run(extractor.exposed(extractor.operators()));
  if (has_failed(exposed)) return;
  std::set<TensorId> faulty;
  for (const BackendFault& fault : comparison.faults) faulty.insert(fault.tensor);
  addFaultsOfRun(exposed, faulty, runner, comparison);

  const CutRun shown = runner.run(with_faulty);
  if (has_failed(shown)) return;
  if (!agreesWith(shown.results, exposed.results)) {
    addFaultsOfRun(shown, {with_faulty.outputs.begin(), with_faulty.outputs.end()}, runner,
                   comparison);
  }
  if (with_faulty == untouched) return;

  // The outputs must be right either by themselves, or given the faulty tensors.
  const CutRun whole = runner.run(untouched);
  if (has_failed(whole) || agreesWith(whole.results, shown.results)) return;
  const bool has_origin = !runner.originsOf(whole).empty();
  addFaultsOfRun(has_origin ? runner.join(with_faulty, std::vector{whole, shown}) : whole, outputs,
                 runner, comparison);
}

void addFaults(Comparison& comparison, BackendRunner& runner, Analysis& analysis) {
  const std::vector<BackendFault>& faults = comparison.faults;
  const SubgraphExtractor& extractor = runner.extractor();
  // One run may show many faults, and is judged once for all of them.
  for (auto first = faults.begin(); first != faults.end();) {
    const CutRun& shown = *first->cut_run;
    const auto last = std::find_if(first, faults.end(), [&](const BackendFault& each) {
      return each.cut_run != first->cut_run;
    });
    std::set<TensorId> blamed;
    std::transform(first, last, std::inserter(blamed, blamed.end()),
                   [](const BackendFault& fault) { return fault.tensor; });
    if (shown.failure) {
      const CutTest test = extractor.testOf(shown.cut, *shown.feed);
      OriginFinding failure = describeFailure(*shown.failure);
      addContext(*first, extractor.block(), failure);
      analysis.addFailure(comparison.tensors, first->tensor, std::move(failure), test.graph,
                          test.inputs);
    } else {
      runner.judge(shown, blamed, [&](const Origin& origin) {
        if (OriginFinding* finding = analysis.addOrigin(origin))
          addContext(*first, extractor.block(), *finding);
      });
    }
    first = last;
  }
}

}  // namespace

Findings analyseBackend(const CompareRequest& request, const Backend& backend) {
  ComparedTest test(request);
  std::set<std::string> advice;
  const auto compare_on = [&](std::span<const Tensor> inputs) {
    BackendRunner runner(test.model(), inputs, backend, request.runner, test.diffOptions());
    Comparison comparison = compareBackend(runner, request.mode);
    if (!request.waivers.empty() && !comparison.faults.empty())
      addFaultsOfWholeGraph(comparison, runner);
    addFaults(comparison, runner, test.analysis());
    test.addJudged({.tensors = std::move(comparison.tensors)});
    advice.insert(comparison.advice.begin(), comparison.advice.end());
    return runner.runs();
  };
  Findings findings =
      test.compareAll({backend.name(), std::string(nameOf(request.mode))}, compare_on);
  findings.advice.insert(findings.advice.end(), advice.begin(), advice.end());
  return findings;
}

}  // namespace assay
