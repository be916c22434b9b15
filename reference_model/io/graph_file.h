// Graph files: the .tosa flatbuffer, and its JSON form.
#pragma once

#include <string>

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

/// Verifies and reads a graph, binary or JSON. Its constants point into `file` where they can.
/// Throws a CannotRun, without the file's name, if the bytes are no graph of a version that we
/// read.
/// A `version` such as "1.0" takes the place of the file's own mark.
Graph parseGraph(const SharedBytes& file, const std::string& version = {});
Graph readGraph(const Path& path, const std::string& version = {});

/// The content of a .tosa file.
std::string serializeGraph(const Graph& graph);

}  // namespace assay
