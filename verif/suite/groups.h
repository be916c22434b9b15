// The rows of a suite's summary: the cases that did not pass, by cause.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "suite/case_result.h"

namespace assay {

struct CountedText {
  std::string text;
  int64_t cases = 0;
};

/// Cases with one outcome and one cause, whatever their operators. Failures of unknown cause need
/// have nothing in common, so those have a group for each operator.
struct CaseGroup {
  struct Member {
    const CaseResult* result = nullptr;
    /// The case's first failure with this cause; null if it has no failures.
    const CaseFailure* failure = nullptr;

    const std::string& message() const { return failure ? failure->message : result->message; }
  };

  CaseOutcome outcome = CaseOutcome::Failed;
  std::string cause;
  std::vector<Member> members;
  /// These two have the commonest first.
  std::vector<CountedText> operators;
  std::vector<CountedText> descriptions;

  /// The cases that the baseline does not have failing in this way.
  int64_t countNew() const;
};

/// Failures come first, and the largest groups of those. A case with several causes is in the group
/// of each. The groups point into `results`.
std::vector<CaseGroup> groupByCause(std::span<const CaseResult> results);

/// "unknown" stands for a graph that could not be read.
inline std::string operatorLabel(const std::string& op) { return op.empty() ? "unknown" : op; }

}  // namespace assay
