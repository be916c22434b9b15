// The inputs that a proof is about.
#pragma once

#include <span>
#include <vector>

#include "graph/linked_block.h"
#include "ops/range_tensor.h"
#include "testcase/input_range.h"

namespace assay {

/// One input of a graph. Its values are *points*: the integers that a user sees, which for an
/// unsigned input are not the stored ones, or the ordinals of reals.
struct InputDomain {
  const TensorDecl* declared;
  Range range;

  /// For the analysis, with every element in `range`.
  RangeTensor ranges() const;
  /// What is stored for those points.
  Range stored(const Range& points) const;

  WideInteger pointAt(const Tensor& tensor, int64_t index) const;
  double numberAt(const Tensor& tensor, int64_t index) const;
  /// These two store the nearest value of the type that is in the range.
  void setPoint(Tensor& tensor, int64_t index, WideInteger point) const;
  void setNumber(Tensor& tensor, int64_t index, double number) const;
  Tensor filledWith(WideInteger point) const;
  bool contains(const Tensor& tensor) const;
};

/// In the order of the block's inputs. Throws a CannotRun if a range does not suit them.
std::vector<InputDomain> inputDomains(const LinkedBlock& block, std::span<const InputRange> ranges);
std::vector<RangeTensor> rangesOf(std::span<const InputDomain> domains);

}  // namespace assay
