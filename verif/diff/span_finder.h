#pragma once

#include <string>
#include <vector>

#include "diff/block_run.h"
#include "diff/device_run.h"
#include "diff/span.h"

namespace assay {

/// Walks back from a tensor of a block that is being run.
class SpanFinder {
 public:
  SpanFinder(const BlockRun& run, const DeviceRun& device, EnvelopeEvaluator& evaluator,
             const KnownFaults* known_faults)
      : run_(run), device_(device), evaluator_(evaluator), known_faults_(known_faults) {}

  /// The span of the tensor that has just been made. See Span for `has_intervals`.
  Span spanOf(TensorId tensor, Envelope expected, bool has_intervals) const;
  /// The names of a few dumped float tensors before it, whose fusion would make the device's values
  /// acceptable. Empty if there are none.
  std::vector<std::string> fusionThatFits(TensorId tensor, const DeviceTensor& actual) const;

 private:
  struct Extent {
    std::vector<NodeId> nodes;
    std::vector<TensorId> inputs;
  };

  /// Goes back to the nearest tensors that are dumped and not `fused`.
  Extent extentOf(TensorId tensor, const std::vector<TensorId>& fused) const;
  Span::Values inputsOf(const Extent& extent) const;
  bool fitsIfFused(TensorId tensor, const std::vector<TensorId>& fused,
                   const DeviceTensor& actual) const;

  const BlockRun& run_;
  const DeviceRun& device_;
  EnvelopeEvaluator& evaluator_;
  const KnownFaults* known_faults_;
};

}  // namespace assay
