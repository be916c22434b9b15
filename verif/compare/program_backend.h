#pragma once

#include <string>
#include <vector>

#include "compare/backend.h"
#include "system/child_process.h"

namespace assay {

/// Stricter than the reading of an input: another width or shape is the backend's mistake. Throws a
/// CannotRun, which does not name the file.
Tensor readBackendOutput(const Path& path, const TensorDecl& declared);

/// Any program with the reference model's command line.
class ProgramBackend : public Backend {
 public:
  static constexpr double kDefaultTimeout = 600;

  /// `command` is as splitCommand takes it. The timeout is for each run; 0 stands for none.
  explicit ProgramBackend(std::string command, double timeout_seconds = kDefaultTimeout);

  std::string name() const override { return command_; }
  BackendResult run(const Graph& graph, std::span<const Tensor> inputs) const override;

  /// Runs the program on a test that is in files already. `scratch` goes even if we are killed.
  ProcessEnd runTest(const Path& descriptor, const Path& output_folder,
                     const ScratchFolder& scratch, std::span<const std::string> flags = {}) const;
  /// Nothing if the program exited with 0.
  std::optional<BackendFailure> failureOf(const ProcessEnd& end) const;

 private:
  std::string command_;
  std::vector<std::string> words_;
  double timeout_seconds_;
};

}  // namespace assay
