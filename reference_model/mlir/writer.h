// Graphs as text of MLIR's TOSA dialect. Operators are in the generic form, which LLVM 22 and
// later releases all read.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace assay {

/// Takes the text piece by piece, as weights make it large.
using TextSink = std::function<void(std::string_view)>;

/// Writes a module whose function @main is the graph, illegal operators and all. A graph that was
/// upgraded from before 1.0 is marked as 1.0. Throws a CannotRun, before it writes anything, if
/// MLIR cannot express the graph, or if the text would pass the limits of readMlir().
void writeMlir(const Graph& graph, const TextSink& sink);
std::string formatMlir(const Graph& graph);
/// Throws what those would, and writes nothing.
void requireExpressibleInMlir(const Graph& graph);

/// A program that needs no other file, as a bug report should have: the graph is @graph, and @main
/// calls it with the inputs as constants.
void writeMlirWithInputs(const Graph& graph, std::span<const Tensor> inputs, const TextSink& sink);

}  // namespace assay
