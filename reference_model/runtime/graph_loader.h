// Graph files of every version and form that we read: .tosa, JSON, MLIR text and .pte.
#pragma once

#include <string>

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

/// Verifies and reads a graph, and upgrades one older than 1.0. Its constants point into `file`
/// where they can. Of the options, `tosa_version` and `function` count.
/// Throws a CannotRun, with the file's `name` if there is one, if the bytes are no graph of a
/// version that we read.
Graph parseGraph(const SharedBytes& file, const Options& options = {},
                 const std::string& name = {});
Graph readGraph(const Path& path, const Options& options = {});

}  // namespace assay
