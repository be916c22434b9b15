// The search that moves one element of the checked tensor towards a value at which it fails.
#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "core/shape.h"
#include "prove/gradient.h"
#include "prove/search.h"

namespace assay {
namespace {

/// A climb keeps every tensor, and the slopes of some as doubles.
constexpr int64_t kMaxKeptElements = int64_t{1} << 27;
constexpr int kMaxGradientSteps = 48;
/// The shares of a range across which slopes are taken, from the widest view to the nearest.
constexpr std::array kShares{1.0, 0x1p-2, 0x1p-4, 0x1p-7};
/// Changes to single elements that are tried, in the first round, after each climb.
constexpr int64_t kFirstLocalSteps = 128;

struct InputElement {
  size_t input;
  int64_t index;
  double slope = 0;
};

/// A value for one element of some tensor on the way to a check.
struct Aim {
  TensorPlace tensor;
  Goal goal;
};

/// The node of the block where an infinity or a NaN that reaches the given node can first arise.
NodeId originOfNonFinite(const LinkedBlock& block, const std::vector<Range>& ranges, NodeId id) {
  const auto is_computed_non_finite = [&](TensorId x) {
    return block.tensors[x].producer != kNone && !ranges[x].isFinite();
  };
  for (;;) {
    const std::vector<TensorId>& operands = block.nodes[id].inputs;
    const auto earlier = std::ranges::find_if(operands, is_computed_non_finite);
    if (earlier == operands.end()) return id;
    id = block.tensors[*earlier].producer;
  }
}

/// The target's own goals, and then values further back that lead to a failure: a table's entry,
/// say, or what gives an infinity. No slope leads to those from the check.
std::vector<Aim> aimsOf(Trials& trials, const Target& target, const GraphAnalysis& analysis) {
  const auto [index, id] = target.place;
  const LinkedBlock& block = trials.graph().allTraversers()[index]->linked();
  const int operand = target.finding.operand;
  std::vector<Aim> aims;
  const auto add = [&, block_index = index](TensorId tensor, double value,
                                            const Shape* element = nullptr) {
    if (block.isConstant(tensor) || std::isnan(value)) return;
    const Shape anywhere(block.tensor(tensor).shape.size(), kAnywhere);
    aims.push_back({{block_index, tensor}, {element != nullptr ? *element : anywhere, value}});
  };
  for (const Goal& goal : target.finding.goals)
    add(operand == kResult ? block.nodes[id].outputs[0] : block.nodes[id].inputs[operand],
        goal.target, &goal.element);

  for (const auto& [tensor, cases] : analysis.at(target.place).suspect_cases) {
    if (cases.empty()) continue;
    const Range& chosen = cases[trials.below(cases.size())];
    if (chosen.hasNumbers()) add(tensor, chosen.low() / 2 + chosen.high() / 2);
  }
  const NodeId origin = originOfNonFinite(block, analysis.blocks[index].tensors, id);
  if (origin != id && !block.nodes[origin].inputs.empty()) {
    for (const double value : {HUGE_VAL, -HUGE_VAL}) add(block.nodes[origin].outputs[0], value);
    for (const double value : {-HUGE_VAL, 0.0}) add(block.nodes[origin].inputs[0], value);
  }
  return aims;
}

std::vector<Tensor> cloned(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) tensor = tensor.clone();
  return tensors;
}

class Climber {
 public:
  Climber(Trials& trials, const Target& target, const GraphAnalysis& analysis,
          std::span<const Aim> aims)
      : trials_(trials),
        target_(target),
        entry_(trials.graph().linked()),
        gradient_(entry_, analysis.blocks[0].tensors, trials.model().options(),
                  trials.graph().edition()) {
    std::vector<TensorPlace> watched;
    for (const Aim& aim : aims) watched.push_back(aim.tensor);
    for (const TensorId input : entry_.inputs) watched.emplace_back(0, input);
    const NodeSelection needed(trials.graph(), {&target.place, 1});
    for (const NodeId id : entry_.order) {
      for (const TensorId output : entry_.nodes[id].outputs) {
        if (needed.covers({0, id}) && !entry_.isConstant(output)) watched.emplace_back(0, output);
      }
    }
    trials.watch(watched);
  }

