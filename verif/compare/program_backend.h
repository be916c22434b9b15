#pragma once

#include <string>
#include <vector>

#include "compare/backend.h"
#include "compare/process.h"

namespace assay {

/// Any program with the reference model's command line.
class ProgramBackend : public Backend {
 public:
  static constexpr double kDefaultTimeout = 600;

  /// `command` is as splitCommand takes it. The timeout is for each run; 0 stands for none.
  explicit ProgramBackend(std::string command, double timeout_seconds = kDefaultTimeout);

  std::string name() const override { return command_; }
  BackendResult run(const Graph& graph, std::span<const Tensor> inputs) const override;

  /// Runs the program on a test that is in files already.
  ProcessEnd runTest(const Path& descriptor, const ScratchFolder& output_folder) const;

 private:
  std::optional<BackendFailure> failureOf(const ProcessEnd& end) const;

  std::string command_;
  std::vector<std::string> words_;
  double timeout_seconds_;
};

}  // namespace assay
