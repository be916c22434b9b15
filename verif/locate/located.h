#pragma once

#include <string>
#include <vector>

#include "dump/matching.h"
#include "locate/placement.h"

namespace assay {

/// What a search has found.
struct Located {
  std::vector<MatchedTensor> tensors;
  /// One for each of those, and one for each ambiguous place, in the order of evaluation.
  std::vector<Placement> placements;
  /// What the user should know of a match that rests on them.
  std::vector<std::string> notes;
};

}  // namespace assay
