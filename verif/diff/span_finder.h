#pragma once

#include <optional>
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
             Span::Adjust adjust)
      : run_(run), device_(device), evaluator_(evaluator), adjust_(std::move(adjust)) {}

  /// The span of the tensor that has just been made, and whose envelope is in the run's values.
  Span spanOf(TensorId tensor) const;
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
  /// Nothing if an input has been released and its file has gaps.
  std::optional<Span> evaluate(TensorId tensor, const std::vector<TensorId>& fused) const;
  bool fitsIfFused(TensorId tensor, const std::vector<TensorId>& fused,
                   const DeviceTensor& actual) const;

  const BlockRun& run_;
  const DeviceRun& device_;
  EnvelopeEvaluator& evaluator_;
  Span::Adjust adjust_;
};

/// Whether the mean error allowed is more than that share of the values' mean magnitude.
bool isWiderThan(double share, const Envelope& envelope);

}  // namespace assay
