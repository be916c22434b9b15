// Where floats become integers or booleans, a small error may give another value altogether. The
// trials alone would miss most such near ties, so their spread is carried through as an interval.
#pragma once

#include <span>
#include <vector>

#include "bounds/sampler.h"

namespace assay {

/// Whether a node turns floats into whole numbers, or any values into booleans or positions.
bool isDiscontinuous(const Node& node, DType input, DType output);

struct Margins {
  /// One for each result, or none.
  std::vector<Envelope> results;
  double source_noise = 0;
};

/// What the operands' margins allow, if the node's results need that.
Margins carryMargins(const SampledNode& node, std::span<const SampledOperand> operands,
                     EnvelopeEvaluator& evaluator);

/// Gives a result's samples their margin. `carried` is from carryMargins, and may be empty.
void setMargin(Envelope carried, const Tensor& model, Samples& samples);

/// Makes the first two trials break some near ties in opposite ways, so that later operators see
/// what that does. Where there are many more, all trials break some by chance.
void breakNearTies(const Envelope& margin, std::span<Tensor, 2> trials);

}  // namespace assay
