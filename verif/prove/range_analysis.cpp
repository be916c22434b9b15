#include "prove/range_analysis.h"

#include <algorithm>
#include <utility>

#include "core/elements.h"
#include "core/shape.h"
#include "prove/cases.h"
#include "prove/fixed_point.h"
#include "prove/relations.h"
#include "runtime/validation.h"

namespace assay {
namespace {

/// What a node costs besides its ranges, in the unit of RangeContext::work().
constexpr int64_t kWorkOfNode = 32;

constexpr Rule kEmptyTensorRule{"empty-tensor", CheckKind::Require,
                                "a tensor has a dimension below 1"};

bool hasVariables(const SubgraphTraverser& graph) {
  return std::ranges::any_of(graph.allTraversers(), [](const SubgraphTraverser* traverser) {
    return std::ranges::any_of(traverser->block().tensors, &TensorDecl::is_variable);
  });
}

SharedRanges anything(const TensorDecl& tensor) {
  return share(RangeTensor::uniform(tensor.type, tensor.shape, anyValue(tensor.type)));
}

class Analyser {
 public:
  Analyser(const SubgraphTraverser& graph, const Options& options, const AnalysisSettings& settings)
      : graph_(graph),
        settings_(settings),
        max_cells_(settings.precision.max_cells),
        environment_{.buffers = BufferPool(options.max_memory),
                     .on_checkpoint = settings.checkpoint,
                     .edition = graph.edition(),
                     .level = options.level} {
    VariableStore declared;
    for (const SubgraphTraverser* traverser : graph.allTraversers()) {
      const LinkedBlock& block = traverser->linked();
      block_numbers_[traverser] = result_.blocks.size();
      result_.blocks.push_back({std::vector<NodeAnalysis>(block.nodes.size() + 1),
                                std::vector<Range>(block.tensors.size())});
      for (const TensorDecl& tensor : block.block->tensors) {
        if (tensor.is_variable) declared.declare(tensor);
      }
      if (settings.precision.max_cases > 0) addThresholds(thresholds_, block);
    }
    for (const auto& [name, variable] : declared.state()) {
      const bool has_value = variable.value && variable.value.size() > 0;
      variables_[name] = {
          has_value ? share(withCells(RangeTensor::known(variable.value), max_cells_)) : nullptr,
          !has_value};
    }
  }

  GraphAnalysis run(std::span<const RangeTensor> inputs) {
    std::vector<SharedRanges> values;
    values.reserve(inputs.size());
    for (const RangeTensor& input : inputs) values.push_back(share(input));
    const LoopStep run_once = [&](const LoopState& state) {
      variables_ = state.variables;
      runBlock(0, values);
      return LoopState{{}, variables_};
    };
    const LoopState first{{}, variables_};
    run_once(variables_.empty() ? first : invariant(first, run_once, settings_.max_loop_work));
    return std::move(result_);
  }

 private:
  struct Frame : BlockRanges {
    size_t index;
    std::vector<SharedRanges> outputs;
    /// By the id of a partition: the tensor that it divides, and that tensor's own table.
    std::map<int64_t, std::pair<TensorId, CaseTable>> partitions;
  };

  Frame runBlock(size_t index, std::vector<SharedRanges> inputs) {
    const LinkedBlock& block = graph_.allTraversers()[index]->linked();
    Frame frame{{block, std::vector<SharedRanges>(block.tensors.size()),
                 std::vector<bool>(block.nodes.size())},
                index};
    for (size_t i = 0; i < inputs.size(); ++i) write(frame, block.inputs[i], std::move(inputs[i]));
    std::vector<size_t> reads(block.tensors.size());
    for (const NodeId id : block.order) {
      if (index == 0 && !settings_.nodes.covers({0, id})) continue;
      runNode(frame, id);
      for (const TensorId operand : block.nodes[id].inputs) {
        if (++reads[operand] == block.tensors[operand].consumers.size()) retire(frame, operand);
      }
    }
    if (index == 0 && !settings_.nodes.covers({0, kNone})) return frame;
    for (const TensorId id : block.outputs) frame.outputs.push_back(read(frame, id, kNone));
    return frame;
  }