  /// The first attempt starts from the middle of the inputs and of the checked tensor.
  void climb(const Aim& aim, bool is_first, int64_t local_steps) {
    const Goal& goal = aim.goal;
    checked_ = aim.tensor;
    const Shape& shape =
        trials_.graph().allTraversers()[checked_.first]->linked().tensor(checked_.second).shape;
    if (elementCount(shape) == 0) return;
    target_value_ = goal.target;
    element_ = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const bool is_central = is_first || trials_.below(2) == 0;
      const int64_t free_choice = is_central ? shape[axis] / 2 : trials_.below(shape[axis]);
      element_ = element_ * shape[axis] +
                 (goal.element[axis] == kAnywhere ? free_choice : goal.element[axis]);
    }
    best_score_ = -HUGE_VAL;
    best_ = start(is_first);
    best_values_.clear();
    relevant_.clear();
    attempt(best_);

    size_t view = is_first ? 0 : trials_.below(kShares.size() - 1);
    for (int step = 0; step < kMaxGradientSteps && view < kShares.size() && !isOver(); ++step) {
      if (!followGradient(kShares[view])) ++view;
    }
    for (int64_t step = 0; step < local_steps && !isOver(); ++step) changeOneElement();
  }

 private:
  bool isOver() const { return target_.is_settled(); }

  std::vector<Tensor> start(bool is_first) {
    std::vector<Tensor> inputs;
    const bool at_corner = trials_.below(2) == 0;
    for (const InputDomain& domain : trials_.domains()) {
      const Range& range = domain.range;
      Tensor& tensor = inputs.emplace_back(domain.filledWith(0));
      for (int64_t i = 0; i < tensor.size(); ++i) {
        if (is_first) {
          domain.setNumber(tensor, i, (range.low() + range.high()) / 2);
        } else if (at_corner && range.magnitude() < 0x1p32) {
          domain.setPoint(tensor, i, trials_.below(2) == 0 ? range.lowest : range.highest);
        } else {
          domain.setPoint(tensor, i, trials_.randomPoint(domain));
        }
      }
    }
    return inputs;
  }

  /// Runs the inputs, and keeps them unless they are worse. Returns whether they are better.
  bool attempt(const std::vector<Tensor>& inputs) {
    trials_.run(inputs);
    const Tensor checked = trials_.valueOf(checked_);
    const double value = checked ? realAt(checked, element_) : NAN;
    const double score = std::isinf(target_value_) ? (target_value_ > 0 ? value : -value)
                                                   : -std::abs(value - target_value_);
    if (!(score >= best_score_)) return false;
    best_ = inputs;
    best_value_ = value;
    best_values_.resize(entry_.tensors.size());
    for (TensorId id = 0; id < std::ssize(best_values_); ++id)
      best_values_[id] = entry_.isConstant(id) ? entry_.tensor(id).value : trials_.valueOf({0, id});
    return std::exchange(best_score_, score) < score;
  }

  /// The end of its range to which the slope sends an element.
  double endFor(const InputElement& element) const {
    const Range& range = trials_.domains()[element.input].range;
    return element.slope > 0 ? range.high() : range.low();
  }
  double valueOf(const InputElement& element) const {
    return trials_.domains()[element.input].numberAt(best_[element.input], element.index);
  }

  template <class NewValue>
  bool attemptMove(std::span<const InputElement> elements, NewValue new_value) {
    std::vector<Tensor> inputs = cloned(best_);
    for (const InputElement& element : elements)
      trials_.domains()[element.input].setNumber(inputs[element.input], element.index,
                                                 new_value(element));
    return !std::ranges::equal(inputs, best_, identical) && !isOver() && attempt(inputs);
  }

  bool followGradient(double share) {
    if (checked_.first != 0 || best_values_.empty()) return false;
    const std::vector<Slopes> slopes = gradient_.of(checked_.second, element_, best_values_, share);
    const double direction = target_value_ > best_value_ ? 1 : -1;
    std::vector<InputElement> sloped;
    for (size_t input = 0; input < slopes.size(); ++input) {
      for (int64_t i = 0; i < std::ssize(slopes[input]); ++i) {
        if (std::isnormal(slopes[input][i]))
          sloped.push_back({input, i, direction * slopes[input][i]});
      }
    }
    if (sloped.size() > relevant_.size()) relevant_ = sloped;
    std::erase_if(sloped, [&](const InputElement& e) { return endFor(e) == valueOf(e); });
    return !sloped.empty() && ((std::isfinite(target_value_) && stepToTarget(sloped)) ||
                               stepToCorner(std::move(sloped)));
  }

