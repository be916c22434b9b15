// Model, with the types that its installed header only names.
#pragma once

#include <optional>

#include "runtime/dynamic_shapes.h"
#include "runtime/subgraph_traverser.h"
#include "runtime/variable_store.h"
#include "tosa_assay/model.h"

namespace assay {

struct Evaluation : RunResult {
  /// As the evaluation left them.
  VariableStore::State variables;
  /// What ended the evaluation early, after a check had failed. The verdict stands.
  std::optional<CannotRun> error;
};

/// Evaluates the graph, and gives every tensor of its entry block by id. One that got no value is
/// empty. The model's observer is removed.
Evaluation recordTensors(Model& model, std::span<const Tensor> inputs, std::vector<Tensor>& values);

}  // namespace assay
