// Telling a dump that is read in the wrong way from a faulty device.
#pragma once

#include <string>

#include "diff/diff.h"
#include "dump/dump.h"

namespace assay {

/// A Dump as a DeviceRun. With `flags`, tensors whose files fit them are read that way.
class DumpRun : public DeviceRun {
 public:
  explicit DumpRun(const Dump& dump, std::string flags = {})
      : dump_(dump), flags_(std::move(flags)) {}

  bool has(const std::string& key) const override { return dump_.has(key); }
  DeviceTensor load(const std::string& key) const override;
  std::vector<ElementSource> locate(const std::string& key,
                                    const std::vector<int64_t>& indices) const override {
    return dump_.locate(key, indices);
  }

 private:
  const Dump& dump_;
  std::string flags_;
};

/// The flags under which far fewer elements of an origin are wrong; empty if there are none.
std::string betterReading(const Dump& dump, const Origin& origin);

/// Diffs the dump both ways, and throws a CannotRun that names the flags if they make at least half
/// of its origins vanish.
void refuseIfMisread(const Dump& dump, const std::string& flags, Model& model,
                     std::span<const Tensor> inputs, const DiffOptions& options);

}  // namespace assay
