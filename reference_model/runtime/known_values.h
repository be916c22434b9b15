#pragma once

#include <unordered_map>

#include "graph/linked_block.h"
#include "ops/op_check.h"
#include "ops/op_context.h"

namespace assay {

/// The values of a block that need no input: its constants, and what shape operators make of those
/// and of static shapes.
class KnownValues {
 public:
  KnownValues(const LinkedBlock& block, Level level, Edition edition)
      : block_(block),
        environment_{.buffers = BufferPool(kMaxBytes), .edition = edition, .level = level} {}

  /// Computes the node's result if it is a shape operator that fails no check. To be called in
  /// topological order.
  void fold(NodeId id);
  bool isFolded(TensorId id) const { return folded_.contains(id); }
  /// Null unless the tensor is a constant or folded.
  const Tensor* valueOf(TensorId id) const;

  /// The node as its checks see it. It must name no missing tensor.
  OpCheck checkOf(NodeId id, std::vector<Diagnostic>& diagnostics) const;

 private:
  /// Far more than the shapes of any file take.
  static constexpr int64_t kMaxBytes = int64_t{1} << 40;

  const LinkedBlock& block_;
  KernelEnvironment environment_;
  std::unordered_map<TensorId, Tensor> folded_;
};

}  // namespace assay
