// Other ways to read a file than the one asked for.
#pragma once

#include <string>
#include <vector>

#include "dump/storage.h"

namespace assay {

/// Flags under which all pieces fit their sources and may give other values than now, such as
/// "--layout=nchw --byte-order=big". Those with fewer flags come first.
std::vector<std::string> otherReadingsOf(const StoredTensor& tensor);
/// The tensor with such flags set on each piece.
StoredTensor withFlags(StoredTensor tensor, std::string_view flags);
/// The flags, followed by what those mean that do not speak for themselves.
std::string describeReading(const std::string& flags);

}  // namespace assay
