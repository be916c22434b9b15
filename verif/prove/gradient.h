// How one element of a tensor moves with the graph's inputs, near given values.
#pragma once

#include <vector>

#include "graph/linked_block.h"
#include "ops/op_context.h"
#include "ops/range.h"
#include "runtime/node_evaluator.h"

namespace assay {

/// A slope for each element of a tensor. Empty if all are 0.
using Slopes = std::vector<double>;

/// Works backwards through one block. It only guides a search, so it is rough: a maximum counts as
/// a mean, and nothing passes through control flow or variables.
class Gradient {
 public:
  /// `ranges` has the hull of each tensor. Both must outlive this.
  Gradient(const LinkedBlock& block, const std::vector<Range>& ranges, const Options& options,
           Edition edition);

  /// By input of the block. `values` has every tensor that `tensor` is made from. An elementwise
  /// operator's slope is taken across that share of its operand's range, so that a large share sees
  /// through saturation and rounding.
  std::vector<Slopes> of(TensorId tensor, int64_t element, const std::vector<Tensor>& values,
                         double share);

 private:
  class Step;

  const LinkedBlock& block_;
  const std::vector<Range>& ranges_;
  NodeEvaluator evaluator_;
  KernelEnvironment environment_;
  /// By tensor: whether it depends on an input.
  std::vector<bool> varies_;
};

}  // namespace assay
