#pragma once

#include <map>
#include <optional>
#include <vector>

#include "bounds/decision.h"
#include "diff/block_run.h"
#include "diff/diff.h"
#include "diff/limits.h"
#include "diff/reference_run.h"

namespace assay {

/// A tensor that has just got its value.
struct ProducedTensor {
  TensorId tensor;
  /// kNone for an input of the block.
  NodeId node = kNone;
  /// The findings of the tensors that it is made from.
  std::vector<int> sources;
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
            LegalEvaluator& evaluator, ReferenceRun& reference)
      : device_(device),
        options_(options),
        evaluator_(evaluator),
        reference_(reference),
        limits_(options.tolerances, model) {}

  /// The run's local value of the tensor must be what the device's inputs give.
  void inspect(BlockRun& run, const ProducedTensor& produced);
  std::vector<TensorFinding> takeFindings() { return std::move(findings_); }

  /// Whether the values that the walk goes on from may differ from the reference's.
  bool hasDiverged() const { return has_diverged_; }
  void noteDivergence() { has_diverged_ = true; }

 private:
  /// The position of the tensor's finding, which is added unless it would only repeat one.
  int record(const BlockRun& run, const ProducedTensor& produced);
  void compare(BlockRun& run, const ProducedTensor& produced);
  std::optional<Metrics> accumulatedOf(const BlockRun& run, const ProducedTensor& produced,
                                       const Metrics& local);
  void reportOrigin(BlockRun& run, const ProducedTensor& produced, Decision decision);

  const DeviceRun& device_;
  const DiffOptions& options_;
  LegalEvaluator& evaluator_;
  ReferenceRun& reference_;
  Limits limits_;
  std::vector<TensorFinding> findings_;
  std::vector<EarlierTensor> earlier_;
  /// The latest finding of each tensor of a nested block.
  std::map<const TensorDecl*, int> latest_;
  bool has_diverged_ = false;
};

}  // namespace assay
