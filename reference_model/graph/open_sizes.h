// The specification has no size of -1, but MLIR does, and so do the files that its converters write
// for dynamic shapes. In RESHAPE it is what the other sizes leave, and in SLICE the rest of an
// axis.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace assay {

/// Which of the node's operands may hold a -1, if any may.
std::optional<size_t> sizeOperandOf(const Node& node);
bool hasOpenSize(const Tensor& sizes);

/// The sizes with each -1 resolved, for a node with those operands. `start` is SLICE's, or null.
/// Nothing if they cannot be resolved, which the operator's checks then report.
std::optional<Shape> resolveOpenSizes(const Node& node, const Shape& input, const Tensor& sizes,
                                      const Tensor* start);

}  // namespace assay
