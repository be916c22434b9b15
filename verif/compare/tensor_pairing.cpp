#include "compare/tensor_pairing.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/elements.h"

namespace assay {
namespace {

/// Each guess at a pair that differs costs an evaluation of the first graph.
constexpr int kMaxGuesses = 256;
constexpr int kMaxGuessesInARow = 32;
constexpr int kMaxGuessesPerTensor = 3;

std::string_view bytesIn(const Tensor& tensor) {
  return {tensor.data<char>(), tensor.bytes().size()};
}

bool isResult(const LinkedBlock& block, TensorId id) {
  return block.tensors[id].producer != kNone && !block.isConstant(id);
}

/// A rewrite may fold a RESHAPE away, so the shapes need not agree.
bool isAlike(const Tensor& a, const Tensor& b) {
  return a && b && a.type() == b.type() && a.size() == b.size();
}

bool isUniform(const Tensor& tensor) {
  const std::string_view bytes = bytesIn(tensor);
  const size_t width = std::min(storageBytes(tensor.type()), bytes.size());
  return bytes.substr(width) == bytes.substr(0, bytes.size() - width);
}

/// The results that lead to `ends` from the nearest of `paired`, in the order of evaluation.
std::vector<TensorId> unpairedBefore(const LinkedBlock& block, std::set<TensorId> ends,
                                     const std::set<TensorId>& paired) {
  std::vector<TensorId> found;
  for (size_t position = block.order.size(); position-- > 0;) {
    const NodeId id = block.order[position];
    const LinkedNode& node = block.nodes[id];
    if (std::ranges::none_of(node.outputs, [&](TensorId result) { return ends.contains(result); }))
      continue;
    std::ranges::copy_if(node.outputs, std::back_inserter(found), [&](TensorId result) {
      return isResult(block, result) && !paired.contains(result);
    });
    std::ranges::copy_if(node.inputs, std::inserter(ends, ends.end()),
                         [&](TensorId operand) { return !paired.contains(operand); });
  }
  std::ranges::reverse(found);
  return found;
}

/// What an evaluation of the first graph has in common with the second.
struct Agreement {
  /// Pairs whose values differ. The first graph goes on from the second's.
  TensorPairs substitutes;
  /// These include the substitutes, but not the outputs.
  TensorPairs pairs;
  TensorPairs differing_outputs;
  /// The first graph's, by tensor.
  std::vector<Tensor> values;

  /// Several results of the first graph may be copies of one in the second, and count as one.
  int64_t extent() const {
    std::set<TensorId> counterparts;
    for (const auto& [own, other] : pairs) counterparts.insert(other);
    return std::ssize(counterparts) - std::ssize(differing_outputs);
  }
};

class Pairing : public Observer {
 public:
  Pairing(Model& first, std::span<const Tensor> inputs, const SecondRun& second,
          const TensorPairs& outputs)
      : first_(first), inputs_(inputs), second_(second), outputs_(outputs) {
    for (const NodeId id : second.block->order) {
      for (const TensorId result : second.block->nodes[id].outputs) {
        if (isResult(*second.block, result) && second.values[result])
          by_content_[bytesIn(second.values[result])].push_back(result);
      }
    }
    first_.setObserver(this);
  }
  ~Pairing() override { first_.setObserver(nullptr); }

  TensorPairs find() {
    Agreement agreement = evaluate({});
    while (std::optional<Agreement> wider = extend(agreement)) agreement = std::move(*wider);
    agreement.pairs.insert(outputs_.begin(), outputs_.end());
    return agreement.pairs;
  }

  bool wants(const LinkedBlock& block, TensorId id) const override {
    return &block == &firstBlock() && isResult(block, id);
  }

  void observe(const Place& /*place*/, TensorId id, Tensor& value) override {
    if (const auto output = outputs_.find(id); output != outputs_.end()) {
      const Tensor& other = second_.values[output->second];
      if (!identical(value, other)) current_.differing_outputs.insert(*output);
      if (isAlike(value, other)) value = other.reshaped(value.shape());
    } else if (const auto given = current_.substitutes.find(id);
               given != current_.substitutes.end()) {
      value = second_.values[given->second].reshaped(value.shape());
      current_.pairs.insert(*given);
    } else if (const TensorId twin = twinOf(id, value); twin != kNone) {
      current_.pairs.emplace(id, twin);
    }
    current_.values[id] = value;
  }

 private:
  const LinkedBlock& firstBlock() const { return first_.traverser().linked(); }

  /// Tensors of one repeated value agree by chance too often, so they need the same operator too.
  TensorId twinOf(TensorId id, const Tensor& value) const {
    const auto equal = by_content_.find(bytesIn(value));
    if (equal == by_content_.end()) return kNone;
    const Op op = firstBlock().node(firstBlock().tensors[id].producer).op;
    TensorId twin = kNone;
    for (const TensorId other : equal->second) {
      if (!isAlike(value, second_.values[other])) continue;
      if (second_.block->node(second_.block->tensors[other].producer).op == op) return other;
      if (twin == kNone && !isUniform(value)) twin = other;
    }
    return twin;
  }

  Agreement evaluate(TensorPairs substitutes) {
    current_ = {.substitutes = std::move(substitutes),
                .values = std::vector<Tensor>(firstBlock().tensors.size())};
    first_.evaluate(inputs_);
    return std::move(current_);
  }

  /// Guesses at the earliest pair that differs on the way to a differing output.
  std::optional<Agreement> extend(const Agreement& known) {
    const auto unpaired = [&](const LinkedBlock& block, auto side) {
      std::set<TensorId> ends;
      std::set<TensorId> paired;
      for (const auto& pair : known.differing_outputs) ends.insert(pair.*side);
      for (const auto& pair : known.pairs) paired.insert(pair.*side);
      for (const auto& pair : outputs_) paired.insert(pair.*side);
      return unpairedBefore(block, ends, paired);
    };
    const std::vector<TensorId> others = unpaired(*second_.block, &TensorPairs::value_type::second);
    const int limit = std::min(guesses_ + kMaxGuessesInARow, kMaxGuesses);
    for (const TensorId id : unpaired(firstBlock(), &TensorPairs::value_type::first)) {
      const int limit_of_tensor = std::min(guesses_ + kMaxGuessesPerTensor, limit);
      for (const TensorId other : others) {
        if (guesses_ == limit_of_tensor) break;
        if (!isAlike(known.values[id], second_.values[other])) continue;
        ++guesses_;
        TensorPairs substitutes = known.substitutes;
        substitutes.emplace(id, other);
        // The guess adds a pair by itself, which proves nothing.
        if (Agreement guess = evaluate(substitutes); guess.extent() > known.extent() + 1)
          return guess;
      }
    }
    return std::nullopt;
  }

  Model& first_;
  std::span<const Tensor> inputs_;
  const SecondRun& second_;
  const TensorPairs& outputs_;
  std::unordered_map<std::string_view, std::vector<TensorId>> by_content_;
  Agreement current_;
  int guesses_ = 0;
};

}  // namespace

TensorPairs pairTensors(Model& first, std::span<const Tensor> inputs, const SecondRun& second,
                        const TensorPairs& outputs) {
  return Pairing(first, inputs, second, outputs).find();
}

}  // namespace assay
