// The search that the analysis itself guides. It needs nothing of an operator but its transfer
// function, and so reaches through tables, branches and loops.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/shape.h"
#include "prove/search.h"

namespace assay {
namespace {

/// Each step analyses the graph again, which with more elements takes too long to be of use.
constexpr int64_t kMaxElements = 1 << 16;
/// How many ranges are tried for one element, in the first round, before it counts as a dead end.
constexpr int64_t kFirstHalvings = 256;
constexpr double kProved = -HUGE_VAL;

class Bisection {
 public:
  /// With `keeps_excess`, a step must leave the target as far past its limit as it was. Otherwise
  /// it is enough that the target stays open.
  Bisection(Trials& trials, const Target& target, const AnalysisSettings& settings,
            bool keeps_excess, int round)
      : trials_(trials),
        target_(target),
        settings_(settings),
        keeps_excess_(keeps_excess),
        is_shuffled_(round > 0),
        max_halvings_(kFirstHalvings << std::min(round, 16)) {
    for (const InputDomain& domain : trials.domains())
      points_.emplace_back(elementCount(domain.declared->shape), domain.range);
  }

  void run() {
    excess_ = analyse();
    const size_t first = is_shuffled_ ? trials_.below(points_.size()) : 0;
    for (size_t i = 0; i < points_.size() && excess_ != kProved; ++i) {
      const size_t input = (first + i) % points_.size();
      if (!fix(*trials_.domains()[input].declared, points_[input])) return;
    }
    std::vector<Tensor> inputs;
    for (size_t input = 0; input < points_.size(); ++input) {
      const InputDomain& domain = trials_.domains()[input];
      Tensor& tensor = inputs.emplace_back(domain.filledWith(0));
      for (int64_t i = 0; i < tensor.size(); ++i)
        domain.setPoint(tensor, i, points_[input][i].lowest);
    }
    trials_.run(inputs);
  }

 private:
  double analyse() const {
    std::vector<RangeTensor> inputs;
    for (size_t input = 0; input < points_.size(); ++input) {
      const InputDomain& domain = trials_.domains()[input];
      const TensorDecl& declared = *domain.declared;
      if (points_[input].empty()) {
        inputs.push_back(domain.ranges());
        continue;
      }
      RangeTensor& ranges = inputs.emplace_back(
          RangeTensor{declared.type, declared.shape, declared.shape, points_[input]});
      mergeEqualCells(ranges);
      for (Range& cell : ranges.cells) cell = domain.stored(cell);
    }
    const GraphAnalysis analysis =
        analyseRanges(trials_.graph(), trials_.model().options(), inputs, settings_);
    const RequireFinding* finding = analysis.at(target_.place).find(*target_.finding.rule);
    return finding == nullptr || finding->holds ? kProved : finding->excess;
  }

  /// Gives the elements one value each. Returns false if no choice leaves the target open.
  bool fix(const TensorDecl& declared, std::span<Range> elements) {
    if (elements.empty() || elements[0].isSingle() || fixTogether(elements)) return true;
    if (elements.size() == 1) {
      halvings_left_ = max_halvings_;
      return halve(declared.type, elements[0]);
    }
    std::span<Range> first = elements.first(elements.size() / 2);
    std::span<Range> second = elements.subspan(first.size());
    if (is_shuffled_ && trials_.below(2) == 0) std::swap(first, second);
    return fix(declared, first) && fix(declared, second);
  }

  /// Most elements do not matter, or do best at an end.
  bool fixTogether(std::span<Range> elements) {
    const Range whole = elements[0];
    std::array<WideInteger, 3> points{0, whole.lowest, whole.highest};
    if (is_shuffled_) std::rotate(points.begin(), points.begin() + trials_.below(3), points.end());
    for (const WideInteger point : points) {
      if (!whole.has(point)) continue;
      std::ranges::fill(elements, between(whole, point, point));
      const double excess = analyse();
      if (excess == kProved || (keeps_excess_ && excess < excess_)) continue;
      excess_ = excess;
      return true;
    }
    std::ranges::fill(elements, whole);
    return false;
  }

  bool halve(DType type, Range& element) {
    const Range whole = element;
    if (whole.isSingle()) return true;
    const WideInteger middle = whole.lowest + (whole.highest - whole.lowest) / 2;
    std::array<std::pair<double, Range>, 2> halves{
        {{kProved, between(whole, whole.lowest, middle)},
         {kProved, between(whole, middle + 1, whole.highest)}}};
    for (auto& [excess, half] : halves) {
      if (half.is_real && std::isfinite(half.magnitude())) half = representable(type, half);
      element = half;
      if (half.hasNumbers() && --halvings_left_ >= 0) excess = analyse();
    }
    const bool is_tie = halves[0].first == halves[1].first;
    if (is_tie ? trials_.below(2) == 0 : halves[0].first < halves[1].first)
      std::swap(halves[0], halves[1]);
    for (const auto& [excess, half] : halves) {
      element = half;
      excess_ = excess;
      if (excess != kProved && halve(type, element)) return true;
    }
    return false;
  }

  Trials& trials_;
  const Target& target_;
  const AnalysisSettings& settings_;
  bool keeps_excess_;
  bool is_shuffled_;
  int64_t max_halvings_;
  int64_t halvings_left_ = 0;
  /// By input and element: the points that are left.
  std::vector<std::vector<Range>> points_;
  double excess_ = kProved;
};

}  // namespace

void bisectTowards(Trials& trials, const Target& target, AnalysisSettings settings, int round) {
  int64_t elements = 0;
  for (const InputDomain& domain : trials.domains())
    elements = saturatingAdd(elements, elementCount(domain.declared->shape));
  if (elements == 0 || elements > kMaxElements) return;
  settings.nodes = NodeSelection(trials.graph(), {&target.place, 1});
  for (int64_t attempt = 0; attempt < int64_t{2} << std::min(round, 20); ++attempt) {
    if (target.is_settled()) return;
    Bisection(trials, target, settings, attempt % 2 == 0, round).run();
  }
}

}  // namespace assay
