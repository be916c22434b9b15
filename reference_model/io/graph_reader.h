#pragma once

#include <optional>

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

/// Reads a flatbuffer that has the identifier "TOSA". `version` replaces the file's own mark.
Graph readFlatbuffer(const SharedBytes& file, const std::optional<Version>& version);

}  // namespace assay
