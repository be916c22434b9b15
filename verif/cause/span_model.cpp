#include "cause/span_model.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "cause/errata_evaluator.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// Predictions recurse through the stages, so this limits the stack that they need.
constexpr size_t kMaxStages = 200;
constexpr size_t kMinStages = 3;

Stage storingStage(const Span& span) {
  const Envelope& result = span.expected();
  return {.tensor = span.result(),
          .operation = {.node = {.op = Op::Identity},
                        .operands = {result},
                        .outputs = {span.block().tensor(span.result())},
                        .kept = Box::whole(result.value.shape()),
                        .result = result,
                        .evaluator = &span.evaluator()},
          .sources = {kNone},
          .value = result};
}

/// The position of the first node whose results are kept.
size_t firstKeptNode(const Span& span, int64_t max_bytes) {
  const std::vector<NodeId>& nodes = span.nodes();
  size_t first = nodes.size();
  for (; first > 0 && nodes.size() - first < kMaxStages; --first) {
    for (const TensorId tensor : span.block().nodes[nodes[first - 1]].outputs) {
      const TensorDecl& declared = span.block().tensor(tensor);
      max_bytes -= storageSize(declared.type, declared.shape);
      if (isFloat(declared.type)) max_bytes -= 2 * storageSize(DType::Fp64, declared.shape);
    }
    if (max_bytes < 0 && nodes.size() - first >= kMinStages) break;
  }
  return first;
}

/// The operator itself tells where it takes its elements from, if they are their own numbers.
Tensor movesOf(Operation operation) {
  if (!operation.def().onlyMoves() || operation.outputs.size() > 1) return {};
  int64_t count = 0;
  for (size_t k = 0; k < operation.operands.size(); ++k) {
    const Tensor operand = operation.operand(k);
    if (isData(operation.roleOf(k))) {
      std::vector<int64_t> numbers(operand.size());
      std::iota(numbers.begin(), numbers.end(), count);
      operation.operands[k] = {tensorOfIntegers(DType::Int32, operand.shape(), numbers)};
    }
    count += operand.size();
  }
  operation.outputs[0].type = DType::Int32;
  return count <= INT32_MAX ? operation.evaluate(Detail::Value).value : Tensor();
}

/// The operand and the element of it that an element of a moving stage is a copy of.
std::pair<size_t, int64_t> sourceOfMove(const Stage& stage, int64_t index) {
  int64_t number = stage.moves.data<int32_t>()[index];
  size_t operand = 0;
  while (number >= stage.operation.operand(operand).size())
    number -= stage.operation.operand(operand++).size();
  return {operand, number};
}

/// Whether the stage's map of moves still holds if these stages change.
bool keepsMoves(const Stage& stage, const std::vector<bool>& is_changed) {
  for (size_t k = 0; k < stage.sources.size(); ++k) {
    if (stage.sources[k] != kNone && is_changed[stage.sources[k]] &&
        !isData(stage.operation.roleOf(k)))
      return false;
  }
  return stage.moves && stage.edits.empty();
}

std::vector<bool> stagesReachedFrom(const std::vector<Stage>& stages,
                                    std::span<const size_t> starts) {
  std::vector<bool> is_reached(stages.size());
  for (const size_t start : starts) is_reached[start] = true;
  for (size_t i = 0; i < stages.size(); ++i) {
    for (const int source : stages[i].sources)
      is_reached[i] = is_reached[i] || (source != kNone && is_reached[source]);
  }
  return is_reached;
}

/// Works back from a box of a stage, through the stages that a fault reaches.
class Prediction {
 public:
  Prediction(const std::vector<Stage>& stages, const Fault& fault, Detail detail, int64_t& work)
      : stages_(stages),
        fault_(fault),
        detail_(detail),
        work_(work),
        is_reached_(stagesReachedFrom(stages, fault.stages)) {}

  View of(size_t position) {
    if (!is_reached_[position]) return View(stages_[position].value);
    const auto part = [this, position](const Box& box) { return compute(position, box); };
    return views_.try_emplace(position, stages_[position].operation.shape(), part).first->second;
  }

 private:
  Envelope compute(size_t position, const Box& box) {
    const Stage& stage = stages_[position];
    std::vector<View> operands;
    for (size_t k = 0; k < stage.sources.size(); ++k) {
      const int source = stage.sources[k];
      operands.push_back(source == kNone ? View(stage.operation.operands[k]) : of(source));
    }
    const bool is_struck = std::ranges::count(fault_.stages, position) > 0;
    if (!is_struck && elementCount(box.size) == 1 && keepsMoves(stage, is_reached_)) {
      const auto [operand, index] =
          sourceOfMove(stage, indexOf(box.start, stage.operation.shape()));
      return operands[operand].gather(box.size, {index}, 0);
    }
    if (std::ranges::all_of(operands, &View::isAtHand)) operands.clear();
    const EvaluationOptions options{detail_, operands, &work_};
    if (!is_struck || stage.edits.empty())
      return evaluateWith(stage.operation, is_struck ? fault_.edits : stage.edits, box, options);
    Edits edits = stage.edits;
    edits.insert(edits.end(), fault_.edits.begin(), fault_.edits.end());
    return evaluateWith(stage.operation, edits, box, options);
  }

  const std::vector<Stage>& stages_;
  const Fault& fault_;
  Detail detail_;
  int64_t& work_;
  std::vector<bool> is_reached_;
  std::unordered_map<size_t, View> views_;
};

}  // namespace

