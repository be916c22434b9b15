// The ranges of a block's tensors during one pass through it.
#pragma once

#include <memory>
#include <vector>

#include "graph/linked_block.h"
#include "ops/range_tensor.h"

namespace assay {

using SharedRanges = std::shared_ptr<const RangeTensor>;

inline SharedRanges share(RangeTensor tensor) {
  return std::make_shared<const RangeTensor>(std::move(tensor));
}

struct BlockRanges {
  const LinkedBlock& block;
  /// By tensor. Null for a variable, and for what has not been computed.
  std::vector<SharedRanges> tensors;
  /// By node: all its REQUIREs hold, and every device gives the same integers.
  std::vector<bool> is_exact;
};

}  // namespace assay
