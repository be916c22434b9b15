// Strings, numbers and constants as MLIR spells them.
#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"
#include "mlir/writer.h"

namespace assay::mlir {

std::string formatString(std::string_view text);
/// With its "@", and in quotes if it needs them.
std::string formatSymbol(std::string_view name);
/// An element with those bits, such that reading it gives the same bits.
std::string formatLiteral(DType type, uint64_t bits);
/// "dense<...> : type", for a constant or a variable that has a value or is elided.
/// A splat is taken from the allowance, in bytes, and is spelled out if that is used up.
void writeElements(const TensorDecl& tensor, int64_t& splat_allowance, const TextSink& sink);

}  // namespace assay::mlir
