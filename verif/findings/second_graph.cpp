#include "findings/second_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "compare/input_shrinking.h"
#include "compare/tensor_pairing.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "graph/origin.h"
#include "runtime/graph_loader.h"
#include "testcase/mlir_program.h"
#include "testcase/saved_test.h"
#include "testcase/test_locator.h"

namespace assay {
namespace {

constexpr int kMaxShrinkTrials = 200;
/// To judge floats takes many evaluations of the graph, so they get fewer trials.
constexpr int kMaxShrinkTrialsOfFloats = 48;
/// Variables often start at 0, which hides what a graph does with them until a later step.
constexpr int kStepsWithVariables = 3;

std::string typeOf(const TensorDecl& tensor) {
  return fmt::format("{} {}", nameOf(tensor.type), formatDeclaredShape(tensor));
}

bool canStandFor(const TensorDecl& second, const TensorDecl& first) {
  return second.type == first.type && (fitsDeclaration(originalShape(first), second) ||
                                       originalShape(second) == originalShape(first));
}

bool hasOrigin(const DiffResult& result) {
  return std::ranges::count(result.tensors, TensorState::Origin, &TensorFinding::state) > 0;
}

/// The second graph in the shapes of the first's inputs, with its final reads.
Graph fitSecondGraph(Graph graph, const Path& path, const Model& first, bool takes_variables) {
  if (graph.blocks.empty() || first.status() != GraphStatus::Valid) return graph;
  const LinkedBlock& own = first.traverser().linked();
  const Block& block = graph.blocks.front();
  if (block.inputs.size() != own.inputs.size()) {
    refuseFile(path, fmt::format("its inputs are {}, which cannot be paired with {}",
                                 quoteList(block.inputs), quoteList(own.block->inputs)));
  }
  InputShapes shapes;
  for (size_t k = 0; k < own.inputs.size(); ++k) {
    const TensorDecl& due = own.tensor(own.inputs[k]);
    const auto input = std::ranges::find(block.tensors, block.inputs[k], &TensorDecl::name);
    if (input != block.tensors.end() && !canStandFor(*input, due)) {
      refuseFile(path,
                 fmt::format("its input {} is {}, but {} in the same position is {}",
                             quote(input->name), typeOf(*input), quote(due.name), typeOf(due)));
    }
    shapes.emplace_back(originalShape(due));
  }
  if (hasDynamicShapes(graph)) graph = resolveShapes(graph, shapes);

  for (Block& each : graph.blocks) {
    for (TensorDecl& tensor : each.tensors) {
      const Variable* variable = first.variables().find(variableNameOf(tensor));
      if (!takes_variables || !tensor.is_variable) continue;
      if (variable == nullptr || !canStandFor(tensor, *variable->declared))
        refuseFile(path, "the files give no first value for its variable " + quote(tensor.name));
      tensor.value = variable->value;
    }
  }
  return withFinalReads(std::move(graph));
}

/// The second graph's run on one set of inputs.
struct SecondResult {
  SecondRun run;
  /// Set if it gave no results that can be judged.
  std::optional<OriginFinding> failure;
  /// The first node that failed a check, or kNone.
  NodeId failed_node = kNone;
  /// As the run left them.
  VariableStore::State variables;
};

class SecondGraph {
 public:
  SecondGraph(const CompareRequest& request, const Path& path, const Graph* graph)
      : test_(request),
        second_(
            fitSecondGraph(graph != nullptr ? *graph : readGraph(locateGraph(path), request.model),
                           path, test_.model(), request.variables_from_files),
            request.model),
        options_(test_.diffOptions()) {
    options_.tolerances = request.runner.limits(options_, false);
    if (test_.model().status() == GraphStatus::Valid && second_.status() == GraphStatus::Valid)
      pairResults();
  }

  Findings compare(const Path& path) {
    return test_.compareAll(
        {path.native(), "second-graph"},
        [&](std::span<const Tensor> inputs) { return compareSteps(inputs); },
        second_.status() == GraphStatus::Valid ? thresholdsOf(second_.graph())
                                               : std::set<double>());
  }

