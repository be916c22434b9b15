// Operators that compute their result a tile at a time, for a Program to carry on from.
#pragma once

#include "fast/node_view.h"
#include "fast/program_builder.h"

namespace assay::fast {

class Producer {
 public:
  virtual ~Producer() = default;

  /// The length of the rows that its tiles are cut from.
  virtual int64_t width() const = 0;
  /// Starts the program, and returns the node's result. Its operands are the step's first inputs.
  virtual Value begin(ProgramBuilder& builder) const = 0;
  /// Feeds all tiles to the run, or makes the run fail.
  virtual void produce(std::span<const Tensor* const> inputs, ProgramRun& run,
                       Workspace& workspace) const = 0;
};

/// Each gives null for a node that it cannot compute.
std::unique_ptr<Producer> makeConvolution(const NodeView& node, const Kernels& kernels);
std::unique_ptr<Producer> makeMatmul(const NodeView& node, const Kernels& kernels);
std::unique_ptr<Producer> makeDepthwise(const NodeView& node);
std::unique_ptr<Producer> makePool(const NodeView& node);
std::unique_ptr<Producer> makeReduction(const NodeView& node);
std::unique_ptr<Producer> makeResize(const NodeView& node);
std::unique_ptr<Producer> makeBlockScaledProduct(const NodeView& node, const Kernels& kernels);
/// What a convolution's or a matrix product's producer needs for fp8 and block-scaled operands.
std::unique_ptr<Producer> withDecoding(const NodeView& node, std::unique_ptr<Producer> sums);
/// For Mode::Bounds, given the node's own producer.
std::unique_ptr<Producer> makeBound(const NodeView& node, std::unique_ptr<Producer> sums);

}  // namespace assay::fast
