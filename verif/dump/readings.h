// Other ways to read a file than the one asked for.
#pragma once

#include <string>
#include <vector>

#include "dump/storage.h"

namespace assay {

/// The piece's storage. If the source does not fit, throws a CannotRun with the cause and the flags
/// under which it would.
Storage requireFit(const Piece& piece, DType type);

/// Flags, alone and then in pairs, under which all pieces fit and some are read differently.
std::vector<std::string> otherReadingsOf(const StoredTensor& tensor);
/// The tensor with such flags set on each piece.
StoredTensor withFlags(StoredTensor tensor, std::string_view flags);

}  // namespace assay
