// Conditions of COND_IF and WHILE_LOOP that legal rounding may decide either way.
#pragma once

#include <functional>
#include <vector>

#include "diff/tensor_finding.h"

namespace assay {

/// Which way a walk goes at each near tie that it meets.
struct TieChoices {
  /// True where it goes against the model. Past the end it goes with the model.
  std::vector<bool> flips;
  /// Whether a way that was not tried might fit the dump better.
  bool is_guess = false;
};

struct DryRun {
  std::vector<TensorFinding> tensors;
  size_t ties_met = 0;
};

/// Tries a few ways through the graph, and gives the one under which the dump is least wrong.
TieChoices chooseAtTies(const std::function<DryRun(const TieChoices&)>& walk);

}  // namespace assay
