#include "generate/graph_draft.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/elements.h"
#include "core/shape.h"

namespace assay::generate {
namespace {

/// Whether a device's mistake would show in the tensor: it is mostly not one value, its integers
/// are exact, and its floats finite and known to within a small part of their range.
bool showsMistakes(const Envelope& legal) {
  const std::vector<double> values = realsOf(legal.value);
  if (legal.unconstrained ||
      !std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    return false;
  std::unordered_map<double, int64_t> counts;
  int64_t commonest = 0;
  for (const double value : values) commonest = std::max(commonest, ++counts[value]);
  const bool is_bool = legal.value.type() == DType::Bool;
  if (commonest * 10 > legal.value.size() * (is_bool ? 8 : 6)) return false;
  if (!isFloat(legal.value.type())) return legal.isExact();
  const auto [lowest, highest] = std::ranges::minmax(values);
  const double span = highest - lowest;
  for (int64_t i = 0; i < legal.value.size(); ++i) {
    const Interval interval = legal.intervalAt(i);
    if (!(interval.upper - interval.lower <= span / 32)) return false;
  }
  return true;
}

}  // namespace

Menu menuOf(const Selection& selection) {
  Menu menu;
  for (const Row& row : selection.rows()) {
    const Op op = row.def->op;
    if (recipeOf(op).weight == 0 || editionOf(op) != Edition::Tosa10 ||
        std::ranges::any_of(row.types->types, isBlockScaled))
      continue;
    NodeText sample = sampleOf(row);
    menu[sample.inputs.front().type][op].push_back(std::move(sample));
  }
  return menu;
}

bool takesRank(Op op, const Shape& shape) {
  const Operand& operand = findOperator(op, Edition::Tosa10)->input(0);
  const int64_t rank = std::ssize(shape);
  return rank >= operand.min_rank && (operand.max_rank == kMaxRank || rank <= operand.max_rank);
}

Value& GraphDraft::addInput(DType type, const Shape& shape) {
  TensorText text{type, shape, drawValues(random_, type, Style::Spread, elementCount(shape))};
  // Sums and products need room.
  if (!isFloat(type) && bitWidth(type) > 16) {
    for (double& value : text.values) value = std::floor(std::ldexp(value, 16 - bitWidth(type)));
  }
  inputs_.push_back(samples::valueOf(text));
  return values_.emplace_back(Value{builder_.input(type, shape), {inputs_.back()}});
}

NodeText GraphDraft::drawNode(const NodeText& sample, const Value& x, int64_t channels) {
  NodeDraft draft{.node = sample,
                  .random = random_,
                  .evaluator = evaluator_.kernels(),
                  .chip = selection_.chip,
                  .channels = channels,
                  .is_in_graph = true};
  draft.in(0) = {x.type(), x.shape(), realsOf(x.legal.value)};
  recipeOf(sample.op).make(draft);
  // The evaluator knows no target, and one such node would spoil the whole graph.
  RoundingMode& rounding = draft.node.attributes.rounding_mode;
  const Features target = parseTarget(selection_.model.profiles, selection_.model.extensions);
  if (rounding == RoundingMode::DoubleRound && (target & kExtDoubleRound) == 0)
    rounding = RoundingMode::SingleRound;
  return std::move(draft.node);
}

Value* GraphDraft::tryAdd(NodeText text, std::vector<Value*> sources) {
  sources.resize(text.inputs.size());
  std::vector<Envelope> operands;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] != nullptr) text.inputs[i] = {sources[i]->type(), sources[i]->shape()};
    operands.push_back(sources[i] != nullptr ? sources[i]->legal
                                             : Envelope{samples::valueOf(text.inputs[i])});
  }
  if (!selection_.chip.admits(text)) return nullptr;
  const Node node{.op = text.op, .attributes = text.attributes};
  const std::vector<TensorDecl> results = declaredResults(text);
  const Envelope result = evaluator_.evaluate({node, results}, operands).front();
  if (!showsMistakes(result)) return nullptr;

  const OpDef& def = defOf(node.op);
  std::vector<std::string> names;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Tensor& value = operands[i].value;
    const bool is_data =
        isData(def.input(i).role) && !def.sumsProducts() && !def.input(i).is_compile_time_constant;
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
  std::string name =
      builder_.add(node.op, names, result.value.type(), result.value.shape(), node.attributes);
  return &values_.emplace_back(Value{std::move(name), result, &def});
}

std::optional<GeneratedCase> GraphDraft::finish(const std::string& name, const std::string& tag) {
  std::vector<Envelope> envelopes;
  for (const Value& value : values_) {
    if (value.producer == nullptr || (value.is_read && !value.is_output)) continue;
    builder_.output(value.name);
    envelopes.push_back(value.legal);
  }
  if (envelopes.empty()) return {};
  GeneratedCase test(samples::SampleGraph(builder_.graph(), inputs_));
  test.name = name;
  test.tag = tag;
  test.envelopes = std::move(envelopes);
  test.graph.version = versionOf(selection_.edition);
  test.options = selection_.options();
  if (!test.computeExpected()) return {};
  return test;
}

}  // namespace assay::generate
