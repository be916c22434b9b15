#pragma once

#include <span>

#include "graph/linked_block.h"

namespace assay {

/// Some nodes of a block as an entry block of their own, in which tensors keep their names. The
/// constants that the nodes read come along, and what else they read and do not make becomes an
/// input, in order of first use. `nodes` must be in an order of evaluation.
Block cutSubgraph(const LinkedBlock& block, std::span<const NodeId> nodes,
                  std::span<const TensorId> outputs);

/// A shape cannot be an input of a graph. This gives each such input of the block a CONST_SHAPE,
/// with the value that it takes out of `inputs`.
void makeShapeInputsConstant(Block& block, std::vector<Tensor>& inputs);

}  // namespace assay
