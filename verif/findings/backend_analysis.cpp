#include "findings/backend_analysis.h"

#include <algorithm>
#include <set>

#include "findings/fault_details.h"

namespace assay {
namespace {

void addFaults(Comparison& comparison, BackendRunner& runner, Analysis& analysis) {
  const std::vector<BackendFault>& faults = comparison.faults;
  const SubgraphExtractor& extractor = runner.extractor();
  // One run may show many faults, and is judged once for all of them.
  for (auto first = faults.begin(); first != faults.end();) {
    const CutRun& shown = *first->cut_run;
    const auto last = std::find_if(first, faults.end(), [&](const BackendFault& each) {
      return each.cut_run != first->cut_run;
    });
    const auto add = [&](OriginFinding* origin) {
      if (origin != nullptr) addContext(*first, extractor.block(), *origin);
    };
    std::set<TensorId> blamed;
    std::transform(first, last, std::inserter(blamed, blamed.end()),
                   [](const BackendFault& fault) { return fault.tensor; });
    if (shown.failure) {
      const CutTest test = extractor.testOf(shown.cut, *shown.feed);
      add(analysis.addFailure(comparison.tensors, first->tensor, describeFailure(*shown.failure),
                              test.graph, test.inputs));
    } else {
      runner.judge(shown, blamed, [&](const Origin& origin) { add(analysis.addOrigin(origin)); });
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
    addFaults(comparison, runner, test.analysis());
    test.analysis().addJudged({.tensors = std::move(comparison.tensors)});
    advice.insert(comparison.advice.begin(), comparison.advice.end());
    return runner.runs();
  };
  Findings findings =
      test.compareAll({backend.name(), std::string(nameOf(request.mode))}, compare_on);
  findings.advice.insert(findings.advice.end(), advice.begin(), advice.end());
  return findings;
}

}  // namespace assay
