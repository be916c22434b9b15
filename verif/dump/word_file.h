// Text that lists a memory's words: that of Verilog's $writememh and $writememb, and decimal lists.
#pragma once

#include "dump/source.h"

namespace assay {

/// A radix that the file's header states outranks the given one.
std::shared_ptr<Source> openWordFile(const Path& path, int radix);

/// One word a line, the last filled up with zeros, in radix 2 or 16. `bits`, if not 0, drops the
/// digits to the left of that many, for words such as int4's that are no whole number of bytes.
std::string formatWords(ByteSpan bytes, WordFormat word, int radix, int bits = 0);
/// One element a line, with the digits that tell it from its neighbours.
std::string formatDecimals(const Tensor& tensor);

}  // namespace assay
