#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "diff/inspector.h"
#include "diff/near_ties.h"
#include "diff/reference_run.h"

namespace assay {

/// Takes the device's values through a validated graph. Where a tensor is dumped they go on from
/// the dump, and elsewhere they are all the legal ones.
class Walker {
 public:
  /// `choose` is called at the first near tie of a condition.
  Walker(const Model& model, const DeviceRun& device, const DiffOptions& options,
         ReferenceRun& reference, std::function<TieChoices()> choose);

  /// Throws InvalidTest.
  std::vector<TensorFinding> walk(std::span<const Tensor> inputs);
  size_t tiesMet() const { return ties_met_; }

 private:
  using Values = std::vector<DeviceValue>;

  struct Branch {
    bool holds;
    bool is_known;
  };

  Values runBlock(const Place& place, Values inputs);
  BlockRun startRun(const Place& place);
  /// `last_reads` are the tensors that no later node reads.
  void runNode(BlockRun& run, NodeId id, const Demand& demand,
               std::span<const TensorId> last_reads);
  Values runOperator(const BlockRun& run, NodeId id, Demand demand, Values operands,
                     std::span<const ProducedTensor> products);
  Values runControlFlow(const BlockRun& run, NodeId id, Values operands);
  Branch branchOn(const LegalResults& condition);
  ProducedTensor produce(const BlockRun& run, TensorId tensor, NodeId id,
                         std::span<const DeviceValue> sources);
  void write(BlockRun& run, const ProducedTensor& produced, DeviceValue value);

  const Model& model_;
  const DeviceRun& device_;
  const DiffOptions& options_;
  ReferenceRun& reference_;
  std::function<TieChoices()> choose_;
  LegalEvaluator evaluator_;
  Inspector inspector_;
  TensorKeys keys_;
  VariablesOf<DeviceValue> variables_;
  std::optional<TieChoices> choices_;
  size_t ties_met_ = 0;
  /// The loop iterations past the longest of the reference.
  int64_t extra_iterations_ = 0;
};

}  // namespace assay
