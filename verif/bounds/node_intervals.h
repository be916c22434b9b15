// The parts of EnvelopeEvaluator.
#pragma once

#include <span>
#include <vector>

#include "bounds/envelope_evaluator.h"
#include "ops/op_def.h"

namespace assay {

/// The search for the intervals of one node's results.
struct NodeIntervals {
  const Node& node;
  std::span<const TensorDecl> outputs;
  NodeEvaluator& kernels;
  const OpDef& def;
  Variation variation;
  /// One way in which the node may read them: see operand_readings.h.
  std::vector<Envelope> operands;
  /// One for each result, with the model's value. The functions below add intervals and
  /// unconstrained elements.
  std::vector<Envelope> results;
  /// Whether a failed REQUIRE makes run() throw. It concerns only its own element if the operands
  /// are single values on which the model has none.
  bool heeds_requires = true;

  bool isDataOperand(size_t index) const { return isData(def.input(index).role); }

  /// These throw NoInterval unless the node is valid on those inputs.
  std::vector<Tensor> run(std::span<const Tensor> inputs, Mode mode) const;
  /// The same with every data operand and result as Fp32, and zero points of 0. The data is given.
  std::vector<Tensor> runOnFloats(const Node& twin, std::span<const Tensor> inputs,
                                  Mode mode) const;

  Accuracy accuracy(std::span<const Tensor> inputs) const;
  /// What Mode::Bounds gives for the specification's rule.
  std::vector<Tensor> bounds(std::vector<Tensor> inputs) const;
};

/// Some legal operands may make the node UNPREDICTABLE, so that nothing is known of its results.
struct NoInterval {};

/// How many alternatives are kept apart for a tensor of that many elements. More become their hull.
size_t maxParts(int64_t elements);

/// Whether the node rounds values to blocks, and gives their scales as a second result.
bool givesScalesApart(const Node& node);

/// A tensor of reals in the storage that kernels take for its type.
Tensor forKernels(const Tensor& reals);
std::vector<Tensor> valuesOf(std::span<const Envelope> envelopes);
/// Repeats elements along the axes of length 1.
Tensor broadcastTo(const Tensor& tensor, const Shape& shape);

/// For operands that are single values. `is_as_model` says that the model had the same.
void boundPoint(NodeIntervals& work, bool is_as_model);
void boundElementwise(NodeIntervals& work);
void boundIncreasing(NodeIntervals& work);
void boundMultilinear(NodeIntervals& work);
void boundLinear(NodeIntervals& work);
void boundIndexReduction(NodeIntervals& work);
/// Rounds `values` to blocks: single values and intervals alike. It spreads unconstrained elements
/// too. `chosen_scales` is as for EnvelopeEvaluator::bound.
void boundBlocks(NodeIntervals& work, const Envelope& values, const Tensor& chosen_scales);

/// Gives a function of a zero or an infinity the one result that its table of special values has.
void applySpecialValues(NodeIntervals& work);
/// Makes each element of the results unconstrained that depends on such an element of an operand.
void spreadUnconstrained(NodeIntervals& work);

}  // namespace assay
