// MATMUL_T_BLOCK_SCALED and CONV2D_BLOCK_SCALED, which take values and scales as separate operands.
// Each is evaluated as its joined form: MATMUL_T or CONV2D on block-scaled tensors, with the
// attribute block_size, which makes it sum each block on its own.
#pragma once

#include "ops/op_context.h"

namespace assay {

/// It needs the values of the shape operands only.
Node joinedNode(const OpContext& context);
std::vector<Tensor> joinedOperands(Op op, std::span<const Tensor* const> inputs);

}  // namespace assay
