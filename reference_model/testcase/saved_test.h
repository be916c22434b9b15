#pragma once

#include <span>

#include "io/file.h"
#include "runtime/model.h"

namespace assay {

/// The model's graph, whose variables start from the values that they have now.
Graph withVariableValues(const Model& model);

/// Writes that graph and the inputs as a test, in place of one that was saved there before.
void saveTest(const Path& folder, const Model& model, std::span<const Tensor> inputs);

}  // namespace assay