 private:
  const LinkedBlock& first() { return test_.model().traverser().linked(); }
  const LinkedBlock& second() const { return second_.traverser().linked(); }

  void pairOutputs(TensorId own, TensorId other) {
    const TensorDecl& due = first().tensor(own);
    const TensorDecl& given = second().tensor(other);
    if (!canStandFor(given, due)) {
      misfit_ = fmt::format("the second graph gives {} as {}, not as {}", quote(due.name),
                            typeOf(given), typeOf(due));
    }
    if (!outputs_.emplace(own, other).second) repeated_outputs_.emplace_back(own, other);
  }

  /// Outputs are paired by position, and variables by name or else by position.
  void pairResults() {
    if (first().outputs.size() != second().outputs.size()) {
      misfit_ = fmt::format("the second graph has the outputs {} in place of {}",
                            quoteList(second().block->outputs), quoteList(first().block->outputs));
      return;
    }
    for (size_t k = 0; k < first().outputs.size(); ++k)
      pairOutputs(first().outputs[k], second().outputs[k]);

    const std::map<std::string, TensorId> own = finalReadsOf(first());
    const std::map<std::string, TensorId> others = finalReadsOf(second());
    const auto left_over = [](const auto& reads, const auto& named) {
      std::set<TensorId> ids;
      for (const auto& [name, id] : reads) {
        if (!named.contains(name)) ids.insert(id);
      }
      return ids;
    };
    for (const auto& [name, id] : own) {
      if (others.contains(name)) pairOutputs(id, others.at(name));
    }
    unpaired_variables_ = left_over(own, others);
    const std::set<TensorId> renamed = left_over(others, own);
    if (renamed.size() != unpaired_variables_.size()) return;
    for (auto other = renamed.begin(); const TensorId id : std::exchange(unpaired_variables_, {}))
      pairOutputs(id, *other++);
  }

  SecondResult runSecond(std::span<const Tensor> inputs) {
    SecondResult outcome{{&second()}};
    std::vector<Tensor> own_inputs(inputs.begin(), inputs.end());
    for (size_t k = 0; k < inputs.size() && second_.status() == GraphStatus::Valid; ++k)
      own_inputs[k] = inputs[k].reshaped(second().tensor(second().inputs[k]).shape);
    RunResult result{second_.status(), second_.staticDiagnostics()};
    if (result.status == GraphStatus::Valid) {
      Evaluation evaluation = recordTensors(second_, own_inputs, outcome.run.values);
      outcome.variables = std::move(evaluation.variables);
      result = {evaluation.status, std::move(evaluation.diagnostics)};
    }

    if (result.status != GraphStatus::Valid) {
      const std::string status(nameOf(result.status));
      outcome.failure = {.cause = {"second-graph-" + toLower(status),
                                   "the second graph is " + status + " where the first is VALID"},
                         .backend_stderr = describe(result.diagnostics)};
      std::istringstream lines(describe({result.diagnostics.front()}));
      for (std::string line; std::getline(lines, line);)
        outcome.failure->observations.push_back(line);
      if (const Diagnostic& failed = result.diagnostics.front();
          second_.status() == GraphStatus::Valid && !failed.outputs.empty() &&
          failed.block == second().block->name && second().find(failed.outputs[0]) != kNone)
        outcome.failed_node = second().tensors[second().find(failed.outputs[0])].producer;
      return outcome;
    }
    std::string misfit = misfit_;
    for (const auto& [own, other] : repeated_outputs_) {
      if (identical(outcome.run.values[other], outcome.run.values[outputs_.at(own)])) continue;
      misfit = "the second graph gives two values for " + quote(first().tensor(own).name);
    }
    if (!misfit.empty())
      outcome.failure = {.cause = {"second-graph-outputs", misfit}, .backend_stderr = ""};
    return outcome;
  }

