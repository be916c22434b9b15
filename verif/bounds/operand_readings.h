// The ways in which a device may read an operator's operands.
#pragma once

#include <span>
#include <vector>

#include "bounds/node_intervals.h"

namespace assay {

/// One envelope for each operand, without parts. It reaches infinity where the operand may
/// overflow, and has a harmless point in place of each unconstrained element.
using OperandReading = std::vector<Envelope>;

/// The readings whose results together are all the legal ones. A subnormal is kept in one and
/// flushed in another, and in 1.1 a comparison heeds the sign of a zero in one and not in another.
/// If the operands are single values, the first reading is the model's.
std::vector<OperandReading> readingsOf(const NodeIntervals& work,
                                       std::span<const Envelope> operands);

/// Whether a float tensor has an element that a device may flush to zero.
bool hasSubnormal(const Tensor& tensor);

}  // namespace assay
