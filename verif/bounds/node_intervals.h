// The parts of EnvelopeEvaluator. docs/diff.md explains why each encloses every legal result.
#pragma once

#include <span>
#include <vector>

#include "bounds/envelope_evaluator.h"

namespace assay {

/// The work on one node.
struct NodeIntervals {
  const Node& node;
  std::span<const TensorDecl> outputs;
  /// As the node may read them: see asOperand.
  std::vector<Envelope> operands;
  NodeEvaluator& kernels;
  /// One for each result, with its value set. The functions below add intervals and unconstrained
  /// elements.
  std::vector<Envelope> results;

  /// These throw NoInterval unless the node is valid on those inputs.
  std::vector<Tensor> run(std::span<const Tensor> inputs, Mode mode) const;
  /// The same with every data operand and result as Fp32, and zero points of 0. The data is given.
  std::vector<Tensor> runOnFloats(const Node& twin, std::span<const Tensor> inputs,
                                  Mode mode) const;

  Accuracy accuracy(std::span<const Tensor> inputs) const;
};

/// Some legal operands may make the node UNPREDICTABLE, so that nothing is known of its results.
struct NoInterval {};

/// An envelope as the next operator may read it: widened to zero where it may be flushed and to
/// infinity where it may overflow, with a harmless point in place of each unconstrained element.
Envelope asOperand(const Envelope& envelope, bool may_flush);
/// A tensor of reals in the storage that kernels take for its type.
Tensor forKernels(const Tensor& reals);
std::vector<Tensor> valuesOf(std::span<const Envelope> envelopes);
/// Repeats elements along the axes of length 1.
Tensor broadcastTo(const Tensor& tensor, const Shape& shape);

/// For operands that are single values.
void boundPoint(NodeIntervals& work);
void boundElementwise(NodeIntervals& work);
void boundMonotone(NodeIntervals& work);
void boundMultilinear(NodeIntervals& work);
void boundFourier(NodeIntervals& work);
void boundArgmax(NodeIntervals& work);
/// For single values and intervals alike. It spreads unconstrained elements too.
void boundCastToBlocks(NodeIntervals& work);

/// Opens each element of the results that depends on an unconstrained element of an operand.
void spreadUnconstrained(NodeIntervals& work);

}  // namespace assay
