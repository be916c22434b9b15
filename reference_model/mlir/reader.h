// Graphs from the text of MLIR's TOSA dialect. docs/mlir.md says what is read.
#pragma once

#include <string>
#include <vector>

#include "core/rule.h"
#include "graph/graph.h"
#include "io/file.h"

namespace assay {

/// Whether the file is text that begins as MLIR does.
bool startsAsMlir(const SharedBytes& file);

/// Of the options, `function` and `tosa_version` count. A -1 in the size of a RESHAPE or SLICE is
/// left as it is. Throws a CannotRun that starts with `name`, the line and the column if the text
/// is malformed, or holds an operation that is not TOSA's.
Graph readMlir(const SharedBytes& file, const std::string& name, const Options& options = {});

/// The rules that only MLIR text can fail.
std::vector<const Rule*> mlirRules();

}  // namespace assay
