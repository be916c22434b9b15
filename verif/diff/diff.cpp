#include "diff/diff.h"

#include <algorithm>
#include <stdexcept>

#include "diff/walker.h"

namespace assay {
namespace {

/// Whether some checks of the graph concern more than one node, so that only the model makes them.
bool needsWholeEvaluation(const SubgraphTraverser& model) {
  return model.allTraversers().size() > 1 ||
         std::ranges::any_of(model.block().tensors, &TensorDecl::is_variable) ||
         std::ranges::any_of(model.facts(), &NodeFacts::is_unresolved);
}

}  // namespace

DiffResult diffRun(SubgraphTraverser& model, std::span<const Tensor> inputs, const DeviceRun& run,
                   const DiffOptions& options) {
  const bool is_doubtful =
      model.validateGraph() != GraphStatus::Valid || needsWholeEvaluation(model);
  const VariableStore::State variables = model.variables().state();
  const auto is_invalid = [&] {
    const GraphStatus status = model.evaluateAll(inputs);
    model.variables().restore(variables);
    return status != GraphStatus::Valid;
  };
  if (is_doubtful && is_invalid()) return {model.status(), model.diagnostics()};

  try {
    return {.tensors = Walker(model, run, options).walk(inputs, variables)};
  } catch (const ReferenceFailed&) {
    // The model's own evaluation goes on after a failure, and so finds them all.
    if (is_invalid()) return {model.status(), model.diagnostics()};
    throw std::logic_error("a node failed alone, but not in its graph");
  }
}

}  // namespace assay
