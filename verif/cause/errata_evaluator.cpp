#include "cause/errata_evaluator.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "cause/edited_operation.h"
#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/text.h"

namespace assay {
namespace {

/// Edits nest, and an operator is evaluated once for each overlap of the regions of its edits.
constexpr size_t kMaxEdits = 256;
constexpr size_t kMaxRegions = 6;

void checkSize(const Edits& edits) {
  std::set<std::string_view> regions;
  for (const Edit& edit : edits) {
    if (edit.where && !edit.followsOperator()) regions.insert(edit.where.text());
  }
  if (edits.size() > kMaxEdits) throw BadEdit{fmt::format("it has more than {} edits", kMaxEdits)};
  if (regions.size() > kMaxRegions)
    throw BadEdit{fmt::format("the edits of its operands have more than {} regions", kMaxRegions)};
}

/// An integer whose range is its whole type is not predicted, so it must not pass as legal.
void freeUnbounded(Envelope& result) {
  const DType type = result.value.type();
  if (!result.lower || isFloat(type) || type == DType::Bool) return;
  const IntegerRange range = signedRange(bitWidth(type));
  result = copyWithIntervals(result);
  for (int64_t i = 0; i < result.value.size(); ++i) {
    if (result.isUnconstrained(i)) continue;
    const auto [lower, upper] = result.intervalAt(i);
    if (lower <= static_cast<double>(range.lowest) && upper >= static_cast<double>(range.highest))
      result.setUnconstrained(i);
  }
}

bool givesTheSame(const Operation& operation, const Edits& edits, Detail detail,
                  const Envelope& result) try {
  const Envelope other = evaluateWith(operation, edits, operation.kept, {detail});
  return std::ranges::all_of(
      std::array{&Envelope::value, &Envelope::lower, &Envelope::upper, &Envelope::unconstrained},
      [&](const auto part) {
        return result.*part && other.*part ? identical(result.*part, other.*part)
                                           : !(result.*part) && !(other.*part);
      });
} catch (const BadEdit&) {
  return false;
}

/// Throws if the erratum's node has a first operand of another type than the erratum states.
void checkType(const Erratum& erratum, size_t number, const std::vector<const Block*>& blocks) {
  DType other = DType::Unknown;
  for (const Block* block : blocks) {
    for (const Node& node : block->nodes) {
      if (node.op != erratum.op || node.inputs.empty() ||
          std::ranges::count(node.outputs, erratum.tensor) == 0)
        continue;
      const auto operand = std::ranges::find(block->tensors, node.inputs[0], &TensorDecl::name);
      if (operand == block->tensors.end() || operand->type == erratum.type) return;
      other = operand->type;
    }
  }
  if (other == DType::Unknown) return;
  throw CannotRun(
      fmt::format("erratum {}: the first operand of the {} that makes {} is {}, and not {}", number,
                  nameOf(erratum.op), quote(erratum.tensor), nameOf(other), nameOf(erratum.type)));
}

}  // namespace

ErrataEvaluator::ErrataEvaluator(Errata errata)
    : errata_(std::move(errata)), effects_(errata_.size()) {
  for (size_t k = 0; k < errata_.size(); ++k) {
    by_tensor_[errata_[k].tensor].push_back(k);
    for (const Edit& edit : errata_[k].edits) {
      if (!edit.from_tensor.empty()) sources_[edit.from_tensor];
    }
  }
}

std::vector<size_t> ErrataEvaluator::errataOf(const LinkedBlock& block, NodeId id,
                                              size_t slot) const {
  const Node& node = block.node(id);
  std::set<size_t> found;
  for (const std::string& name : {node.outputs[slot], std::string()}) {
    const auto listed = by_tensor_.find(name);
    if (listed == by_tensor_.end()) continue;
    for (const size_t k : listed->second) {
      const Erratum& erratum = errata_[k];
      if (erratum.op != node.op) continue;
      if (erratum.type == DType::Unknown ||
          (!node.inputs.empty() && erratum.type == block.tensor(block.nodes[id].inputs[0]).type))
        found.insert(k);
    }
  }
  return {found.begin(), found.end()};
}

bool ErrataEvaluator::alters(const LinkedBlock& block, NodeId id) const {
  for (size_t slot = 0; slot < block.node(id).outputs.size(); ++slot) {
    if (!errataOf(block, id, slot).empty()) return true;
  }
  return false;
}

Edits ErrataEvaluator::editsOf(const LinkedBlock& block, NodeId id, size_t slot) const {
  return editsOf(block, errataOf(block, id, slot));
}

Edits ErrataEvaluator::editsOf(const LinkedBlock& block, std::span<const size_t> positions) const {
  Edits edits;
  for (const size_t k : positions)
    edits.insert(edits.end(), errata_[k].edits.begin(), errata_[k].edits.end());
  for (Edit& edit : edits) {
    if (edit.from_tensor.empty()) continue;
    const TensorId source = block.find(edit.from_tensor);
    edit.source = source != kNone && block.isConstant(source) ? Envelope{block.tensor(source).value}
                                                              : sources_.at(edit.from_tensor);
  }
  return edits;
}

Envelope ErrataEvaluator::resultOf(const LinkedBlock& block, NodeId id, size_t slot,
                                   std::span<const Envelope> operands, EnvelopeEvaluator& evaluator,
                                   Detail detail) const {
  const Operation operation = operationOf(block.node(id), {operands.begin(), operands.end()},
                                          declaredOutputs(block, id), evaluator, slot, detail);
  try {
    const std::vector<size_t> all = errataOf(block, id, slot);
    const Edits edits = editsOf(block, all);
    checkSize(edits);
    Envelope result = evaluateWith(operation, edits, operation.kept, {detail});
    for (const size_t k : all) {
      if (effects_[k] == Effect::Some) continue;
      std::vector<size_t> others = all;
      std::erase(others, k);
      const bool is_idle = givesTheSame(operation, editsOf(block, others), detail, result);
      effects_[k] = is_idle ? Effect::None : Effect::Some;
    }
    return result;
  } catch (const BadEdit& error) {
    throw CannotRun(fmt::format("the errata cannot be applied to the {} that makes {}: {}",
                                nameOf(operation.op()), quote(block.node(id).outputs[slot]),
                                error.reason));
  }
}

std::vector<Envelope> ErrataEvaluator::evaluate(const LinkedBlock& block, NodeId id,
                                                std::span<const Envelope> operands,
                                                EnvelopeEvaluator& evaluator) const {
  std::vector<Envelope> results;
  for (size_t slot = 0; slot < block.node(id).outputs.size(); ++slot)
    results.push_back(resultOf(block, id, slot, operands, evaluator, Detail::Intervals));
  if (std::ranges::all_of(operands, &Envelope::isExact))
    std::ranges::for_each(results, freeUnbounded);
  return results;
}

std::vector<std::string> ErrataEvaluator::warnings(const SubgraphTraverser& entry) const {
  std::vector<bool> has_node(errata_.size());
  for (const SubgraphTraverser* traverser : entry.allTraversers()) {
    const LinkedBlock& block = traverser->linked();
    for (const NodeId id : block.order) {
      for (size_t slot = 0; slot < block.node(id).outputs.size(); ++slot) {
        for (const size_t k : errataOf(block, id, slot)) has_node[k] = true;
      }
    }
  }
  std::vector<std::string> sentences;
  for (size_t k = 0; k < errata_.size(); ++k) {
    const Erratum& erratum = errata_[k];
    if (!has_node[k]) {
      sentences.push_back(fmt::format(
          "Erratum {} applies to no node: the graph has no {}{}.", k + 1, nameOf(erratum.op),
          erratum.type == DType::Unknown ? "" : fmt::format(" of {}", nameOf(erratum.type))));
    } else if (effects_[k] == Effect::None) {
      sentences.push_back(fmt::format("Erratum {} changes no result on these inputs.", k + 1));
    }
  }
  return sentences;
}

void ErrataEvaluator::note(const LinkedBlock& block, TensorId tensor, const Envelope& value) {
  if (const auto source = sources_.find(block.tensor(tensor).name); source != sources_.end())
    source->second = value;
}

void checkErrataFit(const Errata& errata, const std::vector<const Block*>& blocks) {
  std::set<std::string_view> tensors;
  std::set<std::pair<std::string_view, Op>> results;
  for (const Block* block : blocks) {
    for (const TensorDecl& tensor : block->tensors) tensors.insert(tensor.name);
    for (const Node& node : block->nodes) {
      for (const std::string& output : node.outputs) results.emplace(output, node.op);
    }
  }
  for (size_t k = 0; k < errata.size(); ++k) {
    const Erratum& erratum = errata[k];
    if (!erratum.tensor.empty() && !results.contains({erratum.tensor, erratum.op}))
      throw CannotRun(fmt::format("erratum {}: the graph has no {} that makes {}", k + 1,
                                  nameOf(erratum.op), quote(erratum.tensor)));
    if (!erratum.tensor.empty() && erratum.type != DType::Unknown)
      checkType(erratum, k + 1, blocks);
    for (const Edit& edit : erratum.edits) {
      if (!edit.from_tensor.empty() && !tensors.contains(edit.from_tensor))
        throw CannotRun(
            fmt::format("erratum {}: the graph has no tensor {}", k + 1, quote(edit.from_tensor)));
    }
  }
}

Errata readErrataFor(const Path& path, const Graph& graph) {
  Errata errata = readErrata(path);
  std::vector<const Block*> blocks;
  for (const Block& block : graph.blocks) blocks.push_back(&block);
  withFileName(path, [&] { checkErrataFit(errata, blocks); });
  return errata;
}

int64_t ErrataObserver::usesOf(const LinkedBlock& block, TensorId tensor) const {
  int64_t uses = 0;
  for (const NodeId consumer : block.tensors[tensor].consumers) {
    if (errata_.alters(block, consumer)) uses += std::ssize(block.nodes[consumer].outputs);
  }
  return uses;
}

bool ErrataObserver::wants(const LinkedBlock& block, TensorId tensor) const {
  if (next_ != nullptr && next_->wants(block, tensor)) return true;
  if (block.isConstant(tensor)) return false;
  const NodeId producer = block.tensors[tensor].producer;
  return (producer != kNone && errata_.alters(block, producer)) || usesOf(block, tensor) > 0 ||
         errata_.reads(block.tensor(tensor).name);
}

void ErrataObserver::observe(const Place& place, TensorId tensor, Tensor& value) {
  const LinkedBlock& block = *place.block;
  const NodeId producer = block.tensors[tensor].producer;
  if (producer != kNone && errata_.alters(block, producer))
    value = withStorage(recompute(block, tensor), value.storage());
  if (next_ != nullptr && next_->wants(block, tensor)) next_->observe(place, tensor, value);
  errata_.note(block, tensor, {value});
  if (const int64_t uses = usesOf(block, tensor); uses > 0)
    operands_[&block.tensor(tensor)] = {value, uses};
}

Tensor ErrataObserver::recompute(const LinkedBlock& block, TensorId tensor) {
  const NodeId id = block.tensors[tensor].producer;
  std::vector<Envelope> operands;
  for (const TensorId input : block.nodes[id].inputs) {
    const TensorDecl& declared = block.tensor(input);
    const auto held = operands_.find(&declared);
    if (held == operands_.end() && !block.isConstant(input))
      throw CannotRun(
          fmt::format("the errata cannot be applied to a node that reads the variable {} directly",
                      quote(declared.name)));
    operands.push_back({held == operands_.end() ? declared.value : held->second.value});
    if (held != operands_.end() && --held->second.uses == 0 && !declared.is_variable)
      operands_.erase(held);
  }
  const size_t slot =
      std::ranges::find(block.nodes[id].outputs, tensor) - block.nodes[id].outputs.begin();
  return errata_.resultOf(block, id, slot, operands, evaluator_, Detail::Value).value;
}

}  // namespace assay
