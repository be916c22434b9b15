// What `tosa_assay convert` does: any graph that we read, as a graph of TOSA 1.0 or as MLIR.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

struct Conversion {
  /// Marked 1.0, with the same static verdict, and with its nodes in an order of evaluation.
  Graph graph;
  /// What its user has to know, such as an input that has another type now.
  std::vector<std::string> notes;
};

/// Throws a CannotRun that names all that 1.0 cannot express.
Conversion convertTo10(const Graph& graph);

struct ConvertRequest {
  /// A graph, a desc.json or its folder.
  Path source;
  /// A .tosa, .json or .mlir file for the graph. Any other name is a folder for the whole test.
  Path output;
  std::string tosa_version;
  std::string function;
};

/// Writes all files or none, and returns the notes.
std::vector<std::string> convertFiles(const ConvertRequest& request);

}  // namespace assay
