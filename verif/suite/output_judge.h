// Judging what a device gave for a VALID case: by `diff`, and by the case's own rules. All of these
// throw a CannotRun if the case is broken.
#pragma once

#include "suite/case_result.h"
#include "suite/reproducers.h"
#include "suite/request.h"

namespace assay {

struct JudgedCase {
  const SuiteRequest& request;
  const CaseFolder& test;
  const Expectations& expected;
  const ReproducerFolder& reproducers;
};

/// Judges the files that a backend, or our own model, wrote in a run with these settings.
CaseResult judgeWrittenFiles(const JudgedCase& judged, const TestSettings& run, bool is_our_model);

CaseResult judgeDump(const JudgedCase& judged, const Path& dump);

/// For a case that is not VALID. Throws a CannotRun if the dump has tensors that cannot be read or
/// that match no name, since any of those may be an output.
bool holdsAnOutput(const JudgedCase& judged, const Path& dump);

}  // namespace assay
