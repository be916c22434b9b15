// What waivers and an earlier run make of a suite's results. Neither bears on how a case is run or
// judged, so both can change without another run of the device.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "findings/waivers.h"
#include "suite/case_result.h"
#include "suite/request.h"

namespace assay {

struct WaiverUse {
  std::string reason;
  /// The cases in which it accepts a failure.
  int64_t cases = 0;
};

class Triage {
 public:
  /// Reads the waivers and the baselines, or throws a CannotRun. The request must outlive this.
  explicit Triage(const SuiteRequest& request);

  /// Marks the failures that are waived, settles the outcome, and compares that with the baseline.
  CaseResult apply(CaseResult result) const;

  /// In the order of the file.
  std::vector<WaiverUse> useOfWaivers(std::span<const CaseResult> results) const;
  /// The baseline's cases that pass the filters, and that are not among the suite's `names`.
  std::vector<std::string> missingFrom(std::span<const std::string> names) const;

 private:
  void waive(CaseResult& result) const;

  const SuiteRequest& request_;
  std::vector<Waiver> waivers_;
  /// By the cases' names, as JSON holds them.
  std::map<std::string, CaseResult> baseline_;
};

}  // namespace assay
