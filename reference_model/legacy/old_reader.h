#pragma once

#include "io/file.h"
#include "legacy/old_graph.h"

namespace assay {

/// Verifies and reads a flatbuffer in the layout of that version: 0.22, 0.23 or 0.80.
OldGraph readOldFlatbuffer(const SharedBytes& file, const Version& version);

}  // namespace assay
