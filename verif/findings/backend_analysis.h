// What `tosa_assay compare --backend` does: from a test's files and a live backend to findings.
#pragma once

#include "findings/compared_test.h"

namespace assay {

/// Throws a CannotRun if a file cannot be read, the backend cannot be started, or another reference
/// fails on the graph.
Findings analyseBackend(const CompareRequest& request, const Backend& backend);

}  // namespace assay
