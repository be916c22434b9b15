#include "diff/walker.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "bounds/node_intervals.h"
#include "bounds/trial_comparison.h"
#include "core/elements.h"
#include "core/shape.h"
#include "ops/op_def.h"
#include "runtime/control_flow.h"

namespace assay {
namespace {

/// A fault can make a loop endless. This many iterations past the reference's are followed.
constexpr int64_t kMaxExtraIterations = 10'000;

DeviceValue exactly(const Tensor& value) { return {{{value}}}; }

LegalResults unconstrainedFor(std::string reason, const Tensor& value) {
  return {.envelope = unconstrainedEnvelope(value), .reason = std::move(reason)};
}

int64_t elementsOf(const SubgraphTraverser& model) {
  int64_t elements = 0;
  for (const SubgraphTraverser* traverser : model.allTraversers()) {
    for (const TensorDecl& tensor : traverser->block().tensors) {
      elements += std::min<int64_t>(elementCount(tensor.shape), INT32_MAX);
    }
  }
  return elements;
}

/// By position in the block's order: the tensors that no later node reads.
std::vector<std::vector<TensorId>> lastReadsOf(const LinkedBlock& block) {
  std::vector<int> positions(block.nodes.size(), kNone);
  for (int position = 0; const NodeId id : block.order) positions[id] = position++;
  std::vector<std::vector<TensorId>> last_reads(block.order.size());
  for (TensorId id = 0; const int position : lastUses(block, positions)) {
    if (position != kNone) last_reads[position].push_back(id);
    ++id;
  }
  return last_reads;
}

void release(BlockRun& run, std::span<const TensorId> tensors) {
  for (const TensorId tensor : tensors) {
    run.values.local(tensor).legal.samples = {};
    if (!run.is_kept[tensor]) run.values.release(tensor);
  }
}

DeviceValue read(const BlockRun& run, TensorId tensor) {
  if (const DeviceValue* value = run.values.read(tensor)) return *value;
  const TensorDecl& declared = run.block().tensor(tensor);
  return {unconstrainedFor("the device's path reads a variable that it has not written",
                           Tensor::zeros(declared.type, declared.shape))};
}

/// Whether the dump holds just these results, so that no bounds are needed to accept them.
bool allDumpedAs(std::span<const ProducedTensor> products, std::span<const Tensor> results) {
  return std::ranges::equal(
      products, results, [](const ProducedTensor& produced, const Tensor& result) {
        if (!produced.dumped) return static_cast<bool>(produced.fed);
        return produced.dumped->states.empty() && identical(produced.dumped->values, result) &&
               (!produced.expected || identical(produced.expected, result));
      });
}

/// A dump has one file for a variable in each run of its block, which holds the last value written.
bool isOverwrittenLater(const LinkedBlock& block, TensorId tensor, NodeId id) {
  if (!block.tensor(tensor).is_variable) return false;
  const auto writes = [&](NodeId other) {
    return !onlyDeclares(block.node(other)) &&
           std::ranges::count(block.nodes[other].outputs, tensor) > 0;
  };
  const auto last = std::find_if(block.order.rbegin(), block.order.rend(), writes);
  return last != block.order.rend() && *last != id;
}

bool isWhole(const ProducedTensor& produced) {
  return produced.dumped && produced.dumped->states.empty();
}

}  // namespace

Walker::Walker(const Model& model, const DeviceRun& device, const DiffOptions& options,
               ReferenceRun& reference, std::function<TieChoices()> choose)
    : model_(model),
      device_(device),
      options_(options),
      reference_(reference),
      choose_(std::move(choose)),
      evaluator_(options.model, model.traverser().edition(), elementsOf(model.traverser())),
      inspector_(model.traverser(), device, options, evaluator_, reference) {}

std::vector<TensorFinding> Walker::walk(std::span<const Tensor> inputs) {
  for (const auto& [name, variable] : model_.variables().state()) {
    variables_[name] = {variable.declared, exactly(variable.value), variable.is_written};
  }
  Values values;
  for (const Tensor& input : inputs) values.push_back(exactly(input));
  runBlock({&model_.traverser().linked(), {}}, std::move(values));
  return inspector_.takeFindings();
}

Walker::Values Walker::runBlock(const Place& place, Values inputs) {
  const LinkedBlock& block = *place.block;
  BlockRun run = startRun(place);
  for (size_t k = 0; k < inputs.size(); ++k) {
    const ProducedTensor produced = produce(run, block.inputs[k], kNone, {&inputs[k], 1});
    write(run, produced, std::move(inputs[k]));
  }

  const std::vector<Demand> demands = demandsOf(run);
  const std::vector<std::vector<TensorId>> last_reads = lastReadsOf(block);
  const int64_t total = std::ssize(block.order);
  for (int64_t position = 0; position < total; ++position) {
    const NodeId id = block.order[position];
    if (!onlyDeclares(block.node(id))) runNode(run, id, demands[id], last_reads[position]);
    if (place.frames.empty() && options_.on_progress) options_.on_progress(position + 1, total);
  }

  Values outputs;
  for (const TensorId tensor : block.outputs) outputs.push_back(read(run, tensor));
  return outputs;
}

BlockRun Walker::startRun(const Place& place) {
  BlockRun run{place, {*place.block, variables_}};
  for (TensorId id = 0; id < std::ssize(place.block->tensors); ++id) {
    run.keys.push_back(keys_.of(place, id));
    run.is_dumped.push_back(device_.has(run.keys[id]) || device_.fed(run.keys[id]));
    run.is_kept.push_back(!run.is_dumped[id] && !canRecompute(*place.block, id));
    run.has_dumped_tensors = run.has_dumped_tensors || run.is_dumped[id];
  }
  return run;
}

void Walker::runNode(BlockRun& run, NodeId id, const Demand& demand,
                     std::span<const TensorId> last_reads) {
  const LinkedNode& node = run.block().nodes[id];
  const Op op = run.block().node(id).op;
  Values operands;
  for (const TensorId tensor : node.inputs) operands.push_back(read(run, tensor));
  std::vector<ProducedTensor> products;
  for (const TensorId tensor : node.outputs) products.push_back(produce(run, tensor, id, operands));
  // Then the operands' trials can be freed as those of the results are made.
  release(run, last_reads);

  Values results;
  if (isOf(Family::Constant, op)) {
    results = {exactly(run.block().tensor(node.outputs[0]).value)};
  } else if (isOf(Family::ControlFlow, op)) {
    const std::optional<size_t> index = defOf(op).findInput(Role::Condition);
    const int condition = index ? operands[*index].finding : -1;
    results = runControlFlow(run, id, std::move(operands));
    for (size_t k = 0; k < results.size(); ++k) {
      products[k].sources = {results[k].finding, condition};
      std::erase(products[k].sources, -1);
    }
  } else {
    results = runOperator(run, id, demand, std::move(operands), products);
  }
  for (size_t k = 0; k < results.size(); ++k) write(run, products[k], std::move(results[k]));
  release(run, last_reads);
}

Walker::Values Walker::runOperator(const BlockRun& run, NodeId id, Demand demand, Values operands,
                                   std::span<const ProducedTensor> products) {
  const LinkedBlock& block = run.block();
  const bool follows_fault = std::ranges::any_of(operands, &DeviceValue::follows_fault);
  std::vector<LegalResults> legal;
  std::vector<Tensor> inputs;
  bool is_plain = true;
  for (DeviceValue& operand : operands) {
    inputs.push_back(operand.legal.envelope.value);
    is_plain = is_plain && operand.legal.reason.empty() && !operand.legal.samples &&
               !operand.legal.rests_on_trials;
    legal.push_back(std::move(operand.legal));
  }

  NodeEvaluator& kernels = evaluator_.intervals().kernels();
  // Until the device has left the model's values, this walk is the model's run too.
  if (inspector_.hasDiverged()) reference_.evaluate(kernels.buffers().room());
  const NodeResult own = kernels.evaluate(block, id, inputs);
  const std::vector<TensorDecl> declared = declaredOutputs(block, id);
  const std::shared_ptr<KnownFaults>& faults = options_.known_faults;
  const bool is_altered = faults && faults->alters(block, id);

  if (own.status != GraphStatus::Valid) {
    // The model goes on after a failure, and so finds them all.
    reference_.evaluate(kernels.buffers().room());
    if (!inspector_.hasDiverged())
      throw std::logic_error("a node failed alone, but not in its graph");
    const Diagnostic& failure = own.diagnostics.front();
    const std::string reason = fmt::format("the device's own inputs make node {} ({}) {}: {}", id,
                                           failure.op, nameOf(own.status), failure.message);
    legal.clear();
    for (Envelope& result : unconstrainedResults(declared, own.outputs)) {
      legal.push_back({.envelope = std::move(result), .reason = reason});
    }
  } else if (is_plain && !is_altered && allDumpedAs(products, own.outputs)) {
    legal.clear();
    for (const Tensor& output : own.outputs) legal.push_back({{output}});
  } else {
    LegalNode node{{block.node(id), declared}, own.outputs, demand};
    if (is_altered) {
      inspector_.noteDivergence();
      node.altered = [&](std::span<const Envelope> envelopes) {
        return faults->evaluate(block, id, envelopes, evaluator_.intervals());
      };
    }
    const bool has_scales = givesScalesApart(block.node(id));
    if (has_scales && isWhole(products[1])) node.chosen_scales = products[1].dumped->values;
    legal = evaluator_.evaluate(node, std::move(legal));
    if (has_scales && !node.chosen_scales && products[0].dumped &&
        !identical(products[0].dumped->values, own.outputs[0])) {
      for (LegalResults& result : legal) {
        result = unconstrainedFor("the dump has values without the scales that the device chose",
                                  result.envelope.value);
      }
    }
  }

  Values results;
  for (LegalResults& result : legal) results.push_back({std::move(result), follows_fault});
  return results;
}

Walker::Values Walker::runControlFlow(const BlockRun& run, NodeId id, Values operands) {
  const auto call = [&](const Frame& frame, const LinkedBlock& called, Values inputs) {
    std::vector<Frame> frames(run.place.frames.begin(), run.place.frames.end());
    frames.push_back(frame);
    return runBlock({&called, frames}, std::move(inputs));
  };
  ControlFlow<DeviceValue> flow(model_.traverser(), run.block(), id, std::move(operands));
  bool follows_fault = false;
  std::string reason;
  while (const std::optional<DeviceValue> condition = flow.nextCondition(call)) {
    follows_fault = follows_fault || condition->follows_fault;
    const Branch branch = branchOn(condition->legal);
    if (!branch.is_known) reason = "the dump does not show which way the device's condition went";
    if (branch.holds && flow.isLoop() && flow.iteration() >= reference_.longestLoop() &&
        ++extra_iterations_ > kMaxExtraIterations) {
      reason = "on the device's values the loop does not end";
      break;
    }
    flow.follow(branch.holds, call);
  }

  Values results = flow.takeResults();
  for (DeviceValue& result : results) {
    result.follows_fault = result.follows_fault || follows_fault;
    if (!reason.empty()) result.legal = unconstrainedFor(reason, result.legal.envelope.value);
  }
  return results;
}

Walker::Branch Walker::branchOn(const LegalResults& condition) {
  const Envelope& envelope = condition.envelope;
  const bool by_model = integerAt(envelope.value, 0) != 0;
  if (envelope.isExact() && !condition.samples) return {by_model, true};
  if (!condition.reason.empty() || condition.samples.source_noise >= kMaxNoise) {
    return {by_model, false};
  }
  if (!choices_) choices_ = choose_();
  const size_t tie = ties_met_++;
  const bool flips = tie < choices_->flips.size() && choices_->flips[tie];
  if (flips) inspector_.noteDivergence();
  return {by_model != flips, !choices_->is_guess};
}

ProducedTensor Walker::produce(const BlockRun& run, TensorId tensor, NodeId id,
                               std::span<const DeviceValue> sources) {
  ProducedTensor produced{tensor, id};
  for (const DeviceValue& source : sources) {
    if (source.finding >= 0) produced.sources.push_back(source.finding);
  }
  std::vector<int>& listed = produced.sources;
  std::sort(listed.begin(), listed.end());
  listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
  if (run.is_dumped[tensor] && !isOverwrittenLater(run.block(), tensor, id)) {
    const TensorKey& key = run.keys[tensor];
    if (device_.has(key)) {
      produced.dumped = device_.load(key);
      produced.dumped->values =
          counted(produced.dumped->values, evaluator_.intervals().kernels().buffers(),
                  run.block().tensor(tensor).name);
    }
    produced.fed = device_.fed(key);
    produced.expected = device_.expected(key);
  }
  return produced;
}

void Walker::write(BlockRun& run, const ProducedTensor& produced, DeviceValue value) {
  const TensorId tensor = produced.tensor;
  run.values.local(tensor) = std::move(value);
  inspector_.inspect(run, produced);
  if (produced.dumped && !isWhole(produced)) run.is_kept[tensor] = true;
  if (run.block().tensor(tensor).is_variable) run.values.write(tensor, run.values.local(tensor));
}

}  // namespace assay
