// The state of one run of one block, while a dump is compared with it.
#pragma once

#include <string>
#include <vector>

#include "bounds/envelope.h"
#include "runtime/observer.h"

namespace assay {

/// A tensor's value on both sides.
struct ValuePair {
  /// From the reference's run of the whole graph.
  Tensor reference;
  /// What the device has, or may have if it was not dumped.
  Envelope device;
  /// The device's value may differ from the reference's because of an origin.
  bool follows_fault = false;
  /// Why elements are unconstrained, unless the accuracy rules alone leave them so.
  std::string reason;
  /// Its position among the findings, or -1.
  int finding = -1;
};

/// Which sides run a block. Both do, unless their conditions disagree.
struct Sides {
  bool reference = true;
  bool device = true;
};

struct BlockRun {
  Place place;
  Sides sides;
  /// These three are by tensor. A value is released once nothing more can need it.
  std::vector<std::string> keys;
  std::vector<bool> is_dumped;
  std::vector<ValuePair> values;
  bool has_dumped_tensors = false;

  const LinkedBlock& block() const { return *place.block; }
};

/// Whether a span can hold the tensor's producer: not a constant, control flow, or a node that
/// touches a variable, whose value has changed by the time that the span is evaluated.
bool canRecompute(const LinkedBlock& block, TensorId tensor);

/// For each position in the block's order, the tensors that can be released after it. A dumped
/// tensor is kept for as long as a span may start from it.
std::vector<std::vector<TensorId>> planReleases(const BlockRun& run);

}  // namespace assay
