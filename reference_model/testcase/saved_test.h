#pragma once

#include <map>
#include <span>
#include <string>

#include "io/file.h"
#include "runtime/model.h"

namespace assay {

/// The graph, whose variables start from the values that are given for their names.
Graph withVariableValues(Graph graph, const std::map<std::string, Tensor>& values);
/// The model's graph, whose variables start from the values that they have now.
Graph withVariableValues(const Model& model);

/// Writes that graph and the inputs as a test, in place of one that was saved there before.
void saveTest(const Path& folder, const Model& model, std::span<const Tensor> inputs);

}  // namespace assay
