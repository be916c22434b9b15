// How MLIR spells TOSA's types.
#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"

namespace assay::mlir {

/// Such as Int8 for "i8", and Shape for "index". Unknown if TOSA has no such type.
DType elementTypeNamed(std::string_view name);
/// The reverse. `scales` go into the type of a block-scaled constant. Empty for Unknown.
std::string formatElementType(DType type, std::string_view scales = {});
/// Such as "tensor<1x?x8xi8>" or "!tosa.shape<4>".
std::string formatType(const TensorDecl& tensor, std::string_view scales = {});

}  // namespace assay::mlir
