// Many cases at once: what `tosa_assay suite` does.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "findings/verdict.h"
#include "suite/triage.h"
#include "suite/workers.h"

namespace assay {

struct SuiteResults {
  std::string root;
  /// For reports: the backend's command, the folder of dumps, or our model.
  std::string device;
  /// One for each case that was chosen, in the order of their names.
  std::vector<CaseResult> cases;
  bool is_strict = false;
  /// A filter or a shard has left some cases out.
  bool is_partial = false;
  /// One for each waiver.
  std::vector<WaiverUse> waivers;
  bool has_baseline = false;
  /// The cases of the baseline that the folder no longer has.
  std::vector<std::string> missing;

  int64_t count(CaseOutcome outcome) const;
  std::vector<std::string> namesWith(Change change) const;
  /// The worst of the cases' verdicts, and inconclusive if none passed. A skipped case counts only
  /// in a strict run, as a mismatch. A VALID case that is waived counts as a pass, as for `diff`.
  /// The baseline has no bearing on it.
  Verdict verdict() const;
};

/// Either may be empty.
struct SuiteListener {
  /// A sentence for the user.
  std::function<void(const std::string&)> on_note;
  /// After each case that is run. `done` includes those from the journal.
  std::function<void(const CaseResult&, int64_t done, int64_t total)> on_result;
};

/// Runs the cases that the journal has no result for, and then hands all results to `report`. A
/// journal in the user's cache goes only when that has returned. Throws a CannotRun if there is no
/// case, or not one could be tried.
void runSuite(const SuiteRequest& request, const SuiteListener& listener,
              const std::function<void(const SuiteResults&)>& report);

/// Runs just these cases on this machine, with no journal.
void serveCases(const SuiteRequest& request, std::span<const PendingCase> cases,
                const ResultSink& sink);

}  // namespace assay