  /// Judges the counterparts as a device's dump of those tensors.
  DiffResult judge(std::span<const Tensor> inputs, const SecondRun& run, const TensorPairs& pairs,
                   std::function<void(const Origin&)> on_origin = {}) {
    CutRun whole{.cut = {first().order}};
    for (const auto& [own, other] : pairs)
      whole.results[own] = run.values[other].reshaped(first().tensor(own).shape);
    DiffOptions options = options_;
    options.on_origin = std::move(on_origin);
    return diffRun(test_.model(), inputs, CutRunView(first(), whole), options);
  }

  /// Returns the number of steps. The variables get their first values back afterwards.
  int compareSteps(std::span<const Tensor> inputs) {
    const VariableStore::State own = test_.model().variables().state();
    const VariableStore::State others = second_.variables().state();
    const int last = own.empty() && others.empty() ? 1 : kStepsWithVariables;
    int step = 1;
    for (;; ++step) {
      SecondResult outcome = runSecond(inputs);
      if (!compareOn(inputs, outcome, step) || step == last || !advance(inputs, outcome)) break;
    }
    test_.model().variables().restore(own);
    second_.variables().restore(others);
    return step;
  }

  /// Moves both graphs' variables on by a step, and returns whether the first graph is VALID for
  /// the next. It goes on from the second's values, so that legal errors do not add up.
  bool advance(std::span<const Tensor> inputs, const SecondResult& outcome) try {
    VariableStore::State own = test_.model().evaluate(inputs).variables;
    for (const auto& [name, id] : finalReadsOf(first())) {
      if (const auto pair = outputs_.find(id); pair != outputs_.end())
        own.at(name).value = outcome.run.values[pair->second].reshaped(first().tensor(id).shape);
    }
    test_.model().variables().restore(own);
    second_.variables().restore(outcome.variables);
    return test_.model().evaluate(inputs).status == GraphStatus::Valid;
  } catch (const CannotRun&) {
    // A loop may run past its limit in a step that the user did not ask for.
    return false;
  }

  /// The first graph as it was given, with the variables of the present step.
  Graph firstGraph() {
    const Model model = test_.original().withOptions(test_.original().options());
    model.variables().restore(test_.model().variables().state());
    return withVariableValues(model);
  }

  /// Returns whether no origin was found.
  bool compareOn(std::span<const Tensor> inputs, SecondResult& outcome, int step) {
    OriginFinding* first_origin = nullptr;
    const DiffResult result = outcome.failure ? addFailure(inputs, outcome, first_origin)
                                              : addOrigins(inputs, outcome.run, first_origin);
    test_.addJudged(result);
    if (first_origin != nullptr && step > 1) {
      first_origin->observations.push_back(fmt::format(
          "in step {} on the same inputs, with the variables kept from step to step", step));
    }
    if (first_origin != nullptr && second_.status() == GraphStatus::Valid && misfit_.empty())
      addShrunkInputs(inputs, *first_origin);
    return !hasOrigin(result);
  }

  /// The outputs decide, as the graphs are free to differ in all else. The other tensors are paired
  /// only to find the place, or to shorten a span that is too long to judge.
  DiffResult addOrigins(std::span<const Tensor> inputs, const SecondRun& run,
                        OriginFinding*& first_origin) {
    TensorPairs pairs = outputs_;
    const auto add = [&](const Origin& origin) {
      OriginFinding* finding = test_.analysis().addOrigin(origin);
      if (finding == nullptr) return;
      const TensorId other = pairs.at(origin.span.result());
      const NodeId producer = second().tensors[other].producer;
      finding->observations.insert(
          finding->observations.begin(),
          fmt::format("in the second graph it is {}{}", quote(second().tensor(other).name),
                      producer == kNone ? ""
                                        : fmt::format(", from node {} ({})", producer,
                                                      nameOf(second().node(producer).op))));
      if (first_origin == nullptr) first_origin = finding;
    };
    DiffResult result = judge(inputs, run, pairs);
    const auto is_open = [](const TensorFinding& tensor) {
      return tensor.coverage > 0 && !tensor.hasPassed();
    };
    if (std::ranges::any_of(result.tensors, is_open)) {
      const bool has_wrong_output = hasOrigin(result);
      pairs = pairTensors(test_.model(), inputs, run, outputs_);
      result = judge(inputs, run, pairs, add);
      if (has_wrong_output && !hasOrigin(result))
        result = judge(inputs, run, pairs = outputs_, add);
    }
    for (TensorFinding& tensor : result.tensors) {
      if (!unpaired_variables_.contains(first().find(tensor.name))) continue;
      tensor.state = TensorState::Undecidable;
      tensor.note = "the second graph has no such variable";
    }
    return result;
  }

