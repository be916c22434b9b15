// What a backend gave for one cut.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "bounds/tolerance.h"
#include "compare/backend.h"
#include "compare/cutter.h"
#include "diff/device_run.h"

namespace assay {

struct Observation {
  Cut cut;
  /// The values that the cut's inputs are taken from.
  std::shared_ptr<const TensorValues> feed;
  /// None after a failure.
  TensorValues results;
  std::optional<BackendFailure> failure;
  /// What results are held to, where that is not the model's value for the same operands.
  TensorValues expected;
  /// The limits that apply in place of the specification's.
  std::vector<Tolerance> tolerances;
};

/// Whether each of `some` has the same bits in `all`.
bool agreesWith(const TensorValues& some, const TensorValues& all);

/// An observation as a run of the whole graph, in which the device was handed the results of the
/// operators outside the cut. Both arguments must outlive it.
class ObservedRun : public DeviceRun {
 public:
  ObservedRun(const LinkedBlock& block, const Observation& observation);

  bool has(const std::string& key) const override;
  DeviceTensor load(const std::string& key) const override;
  Tensor fed(const std::string& key) const override;
  Tensor expected(const std::string& key) const override;

 private:
  /// kNone for a tensor of a nested block.
  TensorId idOf(const std::string& key) const;

  const Observation& observation_;
  std::unordered_map<std::string, TensorId> ids_;
  /// By tensor.
  std::vector<bool> is_fed_;
};

}  // namespace assay
