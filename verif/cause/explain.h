// Why an origin is wrong.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cause/finding.h"
#include "cause/search.h"
#include "diff/origin.h"

namespace assay {

struct Explanation {
  /// The most specific fault that reproduces the device's tensor, or else "unknown".
  CauseFinding cause;
  /// The other faults that reproduce it.
  std::vector<CauseFinding> alternatives;
  /// What can be seen of the wrong elements, such as "only on borders".
  std::vector<std::string> observations;
  /// Equal for origins that share one bug. Empty if the cause is unknown.
  std::string bug_key;
  /// A sentence that holds for every origin with that key.
  std::string bug_description;
  /// The fault behind `cause`, which can be applied again.
  std::optional<Culprit> culprit;
};

Explanation explain(const Origin& origin);

}  // namespace assay
