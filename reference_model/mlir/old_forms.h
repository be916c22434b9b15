// Until early 2025 the dialect had the operators of TOSA 0.80. It then changed them one by one, so
// a program may mix both forms.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>

#include "legacy/old_graph.h"
#include "mlir/node_reader.h"

namespace assay::mlir {

inline constexpr Version kVersionOfOldForms{.major = 0, .minor = 80, .patch = 1};

/// For a name that the dialect no longer has. Unknown for tosa.fully_connected.
std::optional<Op> operatorOfOldName(std::string_view name);

/// Whether TOSA 1.0 has no such operation: by its name, its operands or its attributes.
bool hasOldForm(const Operation& operation, Op op);

/// The node of a graph of 0.80. Its `op` is 0 if 0.80 lacks the operator or the operation has
/// today's form; the reader's own node is then complete. `folded` gains the constants that have
/// become attributes.
OldNode readOldNode(NodeReader& reader, std::unordered_set<std::string>& folded);

}  // namespace assay::mlir
