#pragma once

#include "fast/anchor.h"
#include "fast/context.h"

namespace assay::fast {

/// Nodes that become one step: elementwise ones of the same size, and at most one Anchor. Only
/// the last node's result leaves the step. It grows backwards from that node.
class Fusion {
 public:
  Fusion(const PlanRequest& request, const Kernels& kernels, NodeId last);

  /// Each takes the node in if the epilogue's rows can suit it too. Nothing outside may read its
  /// result.
  bool addElementwise(NodeId id, size_t operand_count);
  bool addAnchor(NodeId id, std::unique_ptr<Anchor>& anchor);

  bool isAnchor(NodeId id) const { return id == anchor_id_; }
  /// Whether it computes anything, as opposed to only reshaping.
  bool computes() const;
  std::vector<NodeId> nodes() const;
  Step makeStep(const std::shared_ptr<Context>& context);

 private:
  struct Member {
    NodeId id;
    /// 0 for the Anchor.
    size_t operand_count;
  };

  /// `width` is 0 if any will do.
  bool admit(Member member, int64_t width, int64_t multiple_of_width);

  const PlanRequest& request_;
  const Kernels& kernels_;
  int64_t elements_;
  /// The last node first.
  std::vector<Member> members_;
  std::unique_ptr<Anchor> anchor_;
  NodeId anchor_id_ = kNone;
  int64_t width_ = 0;
  int64_t multiple_of_width_;
};

}  // namespace assay::fast
