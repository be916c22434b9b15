#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/edition.h"

namespace assay {

/// The operators of op.def. Their numbers mean nothing: an OpDef says what kind each one is.
enum class Op : uint8_t {
  Unknown,
#define ASSAY_OP(enumerator, ...) enumerator,
#include "graph/op.def"
#undef ASSAY_OP
};

/// The specification's name, such as "CONV2D".
std::string_view nameOf(Op op);
/// The operator of that name, in any letter case.
std::optional<Op> opNamed(std::string_view name);
/// The edition that brought the operator.
Edition editionOf(Op op);

/// The specification's names of the operator's attributes, in its order. See attributeOf().
std::vector<std::string_view> attributeNames(Op op, Edition edition = kNewestEdition);
bool hasAttribute(Op op, std::string_view name);

}  // namespace assay
