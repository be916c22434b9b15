#include "diff/diff.h"

#include <algorithm>

#include "core/float_environment.h"
#include "diff/walker.h"
#include "graph/elided.h"

namespace assay {
namespace {

/// Whether some checks of the graph concern more than one node, so that only the model makes them.
bool needsWholeEvaluation(const SubgraphTraverser& model) {
  return model.allTraversers().size() > 1 ||
         std::ranges::any_of(model.block().tensors, &TensorDecl::is_variable) ||
         std::ranges::any_of(model.facts(), &NodeFacts::is_unresolved);
}

}  // namespace

DiffResult diffRun(Model& model, std::span<const Tensor> inputs, const DeviceRun& run,
                   const DiffOptions& options) {
  // Bounds and causes are computed outside the model, which sets this for its own work.
  const DefaultFloatEnvironment exact;
  if (model.status() == GraphStatus::Valid) requireWeights(model.graph());
  ReferenceRun reference(model, inputs, run);
  const auto try_choices = [&](const TieChoices& choices) {
    DiffOptions silent = options;
    silent.on_origin = {};
    silent.on_progress = {};
    Walker walker(model, run, silent, reference, [&] { return choices; });
    std::vector<TensorFinding> tensors = walker.walk(inputs);
    return DryRun{std::move(tensors), walker.tiesMet()};
  };
  try {
    if (model.status() != GraphStatus::Valid || needsWholeEvaluation(model.traverser())) {
      reference.evaluate(options.model.max_memory);
    }
    Walker walker(model, run, options, reference, [&] { return chooseAtTies(try_choices); });
    return {.tensors = walker.walk(inputs)};
  } catch (const InvalidTest& test) {
    return {test.status, test.diagnostics};
  }
}

}  // namespace assay
