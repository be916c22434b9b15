#pragma once

#include "fast/plan.h"
#include "ops/window.h"

namespace assay::fast {

/// A node of the block that is being planned, which has passed its checks.
class NodeView {
 public:
  NodeView(const PlanRequest& request, NodeId id)
      : request_(request), node_(request.block.node(id)), links_(request.block.nodes[id]) {}

  const Node& node() const { return node_; }
  Op op() const { return node_.op; }
  const Attributes& attributes() const { return node_.attributes; }
  Mode mode() const { return request_.mode; }
  bool ignoresNan() const { return node_.attributes.nan_mode == NanMode::Ignore; }

  std::span<const TensorId> inputIds() const { return links_.inputs; }
  const TensorDecl& input(size_t index) const {
    return request_.block.tensor(links_.inputs[index]);
  }
  const TensorDecl& output() const { return request_.block.tensor(links_.outputs[0]); }
  /// Empty unless the operand is a constant.
  const Tensor& constant(size_t index) const { return request_.constants[links_.inputs[index]]; }

  /// For a convolution or a pool.
  Window::Axes windowAxes() const {
    return windowAxesOf(op(), attributes(), input(0).shape, output().shape,
                        isPool(op()) ? Shape{} : input(1).shape);
  }

  /// Whether the operands from `first` on are all constants.
  bool hasConstantsFrom(size_t first) const {
    for (size_t i = first; i < links_.inputs.size(); ++i) {
      if (!constant(i)) return false;
    }
    return true;
  }

 private:
  const PlanRequest& request_;
  const Node& node_;
  const LinkedNode& links_;
};

}  // namespace assay::fast
