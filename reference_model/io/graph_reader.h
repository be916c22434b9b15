#pragma once

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

/// Verifies and reads a flatbuffer of that version: 1.0 or the 1.1 draft.
Graph readFlatbuffer(const SharedBytes& file, const Version& version);

}  // namespace assay
