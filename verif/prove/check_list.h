// The checks of a graph, and what is known about each so far.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "prove/proof.h"
#include "prove/range_analysis.h"

namespace assay {

struct Check {
  NodePlace place;
  RequireFinding finding;
  /// Its id and its node, as the model reports them. Once it fails, this is the model's report.
  Diagnostic diagnostic;
  bool is_reached = true;
  /// Set once it fails.
  std::optional<size_t> witness;

  bool isOpen() const { return !finding.holds && !witness; }
  bool isAboutWidth() const { return finding.rule == &kAccumulatorBitsRule; }
};

/// The checks of all nodes, in the order of evaluation. Without an analysis, all are open.
std::vector<Check> listChecks(const SubgraphTraverser& graph, const GraphAnalysis* analysis);

/// Takes over what another analysis, of the given nodes, proves or narrows.
void refineChecks(std::vector<Check>& checks, const SubgraphTraverser& graph,
                  const GraphAnalysis& analysis, const std::vector<bool>& nodes);

/// The check that a diagnostic of the model is about. One is added if there is none.
Check& checkFor(std::vector<Check>& checks, const Diagnostic& diagnostic);

/// For the report. `has_widened` is that of the most thorough analysis.
std::vector<ProofCheck> describeChecks(const std::vector<Check>& checks,
                                       const SubgraphTraverser& graph, bool has_widened);
NodeLabel labelOf(const SubgraphTraverser& graph, NodePlace place);

}  // namespace assay
