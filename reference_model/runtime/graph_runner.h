#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/subgraph_traverser.h"
#include "tosa_assay/model.h"

namespace assay {

/// A graph inside another program: what Model and the Python package are made of. One thread at a
/// time may use it, and any number of runners may share one graph.
class GraphRunner {
 public:
  GraphRunner(std::shared_ptr<const Graph> graph, const Options& options);

  const std::vector<TensorInfo>& inputs() const { return inputs_; }
  const std::vector<TensorInfo>& outputs() const { return outputs_; }
  const std::vector<Diagnostic>& staticDiagnostics() const { return static_diagnostics_; }
  VariableStore& variables() { return traverser_.variables(); }

  /// Applies to later runs, and must outlive them. Null removes it.
  void setObserver(Observer* observer);

  /// Keeps no reference to the inputs. If it throws, the variables are as they were before.
  RunResult run(std::span<const Tensor> inputs);

 private:
  std::shared_ptr<const Graph> graph_;
  SubgraphTraverser traverser_;
  Observer* observer_ = nullptr;
  std::vector<Diagnostic> static_diagnostics_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
};

}  // namespace assay
