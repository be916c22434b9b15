// The tuned overlay's one entry point: how a block's nodes are grouped into steps, and which of
// those have a tuned kernel.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/linked_block.h"
#include "ops/op_context.h"

namespace assay {
namespace fast {
struct Context;
}

/// Does the work of one node or of several fused ones.
class TunedKernel {
 public:
  virtual ~TunedKernel() = default;
  /// For --timing, such as "conv2d int8 avx2".
  virtual std::string name() const = 0;
  /// Computes the step's outputs from its inputs, with the bits that the plain kernels would give.
  /// Returns false if a REQUIRE may have failed, or if these values are not for this kernel; the
  /// plain kernels then evaluate the step's nodes, and explain.
  virtual bool run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                   BufferPool& buffers) = 0;
};

struct Step {
  /// In topological order.
  std::vector<NodeId> nodes;
  /// What the nodes read from outside the step, and what they make that is needed outside it.
  /// For a step without a kernel, these are the lists of its one node.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::unique_ptr<TunedKernel> kernel;
};

struct PlanRequest {
  const LinkedBlock& block;
  Mode mode;
  /// The nodes to schedule, in topological order. The anchors of `constants` are not among them.
  std::span<const NodeId> nodes;
  /// By tensor: the value if it is the same in every evaluation, or else empty. A float constant
  /// keeps its declared storage here, also in precise mode, and may reach TunedKernel::run so.
  std::span<const Tensor> constants;
  /// By tensor: whether it is a constant, or is computed from constants alone.
  const std::vector<bool>& fixed;
  /// By tensor: whether it must exist whatever is fused, as an output or for an observer.
  const std::vector<bool>& kept;
  /// By node: whether it passed all checks for good and touches no variable. Other nodes get a step
  /// of their own without a kernel, and keep their order among themselves.
  const std::vector<bool>& tunable;
};

/// An instruction set and threads. One overlay serves all blocks of a graph.
class Overlay {
 public:
  /// Throws a CannotRun if this processor lacks the instruction set that was asked for.
  Overlay(KernelSet kernels, int threads, const std::function<void()>& checkpoint = {});
  ~Overlay();

  /// Steps that cover the requested nodes, in an order in which they can run. Takes linear time.
  std::vector<Step> plan(const PlanRequest& request);

 private:
  /// Null for the plain kernels. Each step's kernel shares it.
  std::shared_ptr<fast::Context> context_;
};

/// Whether tuned kernels know the types and ranks that 1.1 adds to the operator.
bool isTunedForDraft(Op op);

/// The kernel sets that this processor can run, Plain first.
std::vector<KernelSet> availableKernelSets();

}  // namespace assay
