// Elementwise operators as instructions of a Program.
#pragma once

#include "fast/node_view.h"
#include "fast/program_builder.h"

namespace assay::fast {

/// How many of the node's first operands a program reads element by element, or 0 if programs
/// cannot compute the node. The other operands are constants.
size_t elementwiseOperands(const NodeView& node);

/// Appends the instructions of such a node.
Value lowerElementwise(ProgramBuilder& builder, const NodeView& node,
                       std::span<const Value> operands);

/// The same for RESCALE.
bool canLowerRescale(const NodeView& node);
Value lowerRescale(ProgramBuilder& builder, const NodeView& node, Value input);

/// The low bits of integers, read as a two's complement number of that type.
Value wrapTo(ProgramBuilder& builder, DType type, const Value& value);

}  // namespace assay::fast
