#pragma once

#include <span>
#include <vector>

#include "bounds/envelope.h"
#include "runtime/node_evaluator.h"

namespace assay {

/// A node with its results declared.
struct DeclaredNode {
  const Node& node;
  std::span<const TensorDecl> outputs;
};

/// Finds every result that a compliant device may give for a node, for any operands within their
/// envelopes. With exact operands of integer types, that costs one evaluation.
class EnvelopeEvaluator {
 public:
  explicit EnvelopeEvaluator(const Options& options = {}, Edition edition = Edition::Tosa10)
      : kernels_(options, edition) {}

  /// One envelope for each result. They are unconstrained if the operands make the node
  /// UNPREDICTABLE or put it in error.
  std::vector<Envelope> evaluate(const DeclaredNode& node, std::span<const Envelope> operands);
  /// The same, if the model's results for the operands' values are already at hand. If the node
  /// gives values and their scales as two results, `chosen_scales` may be those that the device
  /// chose. The values are then bounded under them.
  std::vector<Envelope> bound(const DeclaredNode& node, std::span<const Envelope> operands,
                              std::span<const Tensor> results, const Tensor& chosen_scales = {});

  NodeEvaluator& kernels() { return kernels_; }

 private:
  NodeEvaluator kernels_;
};

/// The same elements, which count against the pool's limit for as long as they live.
Tensor counted(const Tensor& tensor, BufferPool& pool, std::string_view name);
/// Results of which nothing is known. Where `values` has none, their value is zero.
std::vector<Envelope> unconstrainedResults(std::span<const TensorDecl> outputs,
                                           std::span<const Tensor> values);
/// The declarations of a node's results.
std::vector<TensorDecl> declaredOutputs(const LinkedBlock& block, NodeId id);

}  // namespace assay
