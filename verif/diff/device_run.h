#pragma once

#include <string>
#include <vector>

#include "diff/tensor_key.h"
#include "dump/device_tensor.h"

namespace assay {

/// The tensors that a device gave in one run of a graph.
class DeviceRun {
 public:
  virtual ~DeviceRun() = default;

  virtual bool has(const TensorKey& key) const = 0;
  /// Needs has(key).
  virtual DeviceTensor load(const TensorKey& key) const = 0;
  /// Where elements lie, by their row-major indices; nothing if the tensors came from no file.
  virtual std::vector<ElementSource> locate(const TensorKey& /*key*/,
                                            const std::vector<int64_t>& /*indices*/) const {
    return {};
  }

  /// If a checksum shows the tensor to be wrong, a sentence that says so. Its values are then not
  /// known, and load() gives X.
  virtual std::string wrongChecksum(const TensorKey& /*key*/) const { return {}; }

  /// What the device's operators were handed in place of a tensor; empty if they used their own.
  virtual Tensor fed(const TensorKey& /*key*/) const { return {}; }
  /// What a reference other than our model makes of the device's operands, if there is one.
  virtual Tensor expected(const TensorKey& /*key*/) const { return {}; }
};

/// For a test that is not VALID, whose run need not be looked at.
class NoRun : public DeviceRun {
 public:
  bool has(const TensorKey& /*key*/) const override { return false; }
  DeviceTensor load(const TensorKey& /*key*/) const override { return {}; }
};

}  // namespace assay