  /// Newton's step, shared among all elements, or else made by one. Rounding can undo the first.
  bool stepToTarget(std::span<const InputElement> elements) {
    const double distance = std::abs(target_value_ - best_value_);
    const auto step = [&](std::span<const InputElement> movers) {
      double squares = 0;
      for (const InputElement& element : movers) squares += element.slope * element.slope;
      return attemptMove(
          movers, [&](const InputElement& e) { return valueOf(e) + distance * e.slope / squares; });
    };
    if (step(elements)) return true;
    for (int i = 0; i < 8; ++i) {
      if (step(elements.subspan(trials_.below(elements.size()), 1))) return true;
    }
    return false;
  }

  /// All the way with ever fewer of the elements that gain most, or part of the way with all.
  bool stepToCorner(std::vector<InputElement> elements) {
    std::ranges::stable_sort(elements, std::greater(), [&](const InputElement& e) {
      return e.slope * (endFor(e) - valueOf(e));
    });
    for (size_t count = elements.size(); count > 0; count /= 4) {
      if (attemptMove(std::span(elements).first(count),
                      [&](const InputElement& e) { return endFor(e); })) {
        return true;
      }
    }
    return std::ranges::any_of(std::array{0x1p-2, 0x1p-4, 0x1p-6}, [&](double part) {
      return attemptMove(elements, [&](const InputElement& e) {
        return valueOf(e) + part * (endFor(e) - valueOf(e));
      });
    });
  }

  InputElement randomElement() {
    if (!relevant_.empty() && trials_.below(8) > 0)
      return relevant_[trials_.below(relevant_.size())];
    const size_t input = trials_.below(best_.size());
    return {input, trials_.below(best_[input].size())};
  }

  /// Sometimes two, which can make up for each other.
  void changeOneElement() {
    std::vector<InputElement> elements{randomElement()};
    if (trials_.below(4) == 0) elements.push_back(randomElement());
    std::erase_if(elements, [&](const InputElement& e) { return best_[e.input].size() == 0; });
    attemptMove(elements, [&](const InputElement& element) {
      const InputDomain& domain = trials_.domains()[element.input];
      const WideInteger point = trials_.randomPoint(domain);
      const double number =
          domain.range.is_real ? realOfOrdinal(point) : static_cast<double>(point);
      switch (trials_.below(4)) {
        case 0:
          return valueOf(element) == domain.range.low() ? domain.range.high() : domain.range.low();
        case 1:
          return valueOf(element) == domain.range.high() ? domain.range.low() : domain.range.high();
        case 2: return number;
        default: return valueOf(element) + number;
      }
    });
  }

  Trials& trials_;
  const Target& target_;
  const LinkedBlock& entry_;
  Gradient gradient_;
  TensorPlace checked_;

  int64_t element_ = 0;
  double target_value_ = 0;
  /// The best inputs so far, the checked element's value for them, and those of all tensors.
  std::vector<Tensor> best_;
  double best_score_ = 0;
  double best_value_ = 0;
  std::vector<Tensor> best_values_;
  /// The input elements that are known to matter.
  std::vector<InputElement> relevant_;
};

}  // namespace

void climbTowards(Trials& trials, const Target& target, const GraphAnalysis& analysis, int round) {
  int64_t elements = 0;
  for (const TensorDecl& tensor : trials.graph().block().tensors)
    elements = saturatingAdd(elements, elementCount(tensor.shape));
  if (target.place.node == kNone || trials.domains().empty() || elements > kMaxKeptElements) return;
  const std::vector<Aim> aims = aimsOf(trials, target, analysis);
  if (aims.empty()) return;
  Climber climber(trials, target, analysis, aims);
  const int effort = std::min(round, 16);
  const int64_t local_steps = kFirstLocalSteps << std::min(effort, 5);
  for (int64_t attempt = 0; attempt < int64_t{4} << effort && !target.is_settled(); ++attempt) {
    // Half of the attempts go to the two most promising aims, and the others to any.
    const size_t choice = attempt % 2 == 0 ? attempt / 2 % 2 : trials.below(aims.size());
    climber.climb(aims[choice % aims.size()], round == 0 && attempt % 2 == 0, local_steps);
  }
}

}  // namespace assay
