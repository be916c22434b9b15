// A window that is placed by any rule becomes a plain one if each output pixel gets its own copy of
// the elements that it reads, as in im2col. The model's kernels can then evaluate it.
#pragma once

#include <span>
#include <vector>

#include "cause/crop.h"
#include "cause/view.h"

namespace assay {

/// The elements of the unfolded input for a box of the result, at most.
int64_t unfoldedSize(const Operation& whole, const Box& box);

/// Makes `part` the operation that gives the plan's box from an unfolded input. It must have the
/// edited attributes and, but for the input, the cropped operands. For an average, `counts` gets
/// the number of elements that each output pixel finds.
void unfoldWindow(Operation& part, const Operation& whole, const CropPlan& plan, const View& input,
                  std::span<const Edit* const> edits, std::vector<int64_t>& counts);

}  // namespace assay