  /// Frees the memory of a tensor after its last use. Relations and conditions still look at its
  /// hull, and at the tables of a Bool.
  void retire(Frame& frame, TensorId id) const {
    SharedRanges& tensor = frame.tensors[id];
    const LinkedTensor& links = frame.block.tensors[id];
    if (!tensor || tensor->value || tensor->type == DType::Bool || links.is_output ||
        links.is_input || (tensor->cells.size() == 1 && tensor->tables.empty())) {
      return;
    }
    tensor = share(RangeTensor::uniform(tensor->type, tensor->shape, tensor->hull()));
  }

  void runNode(Frame& frame, NodeId id) {
    environment_.checkpoint();
    work_ += kWorkOfNode;
    const Node& node = frame.block.node(id);
    const LinkedNode& links = frame.block.nodes[id];
    const NodeFacts& facts = graph_.allTraversers()[frame.index]->facts()[id];
    if (is_recording_) result_.at({frame.index, id}).is_reached = true;
    if (node.op == Op::Variable && !facts.has_empty_tensor) return;

    std::vector<SharedRanges> operands;
    operands.reserve(links.inputs.size());
    for (const TensorId operand : links.inputs) operands.push_back(read(frame, operand, id));
    std::vector<SharedRanges> results;
    if (canRun(frame, id, facts, operands)) {
      if (node.op == Op::CondIf) {
        results = runCondIf(frame, id, std::move(operands));
      } else if (node.op == Op::WhileLoop) {
        results = runWhileLoop(frame, id, std::move(operands));
      } else {
        results = transfer(frame, id, operands);
      }
    }
    results.resize(links.outputs.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const TensorId output = links.outputs[i];
      write(frame, output, results[i] ? results[i] : anything(frame.block.tensor(output)));
    }
  }

  /// Makes the checks that validation has left for run time.
  bool canRun(const Frame& frame, NodeId id, const NodeFacts& facts,
              std::span<const SharedRanges> operands) {
    const NodePlace place{frame.index, id};
    if (facts.has_empty_tensor || !facts.can_run) {
      record(place, {.rule = facts.has_empty_tensor ? &kEmptyTensorRule : &kRunTimeOperandsRule});
      return false;
    }
    if (!facts.needs_recheck) return true;
    const Node& node = frame.block.node(id);
    std::vector<OpCheck::Input> known;
    known.reserve(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      known.push_back({&frame.block.tensor(frame.block.nodes[id].inputs[i]),
                       operands[i]->value ? &operands[i]->value : nullptr});
    }
    std::vector<Diagnostic> failures;
    OpCheck check(node, std::move(known), declaredOutputs(frame, id), environment_.level,
                  environment_.edition, failures);
    const NodeFacts now =
        validateNode(*findOperator(node.op, environment_.edition), check, kAllFeatures);
    record(place, {.rule = &kRunTimeOperandsRule, .holds = failures.empty() && !now.needs_recheck});
    return now.can_run;
  }

  static std::vector<const TensorDecl*> declaredOutputs(const Frame& frame, NodeId id) {
    std::vector<const TensorDecl*> declared;
    declared.reserve(frame.block.nodes[id].outputs.size());
    for (const TensorId output : frame.block.nodes[id].outputs)
      declared.push_back(&frame.block.tensor(output));
    return declared;
  }

