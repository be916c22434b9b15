// What `tosa_assay compare --graph` does: whether a second graph computes what the test's does.
#pragma once

#include "findings/compared_test.h"

namespace assay {

/// The second graph is judged as a device that runs the first. `path` is a graph, or what else
/// locateGraph takes. Throws a CannotRun if it cannot be read, or cannot take the first's inputs.
/// If `graph` is set, `path` is only its name.
Findings analyseSecondGraph(const CompareRequest& request, const Path& path,
                            const Graph* graph = nullptr);

}  // namespace assay
