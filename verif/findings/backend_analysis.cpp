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

TestDescriptor descriptorOf(const CompareRequest& request) {
  const bool is_bare = request.graph != nullptr || locateGraph(request.test) == request.test;
  return is_bare ? bareDescriptor(request.test) : locateTest(request.test);
}

class BackendAnalysis {
 public:
  BackendAnalysis(const CompareRequest& request, const Backend& backend)
      : request_(request),
        backend_(backend),
        descriptor_(descriptorOf(request)),
        graph_(withFinalReads(graphFor(request, descriptor_))),
        model_(graph_, request.model),
        options_(optionsFor(request, descriptor_)),
        analysis_(model_, options_),
        bench_options_(request.bench),
        summary_{backend.name(), std::string(nameOf(request.mode))} {
    bench_options_.diff = options_.diff;
    options_.diff.on_progress = {};
  }

  Findings run() {
    const GraphStatus status =
        withFileName(descriptor_.graphPath(), [&] { return model_.validateGraph(); });
    if (status == GraphStatus::Valid) {
      compareAllInputs();
    } else {
      analysis_.add(inputsOfInvalidGraph(), NoRun(), {});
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
      addContext(faults_.at(findings.tensors[origin.tensor].key), model_.linked(), origin);
    }
    if (!graph_.version_note.empty())
      findings.advice.push_back("Note: " + graph_.version_note + ".");
    findings.advice.insert(findings.advice.end(), advice_.begin(), advice_.end());
    return findings;
  }

 private:
  bool hasOwnInputs() const { return request_.inputs || !descriptor_.source.empty(); }

  /// Such a graph gets its verdict even if its inputs cannot be read.
  std::vector<Tensor> inputsOfInvalidGraph() const {
    try {
      return inputsFor(request_, descriptor_, graph_);
    } catch (const CannotRun&) {
      return std::vector<Tensor>(model_.block().inputs.size());
    }
  }

  /// A backend finds a variable's first value in the graph, so that is where a file's value goes.
  void startVariablesFromFiles() {
    loadVariables(descriptor_, model_.variables(), request_.model.mode);
    for (Block& block : graph_.blocks) {
      for (TensorDecl& tensor : block.tensors) {
        const Variable* variable = model_.variables().find(variableNameOf(tensor));
        if (tensor.is_variable && variable != nullptr) tensor.value = variable->value;
      }
    }
  }

  void compareAllInputs() {
    if (request_.variables_from_files) startVariablesFromFiles();
    if (model_.block().outputs.empty()) refuseFile(request_.test, "the graph has no output");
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
    RandomInputs inputs{inputsFor(request_, descriptor_, graph_)};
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
      const std::string key = names_.pathOf({&model_.linked(), {}}, fault->tensor);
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
    analysis_.addPart(inputs, ObservedRun(model_.linked(), observation));
  }

  void addFailures() {
    const Cutter cutter(graph_, model_);
    for (const auto& [key, fault] : faults_) {
      const Observation& shown = *fault.observation;
      if (!shown.failure) continue;
      analysis_.addFailure(key, fault.tensor, describeFailure(*shown.failure),
                           cutter.testOf(shown.cut, *shown.feed));
    }
  }

  const CompareRequest& request_;
  const Backend& backend_;
  TestDescriptor descriptor_;
  Graph graph_;
  SubgraphTraverser model_;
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
