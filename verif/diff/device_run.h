#pragma once

#include <string>
#include <vector>

#include "dump/device_tensor.h"

namespace assay {

/// The tensors that a device gave in one run of a graph, by the keys of DumpNames::pathOf.
class DeviceRun {
 public:
  virtual ~DeviceRun() = default;

  virtual bool has(const std::string& key) const = 0;
  /// Needs has(key).
  virtual DeviceTensor load(const std::string& key) const = 0;
  /// Where elements lie, by their row-major indices; nothing if the tensors came from no file.
  virtual std::vector<ElementSource> locate(const std::string& /*key*/,
                                            const std::vector<int64_t>& /*indices*/) const {
    return {};
  }
};

}  // namespace assay
