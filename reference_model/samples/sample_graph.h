#pragma once

#include <string_view>
#include <vector>

#include "samples/node_text.h"
#include "tosa_assay/diagnostic.h"

namespace assay::samples {

Tensor valueOf(const TensorText& text);

/// A graph with all that it takes to judge it.
struct SampleGraph {
  /// The graph of one node, which comes last. Its operands are named in0, in1 and so on, and its
  /// results out0 and on. The blocks of control flow pass their inputs on, and a loop never turns.
  SampleGraph(const NodeText& node);
  SampleGraph(Graph whole, std::vector<Tensor> values)
      : graph(std::move(whole)), inputs(std::move(values)) {}

  Graph graph;
  std::vector<Tensor> inputs;
  Options options;
  bool evaluate = true;

  Block& main() { return graph.blocks.front(); }
  TensorDecl& tensor(std::string_view name);
};

struct SampleResult {
  GraphStatus status;
  std::vector<Diagnostic> diagnostics;
  std::vector<Tensor> outputs;
};

/// Whether a .tosa file can hold the graph as it is.
bool fitsFile(const Graph& graph);
/// Writes the graph as a .tosa file, reads that, and judges it on one thread.
SampleResult judge(const SampleGraph& example);

}  // namespace assay::samples
