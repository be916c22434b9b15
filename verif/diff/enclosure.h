// The parts of EnvelopeEvaluator. docs/diff.md explains why each encloses every legal result.
#pragma once

#include <span>
#include <vector>

#include "diff/envelope_evaluator.h"

namespace assay {

/// The work on one node.
struct Enclosure {
  const Node& node;
  std::span<const TensorDecl> outputs;
  /// As the node may read them: see asOperand.
  std::vector<Envelope> operands;
  NodeEvaluator& kernels;
  /// One for each result, with its value set. The functions below add intervals and open elements.
  std::vector<Envelope> results;

  /// These throw LeftOpen unless the node is valid on those inputs.
  std::vector<Tensor> run(std::span<const Tensor> inputs, Mode mode) const;
  /// The same with every data operand and result as Fp32, and zero points of 0. The data is given.
  std::vector<Tensor> runOnFloats(const Node& twin, std::span<const Tensor> inputs,
                                  Mode mode) const;

  Accuracy accuracy(std::span<const Tensor> inputs) const;
};

/// Some legal operands may make the node UNPREDICTABLE, so that nothing is known of its results.
struct LeftOpen {};

/// An envelope as the next operator may read it: widened to zero where it may be flushed and to
/// infinity where it may overflow, with a harmless point in place of each open element.
Envelope asOperand(const Envelope& envelope, bool may_flush);
/// A tensor of reals in the storage that kernels take for its type.
Tensor forKernels(const Tensor& reals);
std::vector<Tensor> valuesOf(std::span<const Envelope> envelopes);
/// Repeats elements along the axes of length 1.
Tensor broadcastTo(const Tensor& tensor, const Shape& shape);

/// For operands that are single values.
void enclosePoint(Enclosure& work);
void encloseElementwise(Enclosure& work);
void encloseMonotone(Enclosure& work);
void encloseMultilinear(Enclosure& work);
void encloseFourier(Enclosure& work);
void encloseArgmax(Enclosure& work);
/// For single values and intervals alike. It spreads open elements too.
void encloseCastToBlocks(Enclosure& work);

/// Opens each element of the results that depends on an open element of an operand.
void spreadOpenElements(Enclosure& work);

}  // namespace assay
