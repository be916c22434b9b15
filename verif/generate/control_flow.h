#pragma once

#include "generate/sketch.h"
#include "samples/trial.h"

namespace assay::generate {

/// A COND_IF whose branches differ, or a WHILE_LOOP that turns up to five times. Their blocks need
/// only what both profiles have.
samples::Trial drawControlFlow(Sketch& sketch);

}  // namespace assay::generate
