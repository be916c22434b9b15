// --dump_tensors: the names of its files, and the observer that writes them.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/file.h"
#include "runtime/observer.h"

namespace assay {

/// Gives each tensor, in each run of its block, a relative path without an extension.
///
/// In the entry block that is the tensor's sanitized name. Where several names of a block come to
/// the same, or one would be hidden or too long, "~<position of the tensor>" is appended. A nested
/// block's tensors lie in a folder for each level: "<node's first result>.<role>", followed for a
/// loop by ".<turn>". So "sum.body.3/acc" is tensor "acc" in the fourth turn of the loop that makes
/// "sum".
class DumpNames {
 public:
  std::string pathOf(const Place& place, TensorId tensor);

 private:
  const std::string& stemOf(const LinkedBlock& block, TensorId tensor);

  std::unordered_map<const LinkedBlock*, std::vector<std::string>> stems_;
};

/// Writes every tensor but the constants as .npy. The files appear at commit().
class TensorDumper : public Observer {
 public:
  explicit TensorDumper(Path folder) : folder_(std::move(folder)) {}

  bool wants(const LinkedBlock& block, TensorId tensor) const override;
  void observe(const Place& place, TensorId tensor, Tensor& value) override;
  /// Throws a CannotRun, and writes nothing, if any tensor could not be written.
  void commit();

 private:
  Path folder_;
  DumpNames names_;
  OutputFiles files_;
  /// Kept for commit(), because trouble during an evaluation gives way to a verdict.
  std::optional<CannotRun> trouble_;
};

}  // namespace assay
