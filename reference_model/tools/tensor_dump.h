// --dump_tensors: the names of its files, and the observer that writes them.
#pragma once

#include <map>
#include <optional>
#include <set>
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
/// loop by ".<iteration>". So "sum.body.3/acc" is tensor "acc" in the fourth iteration of the loop
/// that makes "sum".
class DumpNames {
 public:
  std::string pathOf(const Place& place, TensorId tensor);

 private:
  const std::string& stemOf(const LinkedBlock& block, TensorId tensor);

  std::unordered_map<const LinkedBlock*, std::vector<std::string>> stems_;
};

/// The writer of every folder of tensors: see OutputFiles.
inline constexpr const char* kDumpWriter = "dump";

/// Makes `files` replace a folder of the graph's tensors. A file there that nobody is known to have
/// dumped is refused if it has one of these extensions and would pass for one of the tensors.
void replaceDumpFolder(OutputFiles& files, const Path& folder, const Graph& graph,
                       std::set<Path> extensions = {".npy"});

/// Adds every tensor but the constants to `files`, as .npy.
class TensorDumper : public Observer {
 public:
  TensorDumper(OutputFiles& files, Path folder) : files_(files), folder_(std::move(folder)) {}

  bool wants(const LinkedBlock& block, TensorId tensor) const override;
  void observe(const Place& place, TensorId tensor, Tensor& value) override;
  /// Adds the last value of each variable. Throws a CannotRun if any tensor could not be written.
  void finish();

 private:
  OutputFiles& files_;
  Path folder_;
  DumpNames names_;
  std::map<Path, std::pair<const TensorDecl*, Tensor>> variables_;
  /// It is kept, because an error during an evaluation gives way to a verdict.
  std::optional<CannotRun> error_;
};

}  // namespace assay
