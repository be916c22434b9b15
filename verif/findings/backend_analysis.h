// What `tosa_assay compare` does: from a test's files and a live backend to findings.
#pragma once

#include <cstdint>
#include <optional>

#include "compare/comparison.h"
#include "findings/findings.h"
#include "findings/request.h"

namespace assay {

/// If `test` is a graph, all inputs are random. Its on_progress counts the backend's runs.
struct CompareRequest : AnalysisRequest {
  CompareMode mode = CompareMode::Intermediate;
  BenchOptions bench;
  /// How many sets of inputs to try. The first is the test's own, if it has any.
  int runs = 1;
  uint64_t seed = 0;
};

/// Throws a CannotRun if a file cannot be read, the backend cannot be started, or another reference
/// fails on the graph.
Findings analyseBackend(const CompareRequest& request, const Backend& backend);

}  // namespace assay
