// The state of one run of one block, while a dump is compared with it.
#pragma once

#include <vector>

#include "bounds/legal_results.h"
#include "diff/tensor_key.h"
#include "ops/op_def.h"
#include "runtime/liveness.h"
#include "runtime/observer.h"

namespace assay {

/// What the device has of a tensor, or may have if it was not dumped.
struct DeviceValue {
  LegalResults legal;
  /// It may differ from the reference's value because of an origin.
  bool follows_fault = false;
  /// Its position among the findings, or -1.
  int finding = -1;
};

struct BlockRun {
  Place place;
  BlockValues<DeviceValue> values;
  /// These three are by tensor.
  std::vector<TensorKey> keys;
  std::vector<bool> is_dumped;
  /// Whether the value is at hand for as long as a span may start from it, as no file holds it.
  std::vector<bool> is_kept;
  bool has_dumped_tensors = false;

  const LinkedBlock& block() const { return *place.block; }
};

/// Whether a span can hold the tensor's producer: not a constant, control flow, or a node that
/// touches a variable, whose value has changed by the time that the span is evaluated.
bool canRecompute(const LinkedBlock& block, TensorId tensor);

/// By node: what the dumped tensors after it need of its results.
std::vector<Demand> demandsOf(const BlockRun& run);

}  // namespace assay
