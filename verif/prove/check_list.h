// The checks of a graph, and what is known about each so far.
#pragma once

#include <map>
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

class CheckList {
 public:
  CheckList() = default;
  /// The checks of all nodes, in the order of evaluation. Without an analysis, all are open.
  CheckList(const SubgraphTraverser& graph, const GraphAnalysis* analysis);

  const std::vector<Check>& all() const { return checks_; }
  bool hasOpen() const { return open_count_ > 0; }

  /// Takes over what another analysis, of those nodes, proves or narrows.
  void refine(const GraphAnalysis& analysis, const NodeSelection& nodes);
  /// The position of the check that a diagnostic of the model is about. One is added if need be.
  size_t find(const Diagnostic& diagnostic);
  void fail(size_t position, const Diagnostic& diagnostic, size_t witness);

  /// For the report. `has_widened` is that of the most thorough analysis.
  std::vector<ProofCheck> describe(const SubgraphTraverser& graph, bool has_widened) const;

 private:
  void add(Check check);

  std::vector<Check> checks_;
  /// The positions of the checks that the first analysis left open, by block and node as the model
  /// names them.
  std::map<std::pair<std::string, int>, std::vector<size_t>> unproved_;
  int64_t open_count_ = 0;
};

NodeLabel labelOf(const SubgraphTraverser& graph, NodePlace place);

}  // namespace assay
