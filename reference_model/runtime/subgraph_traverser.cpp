#include "runtime/subgraph_traverser.h"

#include <fmt/format.h>

#include "core/shape.h"
#include "core/text.h"
#include "graph/elided.h"
#include "runtime/graph_state.h"
#include "runtime/liveness.h"
#include "runtime/schedule.h"
#include "runtime/validation.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

using Stage = GraphState::Stage;

const Block& entryOf(const Graph& graph) {
  static const Block kNoBlock;
  return graph.blocks.empty() ? kNoBlock : graph.blocks.front();
}

void requireMatchingInputs(const LinkedBlock& block, std::span<const Tensor> inputs) {
  if (inputs.size() != block.inputs.size()) {
    throw CannotRun(fmt::format("the graph has {} inputs, but {} were given", block.inputs.size(),
                                inputs.size()));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorDecl& declared = block.tensor(block.inputs[i]);
    const Tensor& given = inputs[i];
    if (!given || (given.type() == declared.type && given.shape() == declared.shape)) continue;
    throw CannotRun(fmt::format("input {} is {} {}, but was given as {} {}", quote(declared.name),
                                nameOf(declared.type), formatShape(declared.shape),
                                nameOf(given.type()), formatShape(given.shape())));
  }
}

}  // namespace

SubgraphTraverser::SubgraphTraverser(const Graph& graph, const Options& options)
    : own_state_(std::make_unique<GraphState>(graph, options)),
      state_(*own_state_),
      block_(entryOf(graph)) {}

SubgraphTraverser::SubgraphTraverser(const Block& block, GraphState& state)
    : state_(state), block_(block) {}

SubgraphTraverser::~SubgraphTraverser() {
  // Kernels may refer to the overlay, which the state owns.
  if (own_state_) own_state_->nested_traversers.clear();
}

GraphStatus SubgraphTraverser::initializeGraph() {
  if (state_.stage >= Stage::Initialized) return status();
  state_.traversers = {this};
  for (const Block* block : findReachableBlocks(state_)) {
    if (block != &block_) {
      state_.nested_traversers.emplace_back(new SubgraphTraverser(*block, state_));
      state_.traversers.push_back(state_.nested_traversers.back().get());
    }
    state_.by_block_name.emplace(block->name, state_.traversers.back());
  }
  state_.stage = Stage::Initialized;
  return status();
}

GraphStatus SubgraphTraverser::linkTensorsAndNodes() {
  if (state_.stage >= Stage::Linked) return status();
  initializeGraph();
  std::vector<Diagnostic> flaws;
  for (SubgraphTraverser* traverser : state_.traversers)
    traverser->linked_ = linkBlock(traverser->block_, flaws);
  if (!flaws.empty()) state_.is_well_formed = false;
  for (Diagnostic& flaw : flaws) state_.log.add(std::move(flaw));
  state_.stage = Stage::Linked;
  return status();
}

GraphStatus SubgraphTraverser::validateGraph() {
  if (state_.stage >= Stage::Validated) return status();
  linkTensorsAndNodes();
  const std::vector<int64_t> depths = nestingDepths(state_);
  for (size_t i = 0; i < depths.size(); ++i) {
    SubgraphTraverser& traverser = *state_.traversers[i];
    traverser.facts_ = validateBlock(state_, traverser.linked_, depths[i]);
  }
  state_.stage = Stage::Validated;
  return status();
}

void SubgraphTraverser::forgetEvaluation() {
  validateGraph();
  state_.log.startEvaluation();
  outputs_.assign(block_.outputs.size(), Tensor());
}

GraphStatus SubgraphTraverser::evaluateAll(std::span<const Tensor> inputs) {
  // The inputs may be the last evaluation's outputs.
  std::vector<Tensor> values(inputs.begin(), inputs.end());
  forgetEvaluation();
  if (!state_.is_well_formed) return status();
  if (state_.elided != nullptr) {
    if (status() != GraphStatus::Valid) return status();
    throw CannotRun(describeElided(*state_.elided));
  }
  requireMatchingInputs(linked_, values);
  state_.frames.clear();
  state_.iterations = 0;
  state_.is_stopped = false;
  outputs_ = traverse(std::move(values));
  state_.log.finishEvaluation();
  if (status() == GraphStatus::Valid && state_.unresolved != nullptr) {
    throw CannotRun(fmt::format(
        "the shape of tensor {} is {}, and does not follow from the shapes of the inputs",
        quote(state_.unresolved->name), formatDeclaredShape(*state_.unresolved)));
  }
  return status();
}

void SubgraphTraverser::setObserver(Observer* observer) {
  state_.observer = observer;
  // What is fused and what is kept depends on the observer.
  for (SubgraphTraverser* traverser : state_.traversers) {
    traverser->schedule_.reset();
    traverser->values_.reset();
  }
}

void SubgraphTraverser::recordTimings() { state_.records_timings = true; }

std::vector<StepTiming> SubgraphTraverser::timings() const {
  std::vector<StepTiming> timings;
  for (const SubgraphTraverser* traverser : state_.traversers) {
    if (!traverser->schedule_) continue;
    for (const ScheduledStep& step : traverser->schedule_->steps) {
      timings.push_back({&traverser->linked_, step.nodes,
                         step.kernel ? step.kernel->name() : "plain", step.runs, step.seconds});
    }
  }
  return timings;
}

Edition SubgraphTraverser::edition() const { return state_.edition(); }

GraphStatus SubgraphTraverser::status() const { return state_.log.status(); }

const std::vector<Diagnostic>& SubgraphTraverser::diagnostics() const {
  return state_.log.diagnostics();
}

VariableStore& SubgraphTraverser::variables() { return state_.variables; }

std::span<SubgraphTraverser* const> SubgraphTraverser::allTraversers() const {
  return state_.traversers;
}

const SubgraphTraverser* SubgraphTraverser::traverserOf(const std::string& block_name) const {
  const auto found = state_.by_block_name.find(block_name);
  return found == state_.by_block_name.end() ? nullptr : found->second;
}

}  // namespace assay
