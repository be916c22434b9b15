// From one run of a device to a state for every tensor.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bounds/tolerance.h"
#include "diff/known_faults.h"
#include "diff/origin.h"
#include "diff/tensor_finding.h"
#include "runtime/model.h"

namespace assay {

struct DiffOptions {
  /// Those that the model was made with.
  Options model;
  /// A tensor's name outranks its operator, and that a limit with no target. Then the last wins.
  std::vector<Tolerance> tolerances;
  /// If set, the device is held to these in place of the specification.
  std::shared_ptr<KnownFaults> known_faults;
  /// If set, a wrong tensor is an origin only if this accepts its key: other runs may have cleared
  /// it.
  std::function<bool(const TensorKey&)> may_blame;
  /// Called for each origin as it is found. The test may yet turn out not to be VALID.
  std::function<void(const Origin&)> on_origin;
  /// Called after each operator of the entry block.
  std::function<void(int64_t done, int64_t total)> on_progress;
};

struct DiffResult {
  /// Unless the test is VALID, the diagnostics say why and there are no tensors.
  GraphStatus status = GraphStatus::Valid;
  std::vector<Diagnostic> diagnostics;
  /// In the order of evaluation. `layer` and `origin` are left for the caller to fill in.
  std::vector<TensorFinding> tensors;
};

/// Runs the model's graph on the device's values. While those are the model's, each operator is
/// evaluated once. The traverser's observer is removed.
DiffResult diffRun(Model& model, std::span<const Tensor> inputs, const DeviceRun& run,
                   const DiffOptions& options = {});

}  // namespace assay
