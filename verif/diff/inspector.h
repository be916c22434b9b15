#pragma once

#include <map>
#include <optional>
#include <vector>

#include "diff/block_run.h"
#include "diff/diff.h"
#include "diff/limits.h"

namespace assay {

/// A tensor that has just got its value.
struct ProducedTensor {
  TensorId tensor;
  /// kNone for an input of the block.
  NodeId node = kNone;
  /// The findings of the tensors that it is made from.
  std::vector<int> sources;
  /// Whether its intervals come from operands that have intervals themselves.
  bool is_carried = false;
  /// What the dump holds of it.
  std::optional<DeviceTensor> dumped;
  /// As DeviceRun gives them.
  Tensor fed;
  Tensor expected;
};

/// Gives each tensor its state, and puts the device's values in place of the expected ones.
class Inspector {
 public:
  Inspector(const SubgraphTraverser& model, const DeviceRun& device, const DiffOptions& options,
            EnvelopeEvaluator& evaluator)
      : device_(device),
        options_(options),
        evaluator_(evaluator),
        limits_(options.tolerances, model) {}

  /// The run's value of the tensor must be what the device's inputs give.
  void inspect(BlockRun& run, ProducedTensor produced);
  std::vector<TensorFinding> takeFindings() { return std::move(findings_); }

 private:
  /// The position of the tensor's finding, which is added unless it would only repeat one.
  int record(const BlockRun& run, const ProducedTensor& produced);
  void compare(BlockRun& run, const ProducedTensor& produced);
  void reportOrigin(const BlockRun& run, const ProducedTensor& produced);

  const DeviceRun& device_;
  const DiffOptions& options_;
  EnvelopeEvaluator& evaluator_;
  Limits limits_;
  std::vector<TensorFinding> findings_;
  std::vector<EarlierTensor> earlier_;
  /// The latest finding of each tensor of a nested block.
  std::map<const TensorDecl*, int> latest_;
};

}  // namespace assay
