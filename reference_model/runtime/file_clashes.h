#pragma once

#include "runtime/test_run.h"

namespace assay {

/// Throws a CannotRun if a run would write over its graph or its descriptor, or write two things to
/// one file. An output may replace an input: that is how state is carried from run to run.
void requireNoFileClash(const TestSettings& settings, const Path& log_file);

}  // namespace assay
