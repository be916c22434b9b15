// Files older than TOSA 1.0, turned into graphs of today's operators.
#pragma once

#include "graph/graph.h"
#include "io/allowance.h"
#include "io/file.h"
#include "legacy/old_graph.h"

namespace assay {

/// Reads a flatbuffer of 0.22, 0.23 or 0.80, and upgrades it. Tensors keep their names, and the
/// graph keeps its version. Each node's origin lists the rules of that version that it fails.
Graph readOldGraph(const SharedBytes& file, const Version& version);
/// The upgrade alone, for blocks that use only their own tensors. It uses up `old`.
Graph upgradeGraph(OldGraph& old, Allowance& allowance);

/// The schema by which a graph of that version is parsed from JSON.
const char* oldSchemaOf(const Version& version);

/// Whether a variable of 0.80 may have the type, which is so for more types than today.
bool isOldVariableType(const TensorDecl& variable);

}  // namespace assay
