#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bounds/judgement.h"
#include "diff/device_run.h"
#include "diff/span.h"
#include "diff/tensor_finding.h"

namespace assay {

/// A dumped tensor that was made before an origin.
struct EarlierTensor {
  TensorKey key;
  const TensorDecl* declared;
};

/// A dumped tensor that is wrong, given the device's own inputs. It is valid only during the call
/// that is handed it.
struct Origin {
  TensorKey key;
  const Span& span;
  const DeviceTensor& device;
  /// In the order of evaluation. run.load(key) reads one.
  std::span<const EarlierTensor> earlier;
  const DeviceRun& run;
  /// Its position in DiffResult::tensors.
  int finding = -1;
  /// The fewest dumped tensors that, had the device fused them away, would put it within bounds.
  std::vector<std::string> within_bounds_if_fused;
  /// DiffResult::tensors as far as the walk has come.
  std::span<const TensorFinding> tensors;
  /// Set if the tensor was judged as a whole, by trials or by a limit on its SQNR or cosine. Then
  /// expected() is the model's value give or take this much, which is about the legal noise.
  std::optional<double> tolerance;

  const TensorDecl& declared() const { return span.block().tensor(span.result()); }
  const Envelope& expected() const { return span.expected(); }

  /// Whether the device's tensor would be acceptable if these were the legal values.
  bool fits(const Envelope& result) const { return wrongElements(result, device, 1).empty(); }
};

}  // namespace assay
