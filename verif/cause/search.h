// Trying every fault model on every operator of an origin's span.
#pragma once

#include <vector>

#include "cause/cone.h"

namespace assay {

/// A fault that reproduces the device's tensor.
struct Culprit {
  const FaultModel* model = nullptr;
  Fault fault;
  /// The position of the stage that it strikes.
  size_t stage = 0;
  /// See Trial::misfitOf.
  double misfit = 0;
};

struct SearchResult {
  /// The best first.
  std::vector<Culprit> culprits;
  /// Rare faults that fit too few wrong elements to be believed.
  std::vector<Culprit> guesses;
  /// False if the span was too large to try every fault.
  bool is_complete = true;
};

SearchResult searchFaults(Evidence evidence, std::span<const Stage> stages);

}  // namespace assay
