// A graph grows by one node at a time. Each is evaluated at once, so that the next can be fitted to
// the values that it will really get, and is dropped unless its result is VALID and lively.
#include <fmt/format.h>

#include <cmath>
#include <map>
#include <memory>

#include "bounds/envelope_evaluator.h"
#include "core/elements.h"
#include "core/shape.h"
#include "generate/case_series.h"
#include "generate/node_draft.h"
#include "graph/builder.h"

namespace assay::generate {
namespace {

constexpr int64_t kUsualGraphs = 200;
constexpr IntegerRange kNodeCounts{4, 16};
constexpr IntegerRange kResultSizes{24, 6000};

/// The samples of the selected rows, by the type of their first operand and by operator.
using Menu = std::map<DType, std::map<Op, std::vector<NodeText>>>;

struct Value {
  std::string name;
  Envelope legal;
  /// Null for the input.
  const OpDef* producer = nullptr;
  bool is_read = false;

  DType type() const { return legal.value.type(); }
  const Shape& shape() const { return legal.value.shape(); }
};

/// Whether a device's mistake would show in the tensor: it is mostly not one value, its integers
/// are exact, and its floats finite and known to within a small part of their range.
bool isLively(const Envelope& legal) {
  const std::vector<double> values = realsOf(legal.value);
  if (legal.unconstrained ||
      !std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    return false;
  std::map<double, int64_t> counts;
  int64_t commonest = 0;
  for (const double value : values) commonest = std::max(commonest, ++counts[value]);
  const bool is_bool = legal.value.type() == DType::Bool;
  if (commonest * 10 > legal.value.size() * (is_bool ? 8 : 6)) return false;
  if (!isFloat(legal.value.type())) return legal.isExact();
  const double span = counts.rbegin()->first - counts.begin()->first;
  for (int64_t i = 0; i < legal.value.size(); ++i) {
    const Interval interval = legal.intervalAt(i);
    if (!(interval.upper - interval.lower <= span / 32)) return false;
  }
  return true;
}

class GraphGrower {
 public:
  GraphGrower(const Menu& menu, EnvelopeEvaluator& evaluator, Random& random)
      : menu_(menu), evaluator_(evaluator), random_(random) {}

  /// Nothing if not even one node could be added.
  std::optional<GeneratedCase> grow() {
    addFirstInput();
    const int64_t wanted = random_.between(kNodeCounts.lowest, kNodeCounts.highest);
    int64_t added = 0;
    for (int64_t tries = 0; added < wanted && tries < 12 * wanted; ++tries)
      added += tryNode() ? 1 : 0;
    if (added == 0) return {};
    std::vector<Envelope> envelopes;
    for (const Value& value : values_) {
      // An output that is also read must outlive its readers.
      if (value.producer == nullptr || (value.is_read && !random_.oneIn(10))) continue;
      builder_.output(value.name);
      envelopes.push_back(value.legal);
    }
    GeneratedCase test(samples::SampleGraph(builder_.graph(), inputs_));
    test.envelopes = std::move(envelopes);
    return test;
  }

 private:
  int64_t drawChannels() { return random_.pick({3, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33}); }

  void addFirstInput() {
    std::vector<DType> types;
    for (const auto& [type, operators] : menu_)
      types.insert(types.end(),
                   type == DType::Int8                           ? 16
                   : type == DType::Int16 || type == DType::Fp32 ? 3
                                                                 : 1,
                   type);
    const DType type = random_.pick(types);
    Shape shape{1, random_.between(4, 9), random_.between(4, 9), drawChannels()};
    if (random_.oneIn(5)) shape.erase(shape.begin() + 1);
    TensorText text{type, shape, drawValues(random_, type, Style::Spread, elementCount(shape))};
    // Sums and products need room.
    if (!isFloat(type) && bitWidth(type) > 16) {
      for (double& value : text.values) value = std::floor(std::ldexp(value, 16 - bitWidth(type)));
    }
    inputs_.push_back(samples::valueOf(text));
    values_.push_back({builder_.input(type, shape), {inputs_.back()}});
  }

  /// Null if no selected operator takes the value.
  const NodeText* drawSample(const Value& x) {
    const auto takers = menu_.find(x.type());
    if (takers == menu_.end()) return nullptr;
    const bool is_accumulator = x.producer != nullptr && x.producer->sumsProducts();
    std::vector<Op> choices;
    for (const auto& [op, samples] : takers->second) {
      const Operand& operand = findOperator(op, Edition::Tosa10)->input(0);
      const int64_t rank = std::ssize(x.shape());
      if (rank < operand.min_rank || (operand.max_rank != kMaxRank && rank > operand.max_rank))
        continue;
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
    for (Value& value : values_) {
      if (&value != &x && value.type() == node.inputs[index].type &&
          value.shape() == node.inputs[index].shape)
        partners.push_back(&value);
    }
    return partners.empty() || random_.oneIn(5) ? nullptr : random_.pick(partners);
  }

  bool tryNode() {
    Value& x =
        random_.oneIn(6) ? values_[random_.between(0, std::ssize(values_) - 1)] : values_.back();
    const NodeText* sample = drawSample(x);
    if (sample == nullptr) return false;
    const int64_t channels =
        random_.oneIn(2) && !x.shape().empty() ? x.shape().back() : drawChannels();
    NodeDraft draft{.node = *sample,
                    .random = random_,
                    .evaluator = evaluator_.kernels(),
                    .channels = channels,
                    .is_in_graph = true};
    draft.in(0) = {x.type(), x.shape(), realsOf(x.legal.value)};
    recipeOf(sample->op).make(draft);
    if (!kResultSizes.contains(elementCount(draft.out().shape))) return false;

    const NodeText& text = draft.node;
    std::vector<Value*> sources{&x};
    std::vector<Envelope> operands{x.legal};
    for (size_t i = 1; i < text.inputs.size(); ++i) {
      sources.push_back(drawPartner(text, i, x));
      operands.push_back(sources.back() ? sources.back()->legal
                                        : Envelope{samples::valueOf(text.inputs[i])});
    }
    const Node node{.op = text.op, .attributes = text.attributes};
    const std::vector<TensorDecl> results = declaredResults(text);
    const Envelope result = evaluator_.evaluate({node, results}, operands).front();
    if (!isLively(result)) return false;
    append(node, sources, operands, result);
    return true;
  }

  void append(const Node& node, const std::vector<Value*>& sources,
              const std::vector<Envelope>& operands, const Envelope& result) {
    const OpDef& def = defOf(node.op);
    std::vector<std::string> names;
    for (size_t i = 0; i < sources.size(); ++i) {
      const Tensor& value = operands[i].value;
      const bool is_data = isData(def.input(i).role) && !def.sumsProducts() &&
                           !def.input(i).is_compile_time_constant;
      if (sources[i] != nullptr) {
        sources[i]->is_read = true;
        names.push_back(sources[i]->name);
      } else if (is_data && random_.oneIn(3)) {
        inputs_.push_back(value);
        names.push_back(builder_.input(value.type(), value.shape()));
      } else {
        names.push_back(builder_.constant(value));
      }
    }
    values_.push_back(
        {builder_.add(node.op, names, result.value.type(), result.value.shape(), node.attributes),
         result, &def});
  }

  const Menu& menu_;
  EnvelopeEvaluator& evaluator_;
  Random& random_;
  BlockBuilder builder_;
  std::vector<Tensor> inputs_;
  std::vector<Value> values_;
};

class GraphMaker {
 public:
  GraphMaker(const Selection& selection, uint64_t seed)
      : selection_(selection), seed_(seed), evaluator_(selection.options(), selection.edition) {
    for (const Row& row : selection.rows()) {
      const Op op = row.def->op;
      if (recipeOf(op).weight == 0 || editionOf(op) != Edition::Tosa10 ||
          std::ranges::any_of(row.types->types, isBlockScaled))
        continue;
      NodeText sample = sampleOf(row);
      menu_[sample.inputs.front().type][op].push_back(std::move(sample));
    }
  }

  bool canMakeAny() const { return !menu_.empty(); }

  GeneratedCase make(int64_t number) {
    const std::string name = fmt::format("graphs/graph_{}", number);
    Random random(seed_, name);
    constexpr int kMaxDraws = 200;
    for (int draw = 0; draw < kMaxDraws; ++draw) {
      std::optional<GeneratedCase> test = GraphGrower(menu_, evaluator_, random).grow();
      if (!test) continue;
      test->name = name;
      test->tag = "graph";
      test->graph.version = versionOf(selection_.edition);
      test->options = selection_.options();
      if (test->computeExpected()) return std::move(*test);
    }
    throw CannotRun("the selected operators and types make no graph: leave graphs out of --kind");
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
