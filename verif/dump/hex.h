// The text of Verilog's $writememh and $readmemh.
#pragma once

#include "dump/source.h"

namespace assay {

std::shared_ptr<Source> openHex(const Path& path);

/// One word a line, the last filled up with zeros. `digits`, if not 0, drops the digits to the left
/// of that many, for words such as int4's that are no whole number of bytes.
std::string formatHex(ByteSpan bytes, WordFormat word, int digits = 0);

}  // namespace assay
