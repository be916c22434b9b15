// One operator with its operands: what a fault strikes.
#pragma once

#include <span>
#include <vector>

#include "cause/box.h"
#include "diff/span.h"

namespace assay {

/// A copy is cheap, as it shares its tensors. A fault alters a copy and evaluates that.
struct Operation {
  Node node;
  std::vector<Envelope> operands;
  std::vector<TensorDecl> outputs;
  /// Which output is meant.
  size_t slot = 0;
  /// The part of that output which is meant: all, unless the operator could not be cropped to it.
  Box kept;
  /// That part, with no fault.
  Envelope result;
  EnvelopeEvaluator* evaluator = nullptr;

  Op op() const { return node.op; }
  const Tensor& operand(size_t index) const { return operands[index].value; }
  DType type() const { return result.value.type(); }
  const Shape& shape() const { return result.value.shape(); }
  bool isConvolution() const;
  bool isMatmul() const { return op() == Op::Matmul || op() == Op::MatmulT; }
  /// A convolution or a matrix product: operands 0 and 1 are the factors.
  bool sumsProducts() const { return isConvolution() || isMatmul(); }
  /// One whose window is in its attributes.
  bool isPool() const { return op() == Op::AvgPool2d || op() == Op::MaxPool2d; }
  /// Whether the operands broadcast against each other, element by element.
  bool isElementwise() const;

  /// The legal results of the node and operands as they are now. Like a device, it goes on after a
  /// failed REQUIRE. Every element is open if the node is in error.
  Envelope evaluate() const;
  /// A result of these integers, which keep their low bits. What was open stays so.
  Envelope resultOf(std::span<const int64_t> values) const;
  void setOperand(size_t index, std::span<const int64_t> values);
  /// Roughly the number of multiplications and copies that evaluate() takes.
  int64_t cost() const;
};

/// The operation that makes one output of a node of a span.
Operation operationOf(const Span& span, NodeId id, size_t slot = 0);
/// A valid node on exact operands, evaluated. The evaluator must outlive the result.
Operation operationOf(const Node& node, std::span<const Tensor> inputs,
                      std::span<const TensorDecl> outputs, EnvelopeEvaluator& evaluator);

}  // namespace assay
