#include <fmt/format.h>

#include <memory>

#include "core/elements.h"
#include "core/text.h"
#include "generate/case_series.h"
#include "generate/values.h"
#include "graph/subgraph.h"
#include "testcase/random_inputs.h"
#include "testcase/test_case.h"
#include "testcase/test_locator.h"

namespace assay::generate {
namespace {

/// What a layer is fed, round after round: the network's own values, and then other ones.
constexpr auto kRounds = std::to_array<std::pair<std::string_view, Style>>(
    {{"own", Style::Spread}, {"limits", Style::Limits}, {"spread", Style::Spread}});

class LayerMaker {
 public:
  LayerMaker(const Selection& selection, uint64_t seed, const Path& network)
      : selection_(selection), seed_(seed), test_({locateTest(network), selection.options()}) {
    withFileName(test_.descriptor().graphPath(), [&] { run(); });
    findLayers();
  }

  int64_t usualCount() const { return std::ssize(layers_) * std::ssize(kRounds); }

  GeneratedCase make(int64_t number) const {
    const std::vector<NodeId>& nodes = layers_[number % std::ssize(layers_)];
    const int64_t round = number / std::ssize(layers_);
    const auto [stimulus, style] = kRounds[round == 0 ? 0 : 2 - round % 2];
    GeneratedCase test = cut(nodes);
    test.name = toLower(fmt::format("{0}/{0}_node{1}{2}_{3}_{4}", nameOf(*test.op), nodes.front(),
                                    nodes.size() > 1 ? "_fused" : "", stimulus, round));
    test.tag = fmt::format("layer:{}", stimulus);
    Random random(seed_, test.name);
    // New values may overflow, or be no index. Shuffled ones keep the range that the layer expects.
    for (const bool is_drawn : {true, false}) {
      if (round == 0) break;
      GeneratedCase varied = test;
      for (Tensor& input : varied.inputs) {
        std::vector<double> values =
            is_drawn ? drawValues(random, input.type(), style, input.size()) : realsOf(input);
        random.shuffle(values);
        input = samples::valueOf({input.type(), input.shape(), std::move(values)});
      }
      if (varied.computeExpected()) return varied;
    }
    test.computeExpected();
    return test;
  }

 private:
  void run() {
    if (test_.model().status() == GraphStatus::Valid && test_.descriptor().source.empty())
      test_.setInputs(InputGenerator(test_.model(), {.seed = seed_}).draw());
    const Evaluation result = recordTensors(test_.model(), test_.inputs(), values_);
    if (result.status == GraphStatus::Valid) return;
    throw CannotRun(fmt::format("the network is {}, so no tests were made of it\n{}",
                                nameOf(result.status), describe(result.diagnostics)));
  }

  bool canStandAlone(NodeId id) const {
    const LinkedBlock& block = test_.model().traverser().linked();
    const LinkedNode& node = block.nodes[id];
    const auto is_plain = [&](TensorId tensor) {
      const TensorDecl& declared = block.tensor(tensor);
      return !declared.is_variable && (declared.type != DType::Shape || block.isConstant(tensor));
    };
    return !node.inputs.empty() && block.node(id).attributes.blocks.empty() &&
           std::ranges::all_of(node.inputs, is_plain) &&
           std::ranges::all_of(node.outputs, is_plain);
  }

  /// The integer RESCALE or CLAMP that alone reads the node's result: what an NPU fuses with it.
  NodeId epilogueOf(NodeId id) const {
    const LinkedBlock& block = test_.model().traverser().linked();
    const TensorId result = block.nodes[id].outputs.front();
    const std::vector<NodeId>& readers = block.tensors[result].consumers;
    if (readers.size() != 1 || isFloat(block.tensor(result).type) || !canStandAlone(readers[0]))
      return kNone;
    const Node& reader = block.node(readers[0]);
    const auto is_inexact = [](const Node& node) {
      return node.attributes.rounding_mode == RoundingMode::InexactRound;
    };
    const bool is_exact = !is_inexact(reader) && !is_inexact(block.node(id));
    const bool requantises =
        defOf(reader).hasInput(Role::Multiplier) || hasAttribute(reader.op, "max_val");
    return is_exact && requantises ? readers[0] : kNone;
  }

  /// Each operator alone, where all bits of its result show, and each sum with its epilogue.
  void findLayers() {
    const LinkedBlock& block = test_.model().traverser().linked();
    for (const NodeId id : block.order) {
      const auto has_type = [&](TensorId tensor) {
        return selection_.has(block.tensor(tensor).type);
      };
      if (!canStandAlone(id) || !selection_.has(block.node(id).op) ||
          std::ranges::none_of(block.nodes[id].inputs, has_type))
        continue;
      std::vector<NodeId> nodes{id};
      GeneratedCase alone = cut(nodes);
      if (!selection_.chip.admits(alone.graph) || !alone.computeExpected()) continue;
      layers_.push_back(nodes);
      if (!defOf(block.node(id)).sumsProducts()) continue;
      for (NodeId next = epilogueOf(id); next != kNone; next = epilogueOf(next))
        nodes.push_back(next);
      if (nodes.size() > 1 && selection_.chip.admits(cut(nodes).graph)) layers_.push_back(nodes);
    }
  }

  GeneratedCase cut(const std::vector<NodeId>& nodes) const {
    const LinkedBlock& block = test_.model().traverser().linked();
    Graph graph{test_.graph().version,
                {cutSubgraph(block, nodes, block.nodes[nodes.back()].outputs)}};
    std::vector<Tensor> inputs;
    for (const std::string& name : graph.blocks.front().inputs)
      inputs.push_back(values_[block.find(name)]);
    GeneratedCase test(samples::SampleGraph(std::move(graph), std::move(inputs)));
    test.op = block.node(nodes.front()).op;
    test.options = selection_.options();
    return test;
  }

  Selection selection_;
  uint64_t seed_;
  TestCase test_;
  std::vector<Tensor> values_;
  std::vector<std::vector<NodeId>> layers_;
};

}  // namespace

CaseSeries layerSeries(const Selection& selection, uint64_t seed, const Path& network) {
  const auto maker = std::make_shared<LayerMaker>(selection, seed, network);
  return {maker->usualCount(), true, [maker](int64_t number) { return maker->make(number); }};
}

}  // namespace assay::generate
