#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/buffer_pool.h"
#include "core/edition.h"
#include "graph/linked_block.h"
#include "ops/accuracy.h"
#include "tosa_assay/options.h"

namespace assay {

struct NodeResult {
  GraphStatus status = GraphStatus::Valid;
  std::vector<Diagnostic> diagnostics;
  /// Empty tensors if the node is in error. After a failed REQUIRE they hold wrapped values.
  std::vector<Tensor> outputs;
};

/// Evaluates single nodes on supplied tensors, with all checks and with tuned kernels. One
/// evaluator keeps its threads and buffers from call to call. COND_IF and WHILE_LOOP need their
/// blocks, and so a SubgraphTraverser.
class NodeEvaluator {
 public:
  explicit NodeEvaluator(const Options& options = {}, Edition edition = Edition::Tosa10);
  ~NodeEvaluator();

  Edition edition() const;
  /// The pool that its results come from, which Options::max_memory limits.
  BufferPool& buffers();

  /// `outputs` declares the types and shapes of the results. Floats may come in either storage.
  NodeResult evaluate(const Node& node, std::span<const Tensor> inputs,
                      std::span<const TensorDecl> outputs, Mode mode = Mode::Normal);
  /// The same for a node of a block, with its diagnostics located there.
  NodeResult evaluate(const LinkedBlock& block, NodeId id, std::span<const Tensor> inputs,
                      Mode mode = Mode::Normal);

  /// The rule by which a device's results of a valid node are judged.
  Accuracy accuracy(const Node& node, std::span<const Tensor> inputs,
                    std::span<const TensorDecl> outputs);
  Accuracy accuracy(const LinkedBlock& block, NodeId id, std::span<const Tensor> inputs);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assay
