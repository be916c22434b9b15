// The search for the shortest description of what a device computed.
#pragma once

#include <span>
#include <vector>

#include "cause/evidence.h"
#include "cause/span_model.h"

namespace assay {

/// One fault, or two, that reproduce every dumped element.
struct Cause {
  Faults faults;
  double bits = 0;
  /// See Evidence::misfitOf.
  double misfit = 0;
};

/// A fault that explained another origin, with the operator that it struck there.
struct EarlierFault {
  Op op;
  Fault fault;
};

struct SearchResult {
  /// The best first.
  std::vector<Cause> causes;
  /// Those that fit, but are not much shorter than the errors that they explain.
  std::vector<Cause> guesses;
  /// If there is no cause: a fault that accounts for much of the error.
  std::optional<Fault> partial;
  /// False if the span was too large to try every fault.
  bool is_complete = true;
};

SearchResult searchCauses(const Evidence& evidence, SpanModel& model,
                          std::span<const EarlierFault> earlier);

}  // namespace assay
