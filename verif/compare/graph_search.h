// Faults that no operator shows alone: those of fusion, of scheduling and of shared buffers.
#pragma once

#include <optional>

#include "compare/backend_runner.h"
#include "compare/fault.h"

namespace assay {

/// Lays a failed run at the fewest operators that still fail in that way.
BackendFault traceFailure(BackendRunner& runner, const CutRun& failed);

/// The first fault of some operators that each pass alone, given their run with every result
/// exposed. It looks at that run, and then at runs in which the backend is free to fuse. With
/// `is_suspect` it tries all of those, even if the graph's outputs give no reason to. If there is
/// no fault, but hiding tensors has changed the outputs, that run is added to `fused_runs`.
std::optional<BackendFault> findFaultInGraph(BackendRunner& runner, const CutRun& exposed,
                                             bool is_suspect, std::vector<CutRun>& fused_runs);

/// nGraph and Glow also limit the error that builds up in the graph. The first tensor of a run that
/// is past that limit, if one of their rules is in use.
std::optional<BackendFault> findDrift(BackendRunner& runner, const CutRun& in_graph);

}  // namespace assay
