#pragma once

#include "generate/node_draft.h"
#include "samples/sample_graph.h"

namespace assay::generate {

/// A COND_IF whose branches differ, or a WHILE_LOOP of up to five iterations. Their blocks need
/// only what both profiles have.
samples::SampleGraph drawControlFlow(NodeDraft& draft);

}  // namespace assay::generate
