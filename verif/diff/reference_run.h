#pragma once

#include <map>
#include <optional>
#include <span>

#include "bounds/metrics.h"
#include "diff/device_run.h"
#include "runtime/model.h"

namespace assay {

/// Thrown when the test is not VALID.
struct InvalidTest {
  GraphStatus status;
  std::vector<Diagnostic> diagnostics;
};

/// The model's own run of the whole graph, and how far the dumped tensors are from it. It is needed
/// only once the device's values have left the model's.
class ReferenceRun : private Observer {
 public:
  ReferenceRun(const Model& model, std::span<const Tensor> inputs, const DeviceRun& device)
      : model_(model), inputs_(inputs), device_(device) {}

  /// Runs the model within that much memory, unless that is done. Throws InvalidTest.
  void evaluate(int64_t max_memory);

  /// These need evaluate(). Nothing for a tensor that is on no path of the model.
  std::optional<Metrics> distanceOf(const TensorKey& key) const;
  /// The most iterations of any loop.
  int64_t longestLoop() const { return longest_loop_; }

 private:
  bool wants(const LinkedBlock& block, TensorId tensor) const override;
  void observe(const Place& place, TensorId tensor, Tensor& value) override;

  const Model& model_;
  std::span<const Tensor> inputs_;
  const DeviceRun& device_;
  mutable TensorKeys keys_;
  const LinkedBlock* entry_block_ = nullptr;
  bool is_evaluated_ = false;
  std::map<TensorKey, Metrics> distances_;
  int64_t longest_loop_ = 0;
};

}  // namespace assay
