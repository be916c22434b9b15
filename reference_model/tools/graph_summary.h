// What `tosa_assay inspect` tells about a graph without evaluating it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "ops/features.h"
#include "tosa_assay/diagnostic.h"
#include "tosa_assay/options.h"

namespace assay {

struct GraphSummary {
  Version version;
  std::string version_note;
  std::vector<TensorDecl> inputs;
  std::vector<TensorDecl> outputs;
  std::vector<TensorDecl> variables;
  /// How often each operator stands in the blocks that can be reached.
  std::map<std::string, int64_t> operators;

  /// The profiles that a target must have. With none here, either one will do.
  Features profiles = 0;
  Features extensions = 0;
  /// The lowest level whose limits the graph keeps; empty if it passes even those of NONE.
  std::string level;

  /// The static verdict, at the level and target of the options.
  GraphStatus status = GraphStatus::Valid;
  std::vector<Diagnostic> diagnostics;
  /// Some shapes are dynamic, so their checks have not been made.
  bool awaits_shapes = false;
};

GraphSummary summarize(const Graph& graph, const Options& options);
std::string formatSummary(const GraphSummary& summary);
std::string formatSummaryJson(const GraphSummary& summary);

}  // namespace assay
