// Why an origin is wrong.
#pragma once

#include <string>
#include <vector>

#include "cause/errata.h"
#include "cause/finding.h"
#include "cause/search.h"
#include "diff/origin.h"

namespace assay {

struct Explanation {
  /// The shortest description that reproduces the device's tensor, or else "unknown".
  CauseFinding cause;
  /// Others that reproduce it and are not much longer.
  std::vector<CauseFinding> alternatives;
  /// What can be seen of the wrong elements, such as "only on borders".
  std::vector<std::string> observations;
  /// Equal for origins that share one bug. Empty if the cause is unknown.
  std::string bug_key;
  /// A sentence that holds for every origin with that key.
  std::string bug_description;
  /// The cause, as an erratum for each node that it strikes.
  Errata errata;
};

/// Explains the origins of one device. What explained one of them is tried first on the next.
class Explainer {
 public:
  /// `max_memory` is that of Options.
  explicit Explainer(int64_t max_memory = 0);

  Explanation explain(const Origin& origin);

 private:
  void remember(const Cause& cause, const SpanModel& model);

  int64_t max_bytes_;
  /// The latest last.
  std::vector<EarlierFault> earlier_;
};

inline Explanation explain(const Origin& origin) { return Explainer().explain(origin); }

}  // namespace assay
