// Phrases that several reports share.
#pragma once

#include <string>
#include <string_view>

#include "findings/findings.h"

namespace assay {

/// Such as "1 origin" or "12,544 elements".
std::string counted(int64_t count, std::string_view noun);
/// A share from 0 to 1. It reads "0%" or "100%" only if it is that.
std::string percent(double share);
/// Such as "rounding-mode: RESCALE rounds half to even".
std::string causeLine(const CauseFinding& cause);
/// How many elements are wrong, and by how much.
std::string errorLine(const OriginFinding& origin);

/// What a dumped tensor's state rests on, with the figures. Empty if it was compared exactly.
std::string groundsLine(const TensorFinding& tensor);
/// How large an error could have hidden in a run that matches. Empty if all was compared exactly.
std::string hiddenErrorLine(const Findings& findings);

/// A sentence on what is unjudged, and one on what would settle it.
std::string problemLine(const Unjudged& unjudged, const Findings& findings);
std::string remedyLine(const Unjudged& unjudged, const Findings& findings);

}  // namespace assay