  std::vector<SharedRanges> transfer(Frame& frame, NodeId id,
                                     std::span<const SharedRanges> operands) {
    const Node& node = frame.block.node(id);
    const std::vector<TensorId>& ids = frame.block.nodes[id].inputs;
    const OpDef& def = defOf(node);
    const bool is_binary = def.family == Family::Elementwise && ids.size() >= 2 &&
                           def.input(0).role == Role::Data && def.input(1).role == Role::Data;
    const std::optional<Difference> difference =
        is_binary ? differenceOf(frame, ids[0], ids[1]) : std::nullopt;

    std::vector<const RangeTensor*> inputs;
    inputs.reserve(operands.size());
    for (const SharedRanges& operand : operands) inputs.push_back(operand.get());
    const std::vector<const TensorDecl*> declared = declaredOutputs(frame, id);
    RangeContext context(node, inputs, declared, environment_,
                         {settings_.precision, settings_.accumulator_bits,
                          difference ? std::optional(difference->range) : std::nullopt});
    context.run();
    work_ += context.work();

    const auto holds = [](const RequireFinding& finding) {
      return finding.holds || finding.rule == &kAccumulatorBitsRule;
    };
    frame.is_exact[id] = def.transfer != nullptr && declared.size() == 1 && !inputs.empty() &&
                         !isFloat(context.outputType()) && !context.hasFloatInput() &&
                         std::ranges::all_of(context.findings(), holds) &&
                         context.accuracy().kind == Accuracy::Kind::Exact;
    for (const RequireFinding& finding : context.findings()) record({frame.index, id}, finding);
    // In a loop they differ from one iteration to the next.
    if (is_recording_ && !loop_work_limit_) recordSuspectCases(frame, id, context);
    if (is_recording_ && context.accumulator()) {
      std::optional<AccumulatorRange>& all = result_.at({frame.index, id}).accumulator;
      all = {context.accumulator()->type,
             join(all ? all->reached : Range(), context.accumulator()->reached)};
    }

    if (node.op == Op::Sub && difference && difference->equal_along) {
      RangeTensor& result = context.outputs()[0];
      Range zero = isFloat(result.type) ? Range::real(0) : Range::integer(0);
      zero.may_be_nan = result.hull().may_be_nan;
      result.member = {++last_id_, *difference->equal_along, zero};
    }
    std::vector<SharedRanges> results;
    for (RangeTensor& result : context.outputs()) results.push_back(share(std::move(result)));
    return results;
  }

  size_t calledBlock(const Node& node, size_t position) const {
    return block_numbers_.at(graph_.traverserOf(node.attributes.blocks[position]));
  }

  LoopState stateOf(std::vector<SharedRanges> carried) const {
    for (SharedRanges& tensor : carried) tensor = withoutRelations(tensor, max_cells_);
    return {std::move(carried), variables_};
  }

  void joinInto(std::optional<LoopState>& all, const LoopState& state) const {
    all = all ? join(*all, state, max_cells_) : state;
  }

  /// Takes over the variables of a state, and returns its other values.
  std::vector<SharedRanges> leaveWith(std::optional<LoopState> state) {
    if (!state) return {};
    variables_ = std::move(state->variables);
    return std::move(state->carried);
  }

  std::vector<SharedRanges> runCondIf(const Frame& frame, NodeId id,
                                      std::vector<SharedRanges> operands) {
    const std::span<const TensorId> ids = frame.block.nodes[id].inputs;
    operands.erase(operands.begin());
    const VariablesRanges before = variables_;
    std::optional<LoopState> after;
    for (const bool is_true : {true, false}) {
      auto arguments = assuming(frame, ids[0], is_true, ids.subspan(1), operands);
      if (!arguments) continue;
      variables_ = before;
      const size_t branch = calledBlock(frame.block.node(id), is_true ? 0 : 1);
      joinInto(after, stateOf(runBlock(branch, std::move(*arguments)).outputs));
    }
    return leaveWith(std::move(after));
  }

  /// Runs a loop's condition and body once, and joins into `exits` the state with which it may end.
  std::optional<LoopState> iterate(const Node& loop, const LoopState& state,
                                   std::optional<LoopState>& exits) {
    variables_ = state.variables;
    const Frame test = runBlock(calledBlock(loop, 0), state.carried);
    // The condition's own inputs may have gained cases, which tell what it implies.
    std::vector<SharedRanges> carried = state.carried;
    for (size_t i = 0; i < carried.size(); ++i) {
      if (const SharedRanges& input = test.tensors[test.block.inputs[i]]) carried[i] = input;
    }
    const TensorId condition = test.block.outputs[0];
    if (auto leaving = assuming(test, condition, false, test.block.inputs, carried))
      joinInto(exits, stateOf(std::move(*leaving)));
    auto staying = assuming(test, condition, true, test.block.inputs, carried);
    if (!staying) return std::nullopt;
    return stateOf(runBlock(calledBlock(loop, 1), std::move(*staying)).outputs);
  }

