#include "findings/backend_analysis.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "compare/random_inputs.h"
#include "findings/analysis.h"
#include "findings/fault_details.h"
#include "runtime/variable_store.h"
#include "testcase/test_case.h"
#include "testcase/test_locator.h"
#include "tools/tensor_dump.h"

namespace assay {
namespace {

TestCase testOf(CompareRequest request) {
  if (request.graph == nullptr && locateGraph(request.test) == request.test)
    request.descriptor = bareDescriptor(request.test);
  return testCaseOf(request);
}

/// A backend finds a variable's first value in the graph, so that is where a file's value goes.
Graph withFirstValues(const TestCase& test) {
  Graph graph = test.graph();
  for (Block& block : graph.blocks) {
    for (TensorDecl& tensor : block.tensors) {
      if (!tensor.is_variable || !test.settings().variables_from_files) continue;
      const Variable* variable = test.model().variables().find(variableNameOf(tensor));
      if (variable != nullptr && variable->value) tensor.value = variable->value;
    }
  }
  return graph;
}

class BackendAnalysis {
 public:
  BackendAnalysis(const CompareRequest& request, const Backend& backend)
      : request_(request),
        backend_(backend),
        test_(testOf(request)),
        graph_(withFinalReads(withFirstValues(test_))),
        model_(graph_, request.model),
        options_(optionsFor(request, test_.descriptor())),
        analysis_(model_, options_),
        bench_options_(request.bench),
        summary_{backend.name(), std::string(nameOf(request.mode))} {
    bench_options_.diff = options_.diff;
    options_.diff.on_progress = {};
  }

  Findings run() {
    if (model_.status() == GraphStatus::Valid) {
      compareAllInputs();
    } else {
      analysis_.add(test_.inputs(), NoRun(), {});
    }
    Findings findings = analysis_.finish();
    findings.test = request_.test.native();
    findings.backend = summary_;
    // Each run stood for a dump. Runs of other cuts are no repeats, and nothing is left to dump.
    findings.dumps.clear();
    findings.dump_next.clear();
    for (OriginFinding& origin : findings.origins) {
      origin.dump = 0;
      origin.repeatability = {};
      addContext(faults_.at(findings.tensors[origin.tensor].key), model_.traverser().linked(),
                 origin);
    }
    if (!graph_.version_note.empty())
      findings.advice.push_back("Note: " + graph_.version_note + ".");
    findings.advice.insert(findings.advice.end(), advice_.begin(), advice_.end());
    return findings;
  }

 private:
  bool hasOwnInputs() const { return request_.inputs || !test_.descriptor().source.empty(); }

  void compareAllInputs() {
    if (model_.traverser().block().outputs.empty())
      refuseFile(request_.test, "the graph has no output");
    for (int run = 0; run < request_.runs; ++run) {
      const bool is_random = run > 0 || !hasOwnInputs();
      const RandomInputs inputs = is_random ? drawInputs(model_, request_.seed, run) : ownInputs();
      if (is_random) summary_.seed = request_.seed;
      if (inputs.redraws > 0) {
        advice_.insert(fmt::format(
            "Run {}: draws of inputs that made the graph UNPREDICTABLE and were set aside: {}.",
            run + 1, inputs.redraws + (inputs.is_valid ? 0 : 1)));
      }
      if (inputs.is_valid) {
        compareOn(inputs.tensors);
      } else if (run == 0) {
        analysis_.add(inputs.tensors, NoRun(), {});
        return;
      }
    }
    addFailures();
  }

  RandomInputs ownInputs() {
    RandomInputs inputs{test_.inputs()};
    inputs.is_valid = isValidOn(model_, inputs.tensors);
    return inputs;
  }

  void compareOn(std::span<const Tensor> inputs) {
    Bench bench(graph_, model_, inputs, backend_, bench_options_);
    // This lists the tensors even if every run fails, and refuses a limit that names none of them.
    add(inputs, {.feed = bench.reference(), .tolerances = bench_options_.diff.tolerances}, {});
    const Comparison comparison = compareBackend(bench, request_.mode);
    summary_.runs += bench.runs();
    advice_.insert(comparison.advice.begin(), comparison.advice.end());

    // An origin takes its details from the first run that may blame it.
    std::set<std::string> all;
    std::set<std::string> of_run;
    for (auto fault = comparison.faults.begin(); fault != comparison.faults.end(); ++fault) {
      const std::string key = names_.pathOf({&model_.traverser().linked(), {}}, fault->tensor);
      faults_.try_emplace(key, *fault);
      if (fault->observation->failure) continue;
      all.insert(key);
      of_run.insert(key);
      const auto next = fault + 1;
      if (next != comparison.faults.end() && next->observation == fault->observation) continue;
      add(inputs, *fault->observation, std::exchange(of_run, {}));
    }
    for (const Observation& observation : comparison.overview) add(inputs, observation, all);
  }

  void add(std::span<const Tensor> inputs, const Observation& observation,
           std::set<std::string> blamed) {
    options_.diff.tolerances = observation.tolerances;
    options_.diff.may_blame = [keys = std::move(blamed)](const std::string& key) {
      return keys.contains(key);
    };
    analysis_.addPart(inputs, ObservedRun(model_.traverser().linked(), observation));
  }

  void addFailures() {
    const Cutter cutter(graph_, model_.traverser());
    for (const auto& [key, fault] : faults_) {
      const Observation& shown = *fault.observation;
      if (!shown.failure) continue;
      analysis_.addFailure(key, fault.tensor, describeFailure(*shown.failure),
                           cutter.testOf(shown.cut, *shown.feed));
    }
  }

  const CompareRequest& request_;
  const Backend& backend_;
  TestCase test_;
  Graph graph_;
  Model model_;
  AnalysisOptions options_;
  Analysis analysis_;
  BenchOptions bench_options_;
  BackendFinding summary_;
  DumpNames names_;
  /// The first at each tensor, by its key.
  std::map<std::string, BackendFault> faults_;
  std::set<std::string> advice_;
};

}  // namespace

Findings analyseBackend(const CompareRequest& request, const Backend& backend) {
  return BackendAnalysis(request, backend).run();
}

}  // namespace assay
