// One operator with its operands: what an edit is applied to.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bounds/envelope_evaluator.h"
#include "cause/box.h"
#include "ops/op_def.h"
#include "ops/window.h"

namespace assay {

/// How much of a result is worked out.
enum class Detail : uint8_t { Value, Intervals };

/// A copy is cheap, as it shares its tensors.
struct Operation {
  /// It names no tensors.
  Node node;
  std::vector<Envelope> operands;
  std::vector<TensorDecl> outputs;
  /// Which output is meant.
  size_t slot = 0;
  /// The part of that output which is meant: all, unless the operator could not be cropped to it.
  Box kept;
  /// That part, with no edit.
  Envelope result;
  EnvelopeEvaluator* evaluator = nullptr;

  Op op() const { return node.op; }
  const OpDef& def() const { return findOperator(node.op)->formFor(outputs.size()); }
  const Tensor& operand(size_t index) const { return operands[index].value; }
  Role roleOf(size_t index) const { return def().input(index).role; }
  DType type() const { return outputs[slot].type; }
  const Shape& shape() const { return kept.size; }
  bool isElementwise() const { return def().family == Family::Elementwise; }
  /// Whether it has a window, and the attributes say where that lies.
  bool hasWindow() const { return def().window && !def().window.is_in_operands; }
  /// For one that has a window. The axes of its input are the last of these.
  Window::Axes windowAxes() const;
  /// The stored value of the zero point of an operand, or 0 if it has none.
  double zeroPointOf(size_t index) const;

  /// The legal results of the node and operands as they are now. Like a device, it goes on after a
  /// failed REQUIRE. It has no value if the node is in error.
  Envelope evaluate(Detail detail = Detail::Intervals) const;
  /// Roughly the number of multiplications and copies that evaluate() takes.
  int64_t cost() const;
};

/// One output of a node, evaluated. The evaluator must outlive the result.
Operation operationOf(const Node& node, std::vector<Envelope> operands,
                      std::vector<TensorDecl> outputs, EnvelopeEvaluator& evaluator,
                      size_t slot = 0, Detail detail = Detail::Intervals);

}  // namespace assay
