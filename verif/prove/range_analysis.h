// Abstract interpretation of a graph: the range of every tensor and a finding on every REQUIRE,
// for all inputs in given ranges and for any number of runs.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "ops/range_context.h"
#include "prove/cases.h"
#include "runtime/subgraph_traverser.h"

namespace assay {

/// It stands for all checks that wait for an operand which is known only at run time.
inline constexpr Rule kRunTimeOperandsRule{"run-time-operands", CheckKind::Require,
                                           "an operand that is no constant may be illegal"};

/// The number of a block, as in SubgraphTraverser::allTraversers(), and a tensor of it.
using TensorPlace = std::pair<size_t, TensorId>;

/// A node of a graph, in a block that is numbered likewise.
struct NodePlace {
  size_t block;
  /// kNone for the block itself, which reads its outputs.
  NodeId node;

  auto operator<=>(const NodePlace&) const = default;
};

/// The part of a graph that is analysed.
class NodeSelection {
 public:
  /// The whole graph.
  NodeSelection() = default;
  /// All that the findings at these places depend on.
  NodeSelection(const SubgraphTraverser& graph, std::span<const NodePlace> places);

  /// Whether the analysis is complete at that place.
  bool covers(NodePlace place) const;

 private:
  /// By node of the entry block. Empty for the whole graph.
  std::vector<bool> entry_nodes_;
  bool has_other_blocks_ = true;
};

struct AnalysisSettings {
  Precision precision;
  /// How long a loop is followed iteration by iteration, in ranges computed. After that it goes to
  /// a fixed point.
  int64_t max_loop_work = 1 << 21;
  /// See RangeContext::Settings.
  int accumulator_bits = 0;
  /// Where to cut a tensor's cases more finely than the precision alone would.
  std::map<TensorPlace, Cuts> cuts;
  NodeSelection nodes;
  /// Called often. It may throw to end the analysis.
  std::function<void()> checkpoint;
  /// Shown the ranges of each tensor of the entry block.
  std::function<void(TensorId, const RangeTensor&)> observer;
};

struct NodeAnalysis {
  /// False if no input makes the node run, or it was left out.
  bool is_reached = false;
  /// A loop whose iterations were not followed to their end.
  bool may_not_end = false;
  std::vector<RequireFinding> findings;
  std::optional<AccumulatorRange> accumulator;
  /// By divided tensor of the block: its cases in which a check of this node may fail. Finer cases
  /// may prove the check, and a search can aim at them.
  std::map<TensorId, std::vector<Range>> suspect_cases;

  /// Null if the node has no such check, or is not reached.
  const RequireFinding* find(const Rule& rule) const;
};

struct BlockAnalysis {
  /// One for each node, and a last one for the block itself.
  std::vector<NodeAnalysis> nodes;
  /// By tensor, the range of all elements. It is empty for a constant.
  std::vector<Range> tensors;
};

struct GraphAnalysis {
  std::vector<BlockAnalysis> blocks;
  /// A loop or a variable went to a fixed point by widening, so more max_loop_work may help.
  bool has_widened = false;

  const NodeAnalysis& at(NodePlace place) const;
  NodeAnalysis& at(NodePlace place);
};

/// For a graph with static shapes that validation found VALID. The inputs are in the entry block's
/// order. Variables start from the values that the graph declares.
GraphAnalysis analyseRanges(const SubgraphTraverser& graph, const Options& options,
                            std::span<const RangeTensor> inputs, const AnalysisSettings& settings);

}  // namespace assay
