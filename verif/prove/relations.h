// What the structure of a block says about two tensors, where their ranges alone do not.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "prove/block_ranges.h"

namespace assay {

struct Difference {
  /// Of one tensor less another, element by element, wherever neither is NaN.
  Range range;
  /// An axis along which every row has a place where the two are equal.
  std::optional<int> equal_along;
};

/// Knows a tensor against itself, against its maximum or minimum, and against itself rounded down
/// to a multiple.
std::optional<Difference> differenceOf(const BlockRanges& ranges, TensorId a, TensorId b);

/// The ranges of some tensors, given in `values`, on the condition that a Bool of one element has
/// that value. Nothing if it cannot have it.
std::optional<std::vector<SharedRanges>> assuming(const BlockRanges& ranges, TensorId condition,
                                                  bool is_true, std::span<const TensorId> tensors,
                                                  std::vector<SharedRanges> values);

}  // namespace assay
