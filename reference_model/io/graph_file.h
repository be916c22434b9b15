// The two forms of a graph file: the .tosa flatbuffer, and JSON. runtime/graph_loader.h reads both.
#pragma once

#include <string>

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

/// The first characters of a file after any white space, if it is text.
std::string openingText(ByteSpan bytes);
bool hasTosaIdentifier(const SharedBytes& file);
bool startsAsJson(const SharedBytes& file);
/// For a file that is no graph, such as "it is a .npy file".
std::string whatItIsInstead(const SharedBytes& file);

/// The text of a graph in JSON. Throws a CannotRun if it is past the limit on size.
std::string graphText(const SharedBytes& file);
/// That of 1.0 and the 1.1 draft.
const char* currentSchema();
/// With `skips_unknown`, the schema need only have the fields that are of interest.
SharedBytes flatbufferOfJson(const std::string& text, const char* schema,
                             bool skips_unknown = false);

/// The bytes that the graph's constants take in a .tosa file. Throws a CannotRun if one is elided.
int64_t packedConstantsSize(const Graph& graph);
/// The content of a .tosa file. A graph that was upgraded from before 1.0 is marked as 1.0.
std::string serializeGraph(const Graph& graph);
/// The same as JSON.
std::string serializeGraphAsJson(const Graph& graph);

}  // namespace assay