  std::vector<SharedRanges> runWhileLoop(const Frame& frame, NodeId id,
                                         std::vector<SharedRanges> operands) {
    const Node& loop = frame.block.node(id);
    // Loops inside this one share its allowance.
    const std::optional<int64_t> outer_limit = loop_work_limit_;
    const int64_t limit = outer_limit.value_or(work_ + settings_.max_loop_work);
    loop_work_limit_ = limit;

    std::optional<LoopState> exits;
    LoopState state = stateOf(std::move(operands));
    std::optional<LoopState> next = iterate(loop, state, exits);
    while (next && !contains(state, *next) && work_ < limit) {
      state = std::move(*next);
      next = iterate(loop, state, exits);
    }
    if (next && !contains(state, *next)) {
      result_.has_widened = true;
      const LoopStep step = [&](const LoopState& current) {
        std::optional<LoopState> ignored;
        return iterate(loop, current, ignored);
      };
      iterate(loop, invariant(*next, step, limit + settings_.max_loop_work / 2), exits);
    }
    if (next && is_recording_) result_.at({frame.index, id}).may_not_end = true;
    loop_work_limit_ = outer_limit;
    return leaveWith(std::move(exits));
  }

  /// The states on the way may be wider than the last, so nothing is recorded for them.
  LoopState invariant(const LoopState& initial, const LoopStep& step, int64_t work_limit) {
    const bool was_recording = std::exchange(is_recording_, false);
    LoopState state = invariantOf(
        initial, step, max_cells_, [&] { return work_ < work_limit; }, result_.has_widened);
    is_recording_ = was_recording;
    return state;
  }

  SharedRanges read(const Frame& frame, TensorId id, NodeId reader) {
    const TensorDecl& declared = frame.block.tensor(id);
    if (!declared.is_variable) return frame.tensors[id] ? frame.tensors[id] : anything(declared);
    const VariableRanges& variable = variables_.at(variableNameOf(declared));
    record({frame.index, reader},
           {.rule = &kUnwrittenVariableRule, .holds = !variable.may_be_unwritten});
    SharedRanges value = variable.may_be_unwritten ? anything(declared) : variable.value;
    recordRange(frame, id, *value);
    return value;
  }

  void write(Frame& frame, TensorId id, SharedRanges value) {
    const TensorDecl& declared = frame.block.tensor(id);
    if (!frame.block.isConstant(id)) recordRange(frame, id, *value);
    if (declared.is_variable) {
      variables_[variableNameOf(declared)] = {withoutRelations(value, max_cells_), false};
    } else {
      frame.tensors[id] = withOwnCases(frame, id, std::move(value));
    }
  }

  SharedRanges withOwnCases(Frame& frame, TensorId id, SharedRanges value) {
    const LinkedBlock& block = frame.block;
    const int64_t max_cases = settings_.precision.max_cases;
    const std::vector<NodeId>& readers = block.tensors[id].consumers;
    const auto follows_cases = [&](NodeId reader) {
      return isOf(Family::Elementwise, block.node(reader).op) ||
             isOf(Family::ControlFlow, block.node(reader).op);
    };
    if (max_cases == 0 || std::ranges::none_of(readers, follows_cases) ||
        !gainsFromCases(*value, readers.size() > 1, max_cases)) {
      return value;
    }
    RangeTensor divided = *value;
    const auto cuts = settings_.cuts.find({frame.index, id});
    addOwnCases(divided, ++last_id_,
                casesOf(divided.type, divided.hull(), max_cases, thresholds_,
                        cuts == settings_.cuts.end() ? Cuts() : cuts->second));
    frame.partitions[last_id_] = {id, divided.tables.back()};
    work_ += divided.tables.back().cases();
    return share(std::move(divided));
  }

  void record(NodePlace place, const RequireFinding& finding) {
    if (!is_recording_) return;
    NodeAnalysis& node = result_.at(place);
    node.is_reached = true;
    const auto same = std::ranges::find(node.findings, finding.rule, &RequireFinding::rule);
    if (same == node.findings.end()) {
      node.findings.push_back(finding);
    } else {
      same->absorb(finding);
    }
  }

