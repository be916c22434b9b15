#include "diff/walker.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/elements.h"
#include "ops/control_flow.h"

namespace assay {
namespace {

ValuePair onBothSides(const Tensor& value) { return {value, {value}}; }

bool sidesAgree(const ValuePair& value) {
  return value.reference.data<void>() == value.device.value.data<void>();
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
    return block.node(other).op != Op::Variable &&
           std::ranges::count(block.nodes[other].outputs, tensor) > 0;
  };
  const auto last = std::find_if(block.order.rbegin(), block.order.rend(), writes);
  return last != block.order.rend() && *last != id;
}

}  // namespace

void copySides(const ValuePair& from, Sides sides, ValuePair& to) {
  const Tensor reference = sides.reference ? from.reference : to.reference;
  if (sides.device) to = from;
  to.reference = reference;
}

std::vector<TensorFinding> Walker::walk(std::span<const Tensor> inputs,
                                        const VariableStore::State& variables) {
  for (const auto& [name, variable] : variables) variables_[name] = onBothSides(variable.value);
  Values values;
  for (const Tensor& input : inputs) values.push_back(onBothSides(input));
  runBlock({&model_.linked(), {}}, {}, std::move(values));
  return inspector_.takeFindings();
}

Walker::Values Walker::runBlock(const Place& place, Sides sides, Values inputs) {
  const LinkedBlock& block = *place.block;
  BlockRun run = startRun(place, sides);
  for (size_t k = 0; k < inputs.size(); ++k) {
    const ProducedTensor produced = produce(run, block.inputs[k], kNone, {&inputs[k], 1});
    write(run, produced, std::move(inputs[k]));
  }

  const std::vector<std::vector<TensorId>> releases = planReleases(run);
  const int64_t total = std::ssize(block.order);
  for (int64_t position = 0; position < total; ++position) {
    runNode(run, block.order[position]);
    for (const TensorId tensor : releases[position]) run.values[tensor] = {};
    if (place.frames.empty() && options_.on_progress) options_.on_progress(position + 1, total);
  }

  Values outputs;
  for (const TensorId tensor : block.outputs) outputs.push_back(read(run, tensor));
  return outputs;
}

BlockRun Walker::startRun(const Place& place, Sides sides) {
  const size_t count = place.block->tensors.size();
  BlockRun run{place, sides, std::vector<std::string>(count), std::vector<bool>(count),
               Values(count)};
  for (size_t id = 0; id < count && sides.device; ++id) {
    run.keys[id] = names_.pathOf(place, static_cast<TensorId>(id));
    run.is_dumped[id] = device_.has(run.keys[id]) || device_.fed(run.keys[id]);
    run.has_dumped_tensors = run.has_dumped_tensors || run.is_dumped[id];
  }
  return run;
}

void Walker::runNode(BlockRun& run, NodeId id) {
  const LinkedNode& node = run.block().nodes[id];
  const Op op = run.block().node(id).op;
  if (op == Op::Variable) return;
  Values operands;
  for (const TensorId tensor : node.inputs) operands.push_back(read(run, tensor));
  std::vector<ProducedTensor> products;
  for (const TensorId tensor : node.outputs) {
    products.push_back(produce(run, tensor, id, operands));
  }

  Values results;
  if (op == Op::Const || op == Op::ConstShape) {
    results = {onBothSides(run.block().tensor(node.outputs[0]).value)};
  } else if (isControlFlow(op)) {
    const int condition = op == Op::CondIf ? operands[0].finding : -1;
    results = op == Op::CondIf ? runCondIf(run, id, std::move(operands))
                               : runWhileLoop(run, id, run.sides, 0, std::move(operands));
    for (size_t k = 0; k < results.size(); ++k) {
      products[k].is_carried = true;
      products[k].sources = {results[k].finding, condition};
      std::erase(products[k].sources, -1);
    }
  } else {
    results = runOperator(run, id, operands, products);
  }
  for (size_t k = 0; k < results.size(); ++k) write(run, products[k], std::move(results[k]));
}

