// Running a test once more, on the values that a device gave.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "dump/device_tensor.h"
#include "runtime/model.h"

namespace assay {

/// A VALID graph and its inputs.
struct Replay {
  /// Is given the tensor's key in a dump, and may replace its value for all that follows.
  using Visit = std::function<void(const Place&, TensorId, const std::string& key, Tensor& value)>;

  Model& model;
  std::span<const Tensor> inputs;

  const LinkedBlock& entryBlock() const { return model.traverser().linked(); }
  /// Visits each tensor as it gets its value. A constant is visited only if it is an output, or if
  /// `with_constants` is set. The verdict is left to the diff, which is the one to explain it.
  void run(const Visit& visit, bool with_constants = false) const;
};

/// The device's values, for the operators that follow. `expected` fills the gaps of a dump, and
/// zeros stand for X.
Tensor valuesToGoOnWith(const Tensor& expected, const DeviceTensor& device);

}  // namespace assay
