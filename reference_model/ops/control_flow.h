#pragma once

#include <array>

#include "graph/linked_block.h"
#include "ops/op_check.h"

namespace assay {

inline bool isControlFlow(Op op) { return op == Op::CondIf || op == Op::WhileLoop; }

/// Checks a COND_IF or WHILE_LOOP that passed its own checks against its two blocks, which must
/// be soundly linked. `depth` is the number of such operators that can be open around it.
void checkCalledBlocks(OpCheck& check, const std::array<const LinkedBlock*, 2>& blocks,
                       int64_t depth);

/// What the operator's blocks are called in messages and dumps: "then" and "else", or "cond" and
/// "body".
std::string_view roleOfBlock(Op op, size_t index);

}  // namespace assay
