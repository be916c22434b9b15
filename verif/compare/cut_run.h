// What a backend gave for one cut.
#pragma once

#include <memory>

#include "compare/backend.h"
#include "compare/subgraph_extractor.h"
#include "diff/device_run.h"

namespace assay {

struct CutRun {
  Cut cut;
  /// The values that the cut's inputs are taken from.
  std::shared_ptr<const TensorValues> feed;
  /// None after a failure.
  TensorValues results;
  std::optional<BackendFailure> failure;
  /// What results are held to, where that is not the model's value for the same operands.
  TensorValues expected;
};

/// Whether each of `some` has the same bits in `all`.
bool agreesWith(const TensorValues& some, const TensorValues& all);

/// A cut's run as a run of the whole graph, in which the device was handed the results of the
/// operators outside the cut. Both arguments must outlive it.
class CutRunView : public DeviceRun {
 public:
  CutRunView(const LinkedBlock& block, const CutRun& cut_run);

  bool has(const TensorKey& key) const override;
  DeviceTensor load(const TensorKey& key) const override;
  Tensor fed(const TensorKey& key) const override;
  Tensor expected(const TensorKey& key) const override;

  /// kNone for a tensor of a nested block.
  static TensorId idOf(const TensorKey& key) { return key.isNested() ? kNone : key.tensor; }

 private:
  const CutRun& run_;
  /// By tensor.
  std::vector<bool> is_fed_;
};

}  // namespace assay
