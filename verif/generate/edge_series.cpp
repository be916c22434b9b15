#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "core/text.h"
#include "generate/case_series.h"
#include "generate/edges.h"
#include "generate/node_draft.h"

namespace assay::generate {
namespace {

/// Leaves out an edge whose lengths an earlier case of its row has, as where a count of input
/// elements is that of the result too.
std::vector<Edge> edgesThatNeedCases(const Selection& selection) {
  std::vector<Edge> edges = edgesOf(selection);
  std::map<const TypeRow*, std::set<std::pair<Dimension, int64_t>>> counts;
  std::erase_if(edges, [&](const Edge& edge) {
    if (!edge.outline) return true;
    const EdgeLength& wanted = edge.lengths.front();
    // One element past an edge shows only in values that were drawn for it.
    if (!countsElements(wanted.dimension) || wanted.length == wanted.period + 1) return false;
    std::set<std::pair<Dimension, int64_t>>& reached = counts[edge.row.types];
    const auto next = reached.lower_bound({wanted.dimension, wanted.range.lowest});
    if (next != reached.end() && *next <= std::pair(wanted.dimension, wanted.range.highest))
      return true;
    for (const Extent& extent : extentsOf(*edge.outline))
      reached.emplace(extent.dimension, extent.length);
    return false;
  });
  return edges;
}

/// Such as "conv2d/conv2d_int8_int8_int32_int32_rows_past_64".
std::string caseNameOf(const Edge& edge) {
  std::string name = fmt::format("{0}/{0}_", nameOf(edge.row.def->op));
  for (const char letter : edge.row.name() + "/" + edge.name()) {
    const bool is_separator = std::string_view("/=,").find(letter) != std::string_view::npos;
    name += letter == '>' ? "_past_" : std::string(1, is_separator ? '_' : letter);
  }
  return toLower(name);
}

class EdgeMaker {
 public:
  EdgeMaker(const Selection& selection, uint64_t seed)
      : selection_(selection),
        seed_(seed),
        edges_(edgesThatNeedCases(selection)),
        evaluator_(selection.options(), selection.edition) {}

  int64_t count() const { return std::ssize(edges_); }

  /// Few elements may lie past an edge, and by chance equal those at the start. Then the values
  /// are drawn again. If no draw tells them apart, as in a long sum of fp16, the last is kept.
  GeneratedCase make(int64_t number) {
    const Edge& edge = edges_[number];
    // A single boolean is often right by chance.
    const int draws = edge.outline->outputs.front().type == DType::Bool ? 60 : 12;
    const std::string name = caseNameOf(edge);
    Random random(seed_, name);
    for (int draw = 1;; ++draw) {
      NodeDraft draft{*edge.outline, random, evaluator_.kernels(), selection_.chip, Stimulus::Edge};
      fillEdge(draft, edge);
      if (draw < draws && !isReached(draft.node, edge)) continue;
      GeneratedCase test = caseOf(draft.node, edge, name);
      if (test.computeExpected()) return test;
      if (draw == 2 * draws)
        throw CannotRun(
            fmt::format("the case {} could not be made\n{}", name, describe(test.diagnostics)));
    }
  }

 private:
  bool isReached(const NodeText& node, const Edge& edge) {
    std::vector<Envelope> operands;
    operands.reserve(node.inputs.size());
    for (const TensorText& operand : node.inputs) operands.push_back({samples::valueOf(operand)});
    const Operation operation = operationOf({.op = node.op, .attributes = node.attributes},
                                            operands, declaredResults(node), evaluator_);
    return reaches(operation, extentsOf(node), edge);
  }

  GeneratedCase caseOf(const NodeText& node, const Edge& edge, const std::string& name) const {
    GeneratedCase test{samples::SampleGraph(node)};
    test.name = name;
    test.op = node.op;
    test.tag = std::string(kEdgeTag) + edge.name();
    test.graph.version = versionOf(selection_.edition);
    test.options = selection_.options();
    for (size_t i = 1; windowOf(node.op) && i < node.inputs.size(); ++i) test.makeConstant(i);
    return test;
  }

  Selection selection_;
  uint64_t seed_;
  std::vector<Edge> edges_;
  EnvelopeEvaluator evaluator_;
};

}  // namespace

CaseSeries edgeSeries(const Selection& selection, uint64_t seed) {
  const auto maker = std::make_shared<EdgeMaker>(selection, seed);
  return {maker->count(), false, [maker](int64_t number) { return maker->make(number); }};
}

}  // namespace assay::generate
