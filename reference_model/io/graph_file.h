// Graph files: the .tosa flatbuffer, and its JSON form.
#pragma once

#include <string>

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

/// Verifies and reads a graph, binary or JSON. Its constants point into `file` where they can.
/// Throws a CannotRun, without the file's name, if the bytes are no graph of a version that we
/// read.
Graph parseGraph(const SharedBytes& file);
Graph readGraph(const Path& path);

/// The content of a .tosa file.
std::string serializeGraph(const Graph& graph);

}  // namespace assay
