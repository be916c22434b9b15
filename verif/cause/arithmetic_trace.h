// The arithmetic of one element, written out for a person to follow.
#pragma once

#include <vector>

#include "cause/finding.h"
#include "cause/operation.h"

namespace assay {

/// The steps that lead to the one element that an operation makes, but not that element itself.
/// Each has a name that no other has, by which the traces of two operations can be laid side by
/// side.
std::vector<NamedText> traceArithmetic(const Operation& operation);

}  // namespace assay