Walker::Values Walker::runOperator(const BlockRun& run, NodeId id, const Values& operands,
                                   std::span<const ProducedTensor> products) {
  Values results(products.size());
  if (run.sides.reference) {
    std::vector<Tensor> inputs;
    inputs.reserve(operands.size());
    for (const ValuePair& operand : operands) inputs.push_back(operand.reference);
    const NodeResult result = evaluator_.kernels().evaluate(run.block(), id, inputs);
    if (result.status != GraphStatus::Valid) throw ReferenceFailed{};
    for (size_t k = 0; k < results.size(); ++k) results[k].reference = result.outputs[k];
  }
  if (run.sides.device) evaluateForDevice(run, id, operands, products, results);
  return results;
}

void Walker::evaluateForDevice(const BlockRun& run, NodeId id, const Values& operands,
                               std::span<const ProducedTensor> products, Values& results) {
  std::vector<Envelope> envelopes;
  std::vector<Tensor> inputs;
  std::string reason;
  for (const ValuePair& operand : operands) {
    envelopes.push_back(operand.device);
    inputs.push_back(operand.device.value);
    if (reason.empty()) reason = operand.reason;
  }

  NodeResult own;
  if (run.sides.reference && std::ranges::all_of(operands, sidesAgree)) {
    for (const ValuePair& result : results) own.outputs.push_back(result.reference);
  } else {
    own = evaluator_.kernels().evaluate(run.block(), id, inputs);
  }

  const std::vector<TensorDecl> declared = declaredOutputs(run.block(), id);
  std::vector<Envelope> legal;
  if (own.status != GraphStatus::Valid) {
    legal = unconstrainedResults(declared, own.outputs);
    const Diagnostic& failure = own.diagnostics.front();
    reason = fmt::format("the device's own inputs make node {} ({}) {}: {}", id, failure.op,
                         nameOf(own.status), failure.message);
  } else if (reason.empty() && allDumpedAs(products, own.outputs)) {
    for (const Tensor& output : own.outputs) legal.push_back({output});
  } else {
    legal = evaluator_.bound({run.block().node(id), declared}, envelopes, own.outputs);
  }

  for (size_t k = 0; k < results.size(); ++k) {
    results[k].device = std::move(legal[k]);
    results[k].follows_fault = std::ranges::any_of(operands, &ValuePair::follows_fault);
    results[k].reason = reason;
  }
}

ProducedTensor Walker::produce(const BlockRun& run, TensorId tensor, NodeId id,
                               std::span<const ValuePair> sources) const {
  ProducedTensor produced{tensor, id};
  for (const ValuePair& source : sources) {
    if (source.finding >= 0) produced.sources.push_back(source.finding);
    produced.is_carried = produced.is_carried || source.device.lower;
  }
  std::vector<int>& listed = produced.sources;
  std::sort(listed.begin(), listed.end());
  listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
  if (run.is_dumped[tensor] && !isOverwrittenLater(run.block(), tensor, id)) {
    const std::string& key = run.keys[tensor];
    if (device_.has(key)) produced.dumped = device_.load(key);
    produced.fed = device_.fed(key);
    produced.expected = device_.expected(key);
  }
  return produced;
}

ValuePair Walker::read(const BlockRun& run, TensorId tensor) {
  const TensorDecl& declared = run.block().tensor(tensor);
  if (!declared.is_variable) return run.values[tensor];
  ValuePair value = variables_[variableNameOf(declared)];
  if (!value.device.value) {
    value.device = unconstrainedEnvelope(Tensor::zeros(declared.type, declared.shape));
    value.reason = "the device's path reads a variable that it has not written";
  }
  return value;
}

void Walker::write(BlockRun& run, const ProducedTensor& produced, ValuePair value) {
  ValuePair& stored = run.values[produced.tensor] = std::move(value);
  if (!run.sides.reference) stored.reference = {};
  if (run.sides.device) inspector_.inspect(run, produced);
  const TensorDecl& declared = run.block().tensor(produced.tensor);
  if (declared.is_variable) copySides(stored, run.sides, variables_[variableNameOf(declared)]);
}

}  // namespace assay
