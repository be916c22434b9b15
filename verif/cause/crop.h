// Cutting an operator down to what a part of its result depends on.
#pragma once

#include <utility>
#include <vector>

#include "cause/operation.h"

namespace assay {

struct CropPlan {
  /// The part of the result that was asked for.
  Box wanted;
  /// The part that the cropped operator makes. It is larger where an axis cannot be cut.
  Box computed;
  /// The part of each operand that it reads.
  std::vector<Box> operands;
  /// Its `pad` attribute.
  std::vector<int64_t> pad;
  /// New values for shape operands, by position.
  std::vector<std::pair<size_t, Shape>> shapes;
};

/// The plan that evaluates the whole operator, and keeps the box.
CropPlan planNoCrop(const Operation& whole, const Box& box);
/// Cuts the axes that the operator's family and window allow. A window is placed by the padding
/// before it alone, and that may be negative.
CropPlan planCrop(const Operation& whole, const Box& box);
/// Gives an operation whose operands are already cropped the plan's padding, shapes and result.
void applyPlan(Operation& part, const CropPlan& plan);
/// An operation of the same operator, whose result is the box.
Operation crop(const Operation& whole, const CropPlan& plan);
inline Operation crop(const Operation& whole, const Box& box) {
  return crop(whole, planCrop(whole, box));
}

}  // namespace assay
