// Elementwise operators as instructions of an Epilogue.
#pragma once

#include "fast/epilogue_builder.h"
#include "fast/node_view.h"

namespace assay::fast {

/// How many of the node's first operands an epilogue reads element by element, or 0 if epilogues
/// cannot compute the node. The other operands are constants.
size_t elementwiseOperands(const NodeView& node);

/// Appends the instructions of such a node.
Value lowerElementwise(EpilogueBuilder& builder, const NodeView& node,
                       std::span<const Value> operands);

/// The same for RESCALE.
bool canLowerRescale(const NodeView& node);
Value lowerRescale(EpilogueBuilder& builder, const NodeView& node, Value input);

/// The low bits of integers, read as a two's complement number of that type.
Value wrapTo(EpilogueBuilder& builder, DType type, const Value& value);

}  // namespace assay::fast
