#include "generate/coverage.h"

#include <fmt/format.h>

#include <map>
#include <queue>

#include "bounds/judgement.h"
#include "cause/edited_operation.h"
#include "cause/errata_evaluator.h"
#include "cause/neighbours.h"
#include "core/elements.h"
#include "core/text.h"
#include "generate/corners.h"
#include "generate/data_sets.h"
#include "generate/generated_case.h"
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

bool hasTag(const Labels& labels, std::string_view start) {
  return std::ranges::any_of(labels.tags,
                             [&](const std::string& tag) { return tag.starts_with(start); });
}

void addTags(Points& points, const Labels& labels) {
  constexpr std::string_view kInside = "inside:";
  std::string rows;
  for (const Point& point : points) rows += point.subject + " " + point.detail + " ";
  for (const std::string& tag : labels.tags) {
    if (tag.starts_with(kInside)) points.insert({Kind::Inside, tag.substr(kInside.size())});
    if (tag.starts_with(kEdgeTag) || tag.starts_with(kPatternTag))
      points.insert({Kind::Purpose, tag, rows});
  }
}

/// Finds the points of each node of a VALID run.
class NodeMeter {
 public:
  NodeMeter(const Model& model, const std::vector<Tensor>& values, const Goals& goals,
            const Points& known, Points& points)
      : model_(model),
        block_(model.traverser().linked()),
        values_(values),
        goals_(goals),
        known_(known),
        points_(points),
        evaluator_({.level = Level::None, .threads = 1}, model.traverser().edition()) {}

  void addNode(NodeId id, const Labels& labels) {
    const Node& node = block_.node(id);
    std::vector<Envelope> operands;
    for (const TensorId tensor : block_.nodes[id].inputs) operands.push_back({values_[tensor]});
    const bool has_values =
        std::ranges::all_of(operands, [](const Envelope& operand) { return bool{operand.value}; });
    const OpDef& def = defOf(node);
    const bool computes = def.family != Family::BlockScaled &&
                          def.variation != Variation::Unknown && def.variation != Variation::None;
    if (!has_values || !computes) return;
    const Operation operation =
        operationOf(node, operands, declaredOutputs(block_, id), evaluator_);
    addEdges(id, operation);
    for (const Goals::NamedErratum& erratum : goals_.errata) addErratum(id, operation, erratum);
    // Small cases reach the same corners and faults, in a fraction of the time.
    if (hasTag(labels, kEdgeTag) || hasTag(labels, kPatternTag)) return;
    std::vector<std::string> corners = cornersOf(operation);
    if ((model_.traverser().facts()[id].needs & kExtDynamic) != 0)
      corners.emplace_back("dynamic-operand");
    if (labels.data_set >= 0 && hasDataSets(node.op))
      corners.push_back("data-set-" + std::to_string(labels.data_set));
    for (std::string& corner : corners)
      points_.insert({Kind::Corner, std::string(nameOf(node.op)), std::move(corner)});
    if (isJudged(block_, id)) addFaults(points_, operation, known_);
  }

 private:
  void addEdges(NodeId id, const Operation& operation) {
    const auto edges = goals_.edges.find(operation.op());
    if (edges == goals_.edges.end()) return;
    const auto declarations = [&](const std::vector<TensorId>& tensors) {
      std::vector<const TensorDecl*> found;
      found.reserve(tensors.size());
      for (const TensorId tensor : tensors) found.push_back(&block_.tensor(tensor));
      return found;
    };
    const std::vector<Extent> extents =
        extentsOf(outlineOf(operation.node, declarations(block_.nodes[id].inputs),
                            declarations(block_.nodes[id].outputs)));
    for (const Edge& edge : edges->second) {
      if (hasRow(block_, id, edge.row) && reaches(operation, extents, edge))
        points_.insert(pointOf(edge));
    }
  }

  void addErratum(NodeId id, const Operation& operation, const Goals::NamedErratum& named) {
    const Point caught{Kind::ErratumCaught, named.name};
    if (named.erratum.op != operation.op() || known_.contains(caught) || points_.contains(caught))
      return;
    ErrataEvaluator device({named.erratum});
    if (!device.alters(block_, id)) return;
    for (const Edit& edit : named.erratum.edits) {
      const TensorId source = block_.find(edit.from_tensor);
      if (source != kNone) device.note(block_, source, {values_[source]});
    }
    try {
      const Envelope faulty =
          device.resultOf(block_, id, 0, operation.operands, evaluator_, Detail::Value);
      points_.insert({Kind::ErratumApplies, named.name});
      const bool is_wrong =
          faulty.unconstrained || !wrongElements(operation.result, {faulty.value}, 1).empty();
      if (is_wrong && (isJudged(block_, id) || changesIntegerOutput(named.erratum)))
        points_.insert(caught);
    } catch (const CannotRun&) {
      // The erratum means nothing for this node, as when it reads a tensor of another graph.
    }
  }

  bool changesIntegerOutput(const Erratum& erratum) const {
    ErrataObserver observer({erratum}, model_.traverser().edition(), model_.options());
    Model device = model_.withOptions(model_.options());
    device.setObserver(&observer);
    std::vector<Tensor> inputs;
    for (const TensorId input : block_.inputs) inputs.push_back(values_[input]);
    const std::vector<Tensor> outputs = device.evaluate(inputs).outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& expected = values_[block_.outputs[i]];
      if (outputs[i] && !isFloat(expected.type()) && !identical(outputs[i], expected)) return true;
    }
    return false;
  }

  const Model& model_;
  const LinkedBlock& block_;
  const std::vector<Tensor>& values_;
  const Goals& goals_;
  const Points& known_;
  Points& points_;
  EnvelopeEvaluator evaluator_;
};

}  // namespace

Goals::Goals(const Selection& selection, const std::vector<Path>& errata_files) {
  for (const Path& file : errata_files) {
    int number = 0;
    for (Erratum& erratum : readErrata(file)) {
      const std::string& words = erratum.cause.empty() ? erratum.description : erratum.cause;
      const std::string name =
          fmt::format("{}, erratum {}: {}{}{}", printable(file.string()), ++number,
                      nameOf(erratum.op), words.empty() ? "" : " ", printable(words));
      erratum.tensor.clear();
      errata.push_back({name, std::move(erratum)});
    }
  }
  for (Edge& edge : edgesOf(selection)) edges[edge.row.def->op].push_back(std::move(edge));
}

Point pointOf(const Edge& edge) {
  return {Kind::Edge, std::string(nameOf(edge.row.def->op)), edge.row.name() + " " + edge.name()};
}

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

Measurement measure(const samples::SampleGraph& example, const Labels& labels, const Goals& goals,
                    const Points& known) {
  Options options = example.options;
  options.threads = 1;
  Model model(example.graph, options);
  RunResult result{model.status(), model.staticDiagnostics()};
  std::vector<Tensor> values;
  if (example.evaluate && result.status == GraphStatus::Valid)
    result = recordTensors(model, example.inputs, values);
  Points points = rowsAndRulesOf(example.graph, result.diagnostics);
  if (result.status != GraphStatus::Valid) return {points};
  addTags(points, labels);
  if (!example.evaluate) return {points};
  NodeMeter meter(model, values, goals, known, points);
  for (const NodeId id : model.traverser().linked().order) meter.addNode(id, labels);
  return {points, workOf(example.graph)};
}

Work workOf(const Graph& graph) {
  Work work;
  for (const samples::NodeText& node : outlinesOf(graph)) work += workOf(node);
  return work;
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
