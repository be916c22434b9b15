// Random graphs, which grow by one node at a time.
#include <fmt/format.h>

#include <memory>

#include "core/shape.h"
#include "generate/case_series.h"
#include "generate/graph_draft.h"

namespace assay::generate {
namespace {

constexpr int64_t kUsualGraphs = 200;
constexpr IntegerRange kNodeCounts{4, 16};
constexpr IntegerRange kResultSizes{24, 6000};

class GraphGrower {
 public:
  GraphGrower(const Menu& menu, const Chip& chip, GraphDraft& graph, Random& random)
      : menu_(menu), chip_(chip), graph_(graph), random_(random) {}

  void grow() {
    addFirstInput();
    const int64_t wanted = random_.between(kNodeCounts.lowest, kNodeCounts.highest);
    int64_t added = 0;
    for (int64_t tries = 0; added < wanted && tries < 12 * wanted; ++tries)
      added += tryNode() ? 1 : 0;
    // An output that is also read must outlive its readers.
    for (Value& value : graph_.values()) value.is_output = random_.oneIn(10);
  }

 private:
  int64_t drawChannels() {
    return std::min(random_.pick<int64_t>({3, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33}),
                    chip_.limits[Dimension::Channels]);
  }

  void addFirstInput() {
    std::vector<DType> types;
    for (const auto& [type, operators] : menu_)
      types.insert(types.end(),
                   type == DType::Int8                           ? 16
                   : type == DType::Int16 || type == DType::Fp32 ? 3
                                                                 : 1,
                   type);
    const DType type = random_.pick(types);
    Shape shape{1, std::min(random_.between(4, 9), chip_.limits[Dimension::Rows]),
                std::min(random_.between(4, 9), chip_.limits[Dimension::Columns]), drawChannels()};
    if (random_.oneIn(5)) shape.erase(shape.begin() + 1);
    graph_.addInput(type, shape);
  }

  /// Null if no selected operator takes the value.
  const NodeText* drawSample(const Value& x) {
    const auto takers = menu_.find(x.type());
    if (takers == menu_.end()) return nullptr;
    const bool is_accumulator = x.producer != nullptr && x.producer->sumsProducts();
    std::vector<Op> choices;
    for (const auto& [op, samples] : takers->second) {
      if (!takesRank(op, x.shape())) continue;
      const bool requantises = is_accumulator && defOf(op).hasInput(Role::Multiplier);
      choices.insert(choices.end(), recipeOf(op).weight * (requantises ? 16 : 1), op);
    }
    if (choices.empty()) return nullptr;
    // The first rows are those of the base profiles, which networks mostly use.
    const std::vector<NodeText>& rows = takers->second.at(random_.pick(choices));
    return random_.oneIn(2) ? &rows.front() : &random_.pick(rows);
  }

  /// An earlier value that can be that operand, as where a residual path joins.
  Value* drawPartner(const NodeText& node, size_t index, const Value& x) {
    if (!isData(defOf(node.op).input(index).role) || windowOf(node.op)) return nullptr;
    std::vector<Value*> partners;
    for (Value& value : graph_.values()) {
      if (&value != &x && value.type() == node.inputs[index].type &&
          value.shape() == node.inputs[index].shape)
        partners.push_back(&value);
    }
    return partners.empty() || random_.oneIn(5) ? nullptr : random_.pick(partners);
  }

  bool tryNode() {
    std::deque<Value>& values = graph_.values();
    Value& x =
        random_.oneIn(6) ? values[random_.between(0, std::ssize(values) - 1)] : values.back();
    const NodeText* sample = drawSample(x);
    if (sample == nullptr) return false;
    const int64_t channels =
        random_.oneIn(2) && !x.shape().empty() ? x.shape().back() : drawChannels();
    NodeText node = graph_.drawNode(*sample, x, channels);
    if (!kResultSizes.contains(elementCount(node.outputs.front().shape))) return false;
    std::vector<Value*> sources{&x};
    for (size_t i = 1; i < node.inputs.size(); ++i) sources.push_back(drawPartner(node, i, x));
    return graph_.tryAdd(std::move(node), sources) != nullptr;
  }

  const Menu& menu_;
  const Chip& chip_;
  GraphDraft& graph_;
  Random& random_;
};

class GraphMaker {
 public:
  GraphMaker(const Selection& selection, uint64_t seed)
      : selection_(selection),
        seed_(seed),
        evaluator_(selection.options(), selection.edition),
        menu_(menuOf(selection)) {}

  bool canMakeAny() const { return !menu_.empty(); }

  std::optional<GeneratedCase> make(int64_t number) {
    const std::string name = fmt::format("graphs/graph_{}", number);
    Random random(seed_, name);
    constexpr int kMaxDraws = 200;
    for (int draw = 0; draw < kMaxDraws; ++draw) {
      GraphDraft graph(selection_, evaluator_, random);
      GraphGrower(menu_, selection_.chip, graph, random).grow();
      if (std::optional<GeneratedCase> test = graph.finish(name, "graph")) return test;
    }
    throw CannotRun(
        "the selected operators, types and target make no graph: leave graphs out of --kind");
  }

 private:
  Selection selection_;
  uint64_t seed_;
  EnvelopeEvaluator evaluator_;
  Menu menu_;
};

}  // namespace

CaseSeries graphSeries(const Selection& selection, uint64_t seed) {
  const auto maker = std::make_shared<GraphMaker>(selection, seed);
  return {maker->canMakeAny() ? kUsualGraphs : 0, true,
          [maker](int64_t number) { return maker->make(number); }};
}

}  // namespace assay::generate
