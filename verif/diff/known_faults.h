#pragma once

#include <span>
#include <vector>

#include "bounds/envelope_evaluator.h"

namespace assay {

/// What a device is known to compute in place of some nodes. Its results are held to that.
class KnownFaults {
 public:
  virtual ~KnownFaults() = default;

  virtual bool alters(const LinkedBlock& block, NodeId id) const = 0;
  /// The legal results of a node that it alters.
  virtual std::vector<Envelope> evaluate(const LinkedBlock& block, NodeId id,
                                         std::span<const Envelope> operands,
                                         EnvelopeEvaluator& evaluator) const = 0;
  /// Called for each tensor once the device's value has taken the place of the expected one.
  virtual void note(const LinkedBlock& block, TensorId tensor, const Envelope& value) = 0;
};

}  // namespace assay