  /// A case in which an elementwise node may fail leaves its result free to span its type. Other
  /// nodes check an operand as it is. This only says where to look closer.
  void recordSuspectCases(const Frame& frame, NodeId id, RangeContext& context) {
    const auto open = std::ranges::find(context.findings(), false, &RequireFinding::holds);
    const bool is_elementwise = context.def().family == Family::Elementwise;
    if (open == context.findings().end() || (!is_elementwise && open->operand == kResult)) return;
    const RangeTensor& tensor =
        is_elementwise ? context.outputs()[0] : context.rawInput(open->operand);
    const Range whole = anyValue(tensor.type);
    const auto is_suspect = [&](const Range& range) {
      return is_elementwise ? range.highest - range.lowest > whole.highest
                            : !open->allowed.contains(range);
    };
    for (const CaseTable& table : tensor.tables) {
      const auto partition = frame.partitions.find(table.first.id);
      if (table.second.id != 0 || partition == frame.partitions.end()) continue;
      const auto& [divided, own] = partition->second;
      std::vector<Range>& suspects = result_.at({frame.index, id}).suspect_cases[divided];
      for (const int64_t index : casesWhere(table, is_suspect))
        suspects.push_back(own.at(0, index));
    }
  }

  void recordRange(const Frame& frame, TensorId id, const RangeTensor& value) {
    if (!is_recording_) return;
    Range& all = result_.blocks[frame.index].tensors[id];
    all = join(all, value.hull());
    if (frame.index == 0 && settings_.observer) settings_.observer(id, value);
  }

  const SubgraphTraverser& graph_;
  const AnalysisSettings& settings_;
  int64_t max_cells_;
  KernelEnvironment environment_;
  std::map<const SubgraphTraverser*, size_t> block_numbers_;
  std::vector<Range> thresholds_;

  GraphAnalysis result_;
  VariablesRanges variables_;
  bool is_recording_ = true;
  int64_t work_ = 0;
  std::optional<int64_t> loop_work_limit_;
  /// Of a Partition or a RowMember.
  int64_t last_id_ = 0;
};

}  // namespace

const RequireFinding* NodeAnalysis::find(const Rule& rule) const {
  const auto found = std::ranges::find(findings, &rule, &RequireFinding::rule);
  return found == findings.end() ? nullptr : &*found;
}

const NodeAnalysis& GraphAnalysis::at(NodePlace place) const {
  const std::vector<NodeAnalysis>& nodes = blocks[place.block].nodes;
  return place.node == kNone ? nodes.back() : nodes[place.node];
}

NodeAnalysis& GraphAnalysis::at(NodePlace place) {
  return const_cast<NodeAnalysis&>(std::as_const(*this).at(place));
}

GraphAnalysis analyseRanges(const SubgraphTraverser& graph, const Options& options,
                            std::span<const RangeTensor> inputs, const AnalysisSettings& settings) {
  return Analyser(graph, options, settings).run(inputs);
}

NodeSelection::NodeSelection(const SubgraphTraverser& graph, std::span<const NodePlace> places) {
  // Through a variable, any node can reach any other.
  if (hasVariables(graph)) return;
  const LinkedBlock& block = graph.linked();
  // A block may be called from several nodes, so it takes all of them or counts for none.
  has_other_blocks_ = std::ranges::any_of(places, [](NodePlace place) { return place.block != 0; });
  entry_nodes_.resize(block.nodes.size());
  for (const NodePlace place : places) {
    if (place.block == 0 && place.node != kNone) entry_nodes_[place.node] = true;
  }
  for (auto id = block.order.rbegin(); id != block.order.rend(); ++id) {
    if (has_other_blocks_ && isOf(Family::ControlFlow, block.node(*id).op))
      entry_nodes_[*id] = true;
    for (const TensorId operand : block.nodes[*id].inputs) {
      const NodeId producer = block.tensors[operand].producer;
      if (entry_nodes_[*id] && producer != kNone) entry_nodes_[producer] = true;
    }
  }
}

bool NodeSelection::covers(NodePlace place) const {
  if (place.block != 0) return has_other_blocks_;
  return entry_nodes_.empty() || (place.node != kNone && entry_nodes_[place.node]);
}

}  // namespace assay
