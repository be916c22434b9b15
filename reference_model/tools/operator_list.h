// What `tosa_assay inspect --list` prints.
#pragma once

#include <string>

#include "graph/graph.h"

namespace assay {

/// A line for each node: its number as diagnostics give it, operator, results, operands, attributes
/// and location. Only a constant of a few elements, such as a shape, shows its values.
std::string formatOperatorList(const Graph& graph);

}  // namespace assay
