#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/dynamic_shapes.h"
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
  VariableStore& variables() { return traverser_->variables(); }

  /// Applies to later runs, and must outlive them. Null removes it.
  void setObserver(Observer* observer);

  /// Keeps no reference to the inputs. If it throws, the variables are as they were before.
  /// With dynamic shapes, the graph is validated and planned again whenever those change.
  RunResult run(std::span<const Tensor> inputs);

 private:
  /// Makes the traverser that of the graph for these shapes. Variables keep their values.
  void useShapes(const InputShapes& shapes);

  std::shared_ptr<const Graph> graph_;
  Options options_;
  /// Only for a graph with dynamic shapes: those of the inputs, and the graph that they give.
  InputShapes shapes_;
  std::unique_ptr<const Graph> resolved_;
  std::unique_ptr<SubgraphTraverser> traverser_;
  Observer* observer_ = nullptr;
  std::vector<Diagnostic> static_diagnostics_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
};

}  // namespace assay
