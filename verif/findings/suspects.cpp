#include "findings/suspects.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "findings/verdict.h"
#include "ops/op_def.h"

namespace assay {
namespace {

/// The most tensors that are proposed for one span.
constexpr size_t kMaxCuts = 7;
/// Longer constant operands, such as per-channel multipliers, are not shown.
constexpr int64_t kMaxShownOperand = 6;

const LinkedBlock& blockOf(const TensorFinding& tensor, const SubgraphTraverser& model) {
  const SubgraphTraverser* nested = model.traverserOf(tensor.block);
  return (nested != nullptr ? *nested : model).linked();
}

/// The positions of a tensor and of those before it that are not fully dumped, ascending.
std::set<int> hiddenBefore(std::span<const TensorFinding> tensors, int position) {
  std::set<int> found{position};
  for (std::vector<int> pending{position}; !pending.empty();) {
    const int next = pending.back();
    pending.pop_back();
    for (const int input : tensors[next].inputs) {
      const bool is_hidden = tensors[input].coverage < 1 && !tensors[input].is_fed;
      if (is_hidden && found.insert(input).second) pending.push_back(input);
    }
  }
  return found;
}

/// The node's attributes, and then its zero points, scales and shapes.
std::vector<NamedText> settingsOf(const LinkedBlock& block, NodeId id) {
  const Node& node = block.node(id);
  const OpDef& def = findOperator(node.op)->formFor(node.outputs.size());
  std::vector<NamedText> settings;
  for (const std::string_view name : def.attributes) {
    // Names of blocks and a CUSTOM operator's bytes are no settings that a device could misread.
    if (name.ends_with("_graph") || name == "implementation_attrs") continue;
    std::string text = formatAttribute(attributeOf(node.attributes, name));
    if (!text.empty()) settings.push_back({std::string(name), std::move(text)});
  }
  for (size_t k = 0; k < node.inputs.size(); ++k) {
    const Tensor& value = block.tensor(block.nodes[id].inputs[k]).value;
    if (!def.input(k).is_compile_time_constant || !value || value.size() > kMaxShownOperand) {
      continue;
    }
    const bool is_single = value.size() == 1;
    settings.push_back({std::string(def.input(k).name),
                        is_single ? formatElement(value, 0) : formatShape(integersOf(value))});
  }
  return settings;
}

/// What the dump shows of the tensors that a device stores. One that fuses its layers stores only
/// some types, and hands a stored tensor only to the operators that start a layer.
class StoredKinds {
 public:
  explicit StoredKinds(const std::vector<TensorFinding>& tensors)
      : tensors_(tensors), is_read_so_(tensors.size()) {
    std::set<std::string_view> readers;
    for (const TensorFinding& tensor : tensors) {
      if (tensor.coverage > 0 || !tensor.isResult()) types_.insert(tensor.type);
      for (const int input : tensor.inputs) {
        if (tensors[input].coverage > 0 || !tensors[input].isResult()) readers.insert(tensor.op);
      }
    }
    for (const TensorFinding& tensor : tensors) {
      for (const int input : tensor.inputs)
        is_read_so_[input] = is_read_so_[input] || readers.contains(tensor.op);
      shows_inner_tensors_ =
          shows_inner_tensors_ || (tensor.coverage > 0 && tensor.isResult() && !tensor.is_output);
    }
  }

  /// Those of the candidates that the device is likeliest to store. All, if it stores none of them.
  std::vector<int> likeliest(std::vector<int> candidates) const {
    const auto keep = [&](const auto& is_likely) {
      if (std::ranges::any_of(candidates, is_likely))
        std::erase_if(candidates, std::not_fn(is_likely));
    };
    keep([&](int position) { return types_.contains(tensors_[position].type); });
    if (shows_inner_tensors_) keep([&](int position) -> bool { return is_read_so_[position]; });
    return candidates;
  }

 private:
  const std::vector<TensorFinding>& tensors_;
  std::set<DType> types_;
  /// For each tensor: whether an operator reads it that reads stored tensors elsewhere.
  std::vector<bool> is_read_so_;
  bool shows_inner_tensors_ = false;
};

}  // namespace

const Node* producerOf(const TensorFinding& tensor, const SubgraphTraverser& model) {
  return tensor.node < 0 ? nullptr : &blockOf(tensor, model).node(tensor.node);
}

std::vector<Suspect> suspectsOf(std::span<const TensorFinding> tensors, int position,
                                const SubgraphTraverser& model) {
  std::vector<Suspect> suspects;
  std::set<const Node*> listed;
  for (const int hidden : hiddenBefore(tensors, position)) {
    const TensorFinding& tensor = tensors[hidden];
    const Node* node = producerOf(tensor, model);
    if (!tensor.isResult() || !listed.insert(node).second) continue;
    suspects.push_back({tensor.node, tensor.op, tensor.name, tensor.layer,
                        settingsOf(blockOf(tensor, model), tensor.node), tensor.block});
  }
  return suspects;
}

std::vector<std::string> tensorsToDumpNext(const Findings& findings) {
  const std::vector<TensorFinding>& tensors = findings.tensors;
  // In a match, the span that could hide the most is the one to split.
  const auto hidden_by_trials = [](const TensorFinding& tensor) {
    const bool is_shown = tensor.hasPassed() && tensor.grounds.basis == Basis::Trials;
    return is_shown ? tensor.grounds.hidden_error.value_or(1) : 0;
  };
  const auto widest = std::ranges::max_element(tensors, {}, hidden_by_trials);
  const bool is_match = verdictOf(findings) == Verdict::Match;
  const StoredKinds stored(tensors);
  std::set<int> chosen;
  for (int position = 0; position < std::ssize(tensors); ++position) {
    const TensorFinding& tensor = tensors[position];
    const bool is_open_origin = tensor.origin >= 0 && !findings.origins[tensor.origin].waiver &&
                                findings.origins[tensor.origin].cause.name == CauseFinding().name;
    const bool could_hide_most = is_match && &tensor == &*widest && hidden_by_trials(tensor) > 0;
    if (!is_open_origin && !could_hide_most && tensor.state != TensorState::Undecidable) continue;
    std::vector<int> candidates;
    for (const int hidden : hiddenBefore(tensors, position)) {
      if (hidden != position && !tensors[hidden].inputs.empty()) candidates.push_back(hidden);
    }
    candidates = stored.likeliest(std::move(candidates));
    const size_t cuts = std::min(candidates.size(), kMaxCuts);
    for (size_t cut = 1; cut <= cuts; ++cut) {
      chosen.insert(candidates[cut * (candidates.size() + 1) / (cuts + 1) - 1]);
    }
  }
  std::vector<std::string> names;
  names.reserve(chosen.size());
  for (const int position : chosen) names.push_back(tensors[position].name);
  return names;
}

}  // namespace assay
