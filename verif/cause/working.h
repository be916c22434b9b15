// The arithmetic of one element, written out for a person to follow.
#pragma once

#include <vector>

#include "cause/finding.h"
#include "cause/operation.h"

namespace assay {

/// The steps that lead to the one element that an operation makes, but not that element itself.
/// Each has a name that no other has, by which the workings of two operations can be laid side by
/// side.
std::vector<NamedText> workingOf(const Operation& operation);

/// The specification's name of an operand, with a number if it is one of a list.
std::string operandName(const Operation& operation, size_t index);

}  // namespace assay
