// Putting operators of 1.0 in place of those of the 1.1 draft, where they give the same bits.
#pragma once

#include <set>
#include <string>

#include "graph/linked_block.h"

namespace assay {

/// The names of the operators that are gone.
struct LoweredOperators {
  /// Shape operators, whose results are constants now.
  std::set<std::string> folded;
  std::set<std::string> replaced;
};

/// The block of a VALID graph with static shapes, in an order of evaluation. A node that 1.0 has no
/// way to say stays as it is.
Block lowerBlock(const LinkedBlock& linked, Edition edition, LoweredOperators& lowered);

}  // namespace assay
