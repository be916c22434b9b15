// The accuracy rule of the operators whose float results are dot products. Their bounds come from
// running the kernel on the magnitudes of the operands.
#pragma once

#include "ops/accuracy.h"
#include "ops/op_context.h"

namespace assay {

/// Replaces a float operand by its magnitudes, each at least the smallest normal number, since a
/// subnormal may be flushed.
void useMagnitudes(OpContext& context, size_t index);
/// Replaces every element of an operand by the largest in it. Without local_bound,
/// the specification allows methods such as Winograd's, whose errors spread so.
void useLargestMagnitude(OpContext& context, size_t index);

/// Whether the operator's bound is its own result on the operands that useBoundOperands() gives:
/// true of the convolutions, MATMUL and AVG_POOL2D.
bool hasBoundOperands(Op op);
void useBoundOperands(OpContext& context);

/// For sums of `terms` products, and exact for an integer result.
Accuracy dotProductAccuracy(const OpContext& context, int64_t terms, DType accumulator,
                            bool has_bias = false);

}  // namespace assay