SpanModel::SpanModel(const Span& span, Detail detail, int64_t max_bytes) : detail_(detail) {
  const LinkedBlock& block = span.block();
  const std::vector<NodeId>& nodes = span.nodes();
  if (nodes.empty()) stages_ = {storingStage(span)};
  const size_t first_kept = firstKeptNode(span, max_bytes);
  has_all_stages_ = first_kept == 0;
  const auto* errata = dynamic_cast<const ErrataEvaluator*>(span.knownFaults());

  std::unordered_map<TensorId, size_t> last_uses;
  for (size_t position = 0; position < nodes.size(); ++position) {
    for (const TensorId input : block.nodes[nodes[position]].inputs) last_uses[input] = position;
  }
  std::unordered_map<TensorId, Envelope> values;
  for (const TensorId input : span.inputs()) values[input] = span.at(input);
  std::unordered_map<TensorId, int> makers;
  for (size_t position = 0; position < nodes.size(); ++position) {
    const NodeId id = nodes[position];
    const LinkedNode& node = block.nodes[id];
    Stage stage{
        .node = id,
        .operation = {.node = {.op = block.node(id).op, .attributes = block.node(id).attributes},
                      .outputs = declaredOutputs(block, id),
                      .evaluator = &span.evaluator()}};
    for (const TensorId input : node.inputs) {
      stage.operation.operands.push_back(values.at(input));
      stage.sources.push_back(makers.contains(input) ? makers[input] : kNone);
    }
    for (size_t slot = 0; slot < node.outputs.size(); ++slot) {
      stage.tensor = node.outputs[slot];
      // Of two results, one may have been dumped: its readers got the device's value.
      if (position + 1 == nodes.size() ? stage.tensor != span.result()
                                       : values.contains(stage.tensor))
        continue;
      stage.operation.slot = slot;
      stage.operation.kept = Box::whole(block.tensor(stage.tensor).shape);
      if (errata != nullptr) stage.edits = errata->editsOf(block, id, slot);
      evaluateStage(stage);
      values[stage.tensor] = stage.value;
      if (position < first_kept) continue;
      stage.moves = movesOf(stage.operation);
      makers[stage.tensor] = static_cast<int>(stages_.size());
      stages_.push_back(stage);
    }
    for (const TensorId input : node.inputs) {
      if (last_uses[input] == position) values.erase(input);
    }
  }
}

void SpanModel::evaluateStage(Stage& stage) const {
  Operation& operation = stage.operation;
  operation.result = operation.evaluate(detail_);
  if (!operation.result.value)
    operation.result = unconstrainedEnvelope(Tensor::zeros(operation.type(), operation.shape()));
  stage.value = evaluateWith(operation, stage.edits, operation.kept, {detail_});
}

std::optional<Envelope> SpanModel::predict(const Fault& fault, const Box& box, Detail detail) {
  try {
    return Prediction(stages_, fault, detail, work).of(last())[box];
  } catch (const BadEdit&) {
    return {};
  }
}

SpanModel SpanModel::assuming(const Fault& fault) const {
  SpanModel model = *this;
  const std::vector<bool> is_reached = stagesReachedFrom(stages_, fault.stages);
  for (size_t position = 0; position < stages_.size(); ++position) {
    if (!is_reached[position]) continue;
    Stage& stage = model.stages_[position];
    if (!keepsMoves(stage, is_reached)) stage.moves = {};
    for (size_t k = 0; k < stage.sources.size(); ++k) {
      if (stage.sources[k] != kNone)
        stage.operation.operands[k] = model.stages_[stage.sources[k]].value;
    }
    if (std::ranges::count(fault.stages, position) > 0)
      stage.edits.insert(stage.edits.end(), fault.edits.begin(), fault.edits.end());
    evaluateStage(stage);
    model.work += stage.operation.cost();
  }
  return model;
}

std::vector<int64_t> SpanModel::trace(size_t stage) const {
  const std::vector<bool> is_reached = stagesReachedFrom(stages_, {&stage, 1});
  std::unordered_map<size_t, std::vector<int64_t>> traces;
  traces[last()] = indicesOf(stages_.back().operation.kept, stages_.back().operation.shape());
  for (size_t position = last(); position > stage; --position) {
    if (!traces.contains(position)) continue;
    const std::vector<int64_t> places = std::move(traces.extract(position).mapped());
    const Stage& later = stages_[position];
    const bool moves = keepsMoves(later, is_reached);
    for (size_t k = 0; k < later.sources.size(); ++k) {
      if (later.sources[k] == kNone || !is_reached[later.sources[k]]) continue;
      if (!moves && !(later.operation.isElementwise() && isData(later.operation.roleOf(k))))
        return {};
      const std::vector<int64_t> spread =
          moves ? std::vector<int64_t>()
                : broadcastIndices(later.operation.operand(k).shape(), later.operation.kept,
                                   later.operation.shape());
      std::vector<int64_t>& earlier =
          traces.try_emplace(later.sources[k], places.size(), -1).first->second;
      for (size_t i = 0; i < places.size(); ++i) {
        if (places[i] < 0) continue;
        const auto [operand, index] =
            moves ? sourceOfMove(later, places[i]) : std::pair(k, spread[places[i]]);
        if (operand != k) continue;
        if (earlier[i] >= 0 && earlier[i] != index) return {};
        earlier[i] = index;
      }
    }
  }
  return std::move(traces[stage]);
}

}  // namespace assay
