// The values that a loop carries, or that variables keep from run to run, and their fixed point.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "prove/block_ranges.h"

namespace assay {

struct VariableRanges {
  /// Null if nothing can have been written yet.
  SharedRanges value;
  bool may_be_unwritten;
};
using VariablesRanges = std::map<std::string, VariableRanges>;

/// Its tensors have cells, and no relations: those would not be compared between iterations.
struct LoopState {
  std::vector<SharedRanges> carried;
  VariablesRanges variables;
};

/// The tensor in the form that a LoopState has.
SharedRanges withoutRelations(const SharedRanges& tensor, int64_t max_cells);

LoopState join(const LoopState& a, const LoopState& b, int64_t max_cells);
bool contains(const LoopState& outer, const LoopState& inner);

/// The state after one more iteration, or nothing if there can be none.
using LoopStep = std::function<std::optional<LoopState>(const LoopState&)>;

/// A state that holds `initial` and all that any number of steps make of it. Ranges grow step by
/// step while `has_time` says so, and are then widened; `has_widened` is set if they were.
LoopState invariantOf(const LoopState& initial, const LoopStep& step, int64_t max_cells,
                      const std::function<bool()>& has_time, bool& has_widened);

}  // namespace assay
