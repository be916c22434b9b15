// The anchor of a fusion: the operator that computes its result a tile at a time, for an Epilogue
// of elementwise operators to carry on from.
#pragma once

#include "fast/epilogue_builder.h"
#include "fast/node_view.h"

namespace assay::fast {

class Anchor {
 public:
  virtual ~Anchor() = default;

  /// The length of the rows that its tiles are cut from.
  virtual int64_t width() const = 0;
  /// Starts the epilogue, and returns the node's result. Its operands are the step's first inputs.
  virtual Value begin(EpilogueBuilder& builder) const = 0;
  /// Feeds all tiles to the run, or makes the run fail.
  virtual void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
                       Workspace& workspace) const = 0;
};

/// Each gives null for a node that it cannot compute.
std::unique_ptr<Anchor> makeConvolution(const NodeView& node, const Kernels& kernels);
std::unique_ptr<Anchor> makeMatmul(const NodeView& node, const Kernels& kernels);
std::unique_ptr<Anchor> makeDepthwise(const NodeView& node);
std::unique_ptr<Anchor> makePool(const NodeView& node);
std::unique_ptr<Anchor> makeReduction(const NodeView& node);
std::unique_ptr<Anchor> makeResize(const NodeView& node);
std::unique_ptr<Anchor> makeBlockScaledProduct(const NodeView& node, const Kernels& kernels);
/// What a convolution's or a matrix product's anchor needs for fp8 and block-scaled operands.
std::unique_ptr<Anchor> withDecoding(const NodeView& node, std::unique_ptr<Anchor> sums);
/// For Mode::Bounds, given the node's own anchor.
std::unique_ptr<Anchor> makeBound(const NodeView& node, std::unique_ptr<Anchor> sums);

}  // namespace assay::fast
