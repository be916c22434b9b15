#include "generate/coverage.h"

#include <map>
#include <queue>

#include "bounds/judgement.h"
#include "cause/edited_operation.h"
#include "cause/neighbours.h"
#include "generate/corners.h"
#include "generate/data_sets.h"
#include "runtime/model.h"

namespace assay::generate {
namespace {

using Kind = Point::Kind;

bool hasRow(const LinkedBlock& block, NodeId id, const Row& row) {
  const OpDef& def = *row.def;
  if (row.types == nullptr) return true;
  const LinkedNode& node = block.nodes[id];
  if (def.outputs.size() != node.outputs.size()) return false;
  const auto fits = [&](const Operand& operand, TensorId tensor) {
    return operand.column == kAnyType || block.tensor(tensor).type == operand.typeIn(*row.types);
  };
  bool has = def.accumulator_column == kAnyType ||
             block.node(id).attributes.acc_type == row.types->types[def.accumulator_column];
  for (size_t i = 0; i < node.inputs.size(); ++i) has = has && fits(def.input(i), node.inputs[i]);
  for (size_t i = 0; i < node.outputs.size(); ++i)
    has = has && fits(def.output(i), node.outputs[i]);
  return has;
}

void addRows(Points& points, const LinkedBlock& linked, Edition edition) {
  for (const NodeId id : linked.order) {
    const OpDef* def = findOperator(linked.node(id).op, edition);
    for (const Row& row : rowsIn(*def)) {
      if (hasRow(linked, id, row))
        points.insert({Kind::Row, std::string(nameOf(def->op)), row.name()});
    }
  }
}

bool isCaught(const Fault& fault, const Operation& operation) {
  try {
    const Envelope faulty = evaluateWith(operation, fault.edits, operation.kept, {Detail::Value});
    return !wrongElements(operation.result, {faulty.value}, 1).empty();
  } catch (const BadEdit&) {
    return false;
  }
}

void addFaults(Points& points, const Operation& operation, const Points& known) {
  const std::string op(nameOf(operation.op()));
  Faults faults;
  addNearFaults(operation, faults);
  addMovedResults(operation, faults);
  if (!known.contains({Kind::Caught, op, "stuck-bit"})) addStuckResultBits(operation, {}, faults);
  for (const Fault& fault : faults) {
    if (!causeNamed(fault.name).is_fault_model) continue;
    const Point pair{Kind::Caught, op, std::string(fault.name)};
    // A stored tensor has thousands of faults, each the same for every operator.
    if (fault.is_in_memory && (known.contains(pair) || points.contains(pair))) continue;
    points.insert({Kind::Applies, op, pair.detail});
    const Point variant{Kind::Variant, op, pair.detail + ": " + fault.effect};
    if (known.contains(variant) || !isCaught(fault, operation)) continue;
    points.insert(pair);
    if (!fault.is_in_memory) points.insert(variant);
  }
}

/// Whether the test judges the node's result by the node's own rule.
bool isJudged(const LinkedBlock& block, NodeId id) {
  const LinkedNode& node = block.nodes[id];
  const auto is_given = [&](TensorId tensor) {
    return block.tensors[tensor].is_input || block.isConstant(tensor);
  };
  const TensorId result = node.outputs.front();
  return block.tensors[result].is_output &&
         (!isFloat(block.tensor(result).type) || std::ranges::all_of(node.inputs, is_given));
}

void addNodes(Points& points, const SubgraphTraverser& model, const std::vector<Tensor>& values,
              const Labels& labels, const Points& known) {
  const LinkedBlock& block = model.linked();
  EnvelopeEvaluator evaluator({.level = Level::None, .threads = 1}, model.edition());
  for (const NodeId id : block.order) {
    const Node& node = block.node(id);
    std::vector<Envelope> operands;
    for (const TensorId tensor : block.nodes[id].inputs) operands.push_back({values[tensor]});
    const bool has_values =
        std::ranges::all_of(operands, [](const Envelope& operand) { return bool{operand.value}; });
    const OpDef& def = defOf(node);
    const bool computes = def.family != Family::BlockScaled &&
                          def.variation != Variation::Unknown && def.variation != Variation::None;
    if (!has_values || !computes) continue;
    const Operation operation = operationOf(node, operands, declaredOutputs(block, id), evaluator);
    std::vector<std::string> corners = cornersOf(operation);
    if ((model.facts()[id].needs & kExtDynamic) != 0) corners.emplace_back("dynamic-operand");
    if (labels.data_set >= 0 && hasDataSets(node.op))
      corners.push_back("data-set-" + std::to_string(labels.data_set));
    for (std::string& corner : corners)
      points.insert({Kind::Corner, std::string(nameOf(node.op)), std::move(corner)});
    if (isJudged(block, id)) addFaults(points, operation, known);
  }
}

}  // namespace

Points rowsAndRulesOf(const Graph& graph, const std::vector<Diagnostic>& diagnostics) {
  Points points;
  for (const Diagnostic& diagnostic : diagnostics) points.insert({Kind::Rule, diagnostic.rule});
  if (points.size() == 1) points.insert({Kind::SoleRule, diagnostics.front().rule});
  if (!diagnostics.empty()) return points;
  const Model model(graph, {.threads = 1});
  for (const SubgraphTraverser* called : model.traverser().allTraversers())
    addRows(points, called->linked(), called->edition());
  return points;
}

Points measure(const samples::SampleGraph& example, const Labels& labels, const Points& known) {
  Options options = example.options;
  options.threads = 1;
  Model model(example.graph, options);
  RunResult result{model.status(), model.staticDiagnostics()};
  std::vector<Tensor> values;
  if (example.evaluate && result.status == GraphStatus::Valid)
    result = recordTensors(model, example.inputs, values);
  Points points = rowsAndRulesOf(example.graph, result.diagnostics);
  if (result.status != GraphStatus::Valid) return points;
  constexpr std::string_view kInside = "inside:";
  for (const std::string& tag : labels.tags) {
    if (tag.starts_with(kInside)) points.insert({Kind::Inside, tag.substr(kInside.size())});
  }
  if (example.evaluate) addNodes(points, model.traverser(), values, labels, known);
  return points;
}

std::vector<size_t> fewestWithAllPoints(const std::vector<Points>& cases) {
  std::map<Point, int> holders;
  const auto gain_of = [&](size_t index) {
    return std::ranges::count_if(cases[index],
                                 [&](const Point& point) { return holders[point] == 0; });
  };
  // A gain only falls, so one that is still the highest when counted again is the best. Of equal
  // ones the earliest wins.
  std::priority_queue<std::pair<int64_t, int64_t>> queue;
  for (int64_t i = 0; i < std::ssize(cases); ++i) queue.emplace(std::ssize(cases[i]), -i);
  std::vector<size_t> chosen;
  while (!queue.empty()) {
    const auto [earlier_gain, negated] = queue.top();
    queue.pop();
    const auto index = static_cast<size_t>(-negated);
    const int64_t gain = gain_of(index);
    if (gain == 0) continue;
    if (gain < earlier_gain) {
      queue.emplace(gain, negated);
      continue;
    }
    chosen.push_back(index);
    for (const Point& point : cases[index]) ++holders[point];
  }
  std::vector<size_t> needed;
  for (const size_t index : chosen) {
    if (std::ranges::any_of(cases[index],
                            [&](const Point& point) { return holders[point] == 1; })) {
      needed.push_back(index);
    } else {
      for (const Point& point : cases[index]) --holders[point];
    }
  }
  std::ranges::sort(needed);
  return needed;
}

}  // namespace assay::generate
