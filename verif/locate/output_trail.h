// Whether right bytes in a capture can be trusted to be the device's own output.
#pragma once

#include <span>
#include <vector>

#include "graph/linked_block.h"

namespace assay {

/// The tensors that were found lead from the inputs toward an output. If they stop well before it,
/// so may the device have, and what looks like the output may be a copy of the expected data.
class OutputTrail {
 public:
  /// `is_found` is by tensor.
  OutputTrail(const LinkedBlock& block, std::vector<bool> is_found);

  /// Whether anything but inputs, constants and outputs was found.
  bool hasIntermediates() const { return first_intermediate_ != kNone; }
  /// Whether the operands of the last layer before the output were found. A layer has one sum of
  /// products. If there is none, it has as many operators as led to the first tensor that was
  /// found.
  bool reaches(TensorId output) const;

 private:
  /// By tensor: how many operators count in the last span up to it in which any does.
  std::vector<int> lastSpans(bool (*counts)(const Node&)) const;

  const LinkedBlock& block_;
  std::vector<bool> is_found_;
  TensorId first_intermediate_ = kNone;
};

/// Whether an input or a constant holds the bytes of `value`, which then lie in memory anyway.
bool liesInTestData(const Tensor& value, const Block& block, std::span<const Tensor> inputs);

}  // namespace assay