  /// The failure is laid at the result that follows the last one that both graphs had before it.
  DiffResult addFailure(std::span<const Tensor> inputs, SecondResult& outcome,
                        OriginFinding*& first_origin) {
    TensorId place = first().outputs.front();
    TensorPairs pairs;
    if (outcome.failed_node != kNone) {
      for (auto node = std::ranges::find(second().order, outcome.failed_node);
           node != second().order.end(); ++node) {
        for (const TensorId result : second().nodes[*node].outputs) outcome.run.values[result] = {};
      }
      pairs = pairTensors(test_.model(), inputs, outcome.run, {});
      const SubgraphExtractor extractor(test_.model());
      const std::vector<TensorId> results = extractor.resultsOf(extractor.operators());
      const auto last = std::find_if(results.rbegin(), results.rend(),
                                     [&](TensorId id) { return pairs.contains(id); });
      if (last != results.rbegin()) place = *last.base();
      pairs.erase(place);
    }
    DiffResult result = judge(inputs, outcome.run, pairs);
    first_origin =
        test_.analysis().addFailure(result.tensors, place, *outcome.failure, firstGraph(), inputs);
    return result;
  }

  void addShrunkInputs(std::span<const Tensor> inputs, OriginFinding& origin) {
    const bool is_failure = origin.backend_stderr.has_value();
    const auto shows_fault = [&](std::span<const Tensor> tried) {
      if (test_.model().evaluate(tried).status != GraphStatus::Valid) return false;
      const SecondResult outcome = runSecond(tried);
      if (is_failure || outcome.failure) return is_failure && outcome.failure;
      return hasOrigin(judge(tried, outcome.run, outputs_));
    };
    const bool has_floats = std::ranges::any_of(first().block->tensors, isFloat, &TensorDecl::type);
    const std::vector<Tensor> shrunk =
        shrinkInputs({inputs.begin(), inputs.end()}, shows_fault,
                     has_floats && !is_failure ? kMaxShrinkTrialsOfFloats : kMaxShrinkTrials);
    for (size_t k = 0; k < shrunk.size(); ++k) {
      origin.observations.push_back(fmt::format(
          "shrunk input {}: {}", quote(first().block->inputs[k]), describeShrunk(shrunk[k])));
    }
    if (origin.reproducer.empty()) return;
    const Path folder = Path(origin.reproducer) / "shrunk";
    const Graph graph = firstGraph();
    addTestCase(test_.analysis().reproducerFiles(), folder, graph, shrunk);
    addMlirProgram(test_.analysis().reproducerFiles(), folder, graph, shrunk);
  }

  ComparedTest test_;
  Model second_;
  DiffOptions options_;
  /// These include the final reads of variables.
  TensorPairs outputs_;
  /// For a tensor that the first graph gives out more than once, its further counterparts.
  std::vector<std::pair<TensorId, TensorId>> repeated_outputs_;
  std::set<TensorId> unpaired_variables_;
  /// Why the outputs cannot be paired; empty if they can.
  std::string misfit_;
};

}  // namespace

Findings analyseSecondGraph(const CompareRequest& request, const Path& path, const Graph* graph) {
  return SecondGraph(request, path, graph).compare(path);
}

}  // namespace assay
