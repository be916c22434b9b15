// Faults that no operator shows alone: those of fusion, of scheduling and of shared buffers.
#pragma once

#include <optional>

#include "compare/bench.h"
#include "compare/fault.h"

namespace assay {

/// Lays a failed run at the fewest operators that still fail in that way.
BackendFault traceFailure(Bench& bench, const Observation& failed);

/// The first fault of some operators that each pass alone, given their run with every result
/// exposed. It looks at that run, and then at runs in which the backend is free to fuse. With
/// `is_suspect` it tries all of those, even if the graph's outputs give no reason to.
std::optional<BackendFault> findFaultInGraph(Bench& bench, const Observation& exposed,
                                             bool is_suspect);

/// nGraph and Glow also limit the error that builds up in the graph. The first tensor of a run that
/// is past that limit, if one of their rules is in use.
std::optional<BackendFault> findDrift(Bench& bench, const Observation& in_graph);

}  // namespace assay
