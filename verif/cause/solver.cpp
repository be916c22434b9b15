#include "cause/solver.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/elements.h"

namespace assay {
namespace {

/// Enough for the precision of FP32, in a range that is some hundred times the answer.
constexpr int kRealSteps = 36;

double withDigits(double value, int digits) {
  const std::string text = fmt::format("{:.{}e}", value, digits - 1);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// The shortest number near the middle of a range, with a radius that covers the range.
Estimate estimateOf(Interval range, bool is_whole) {
  const double middle = range.lower + (range.upper - range.lower) / 2;
  if (is_whole) return {std::floor(middle), range.upper - std::floor(middle)};
  const double radius = range.upper - middle;
  double value = std::abs(middle) <= radius / 2 ? 0 : middle;
  for (int digits = 1; digits < 17 && value == middle; ++digits) {
    if (std::abs(withDigits(middle, digits) - middle) <= radius / 2)
      value = withDigits(middle, digits);
  }
  return {value, withDigits(1.06 * (radius + std::abs(value - middle)), 2)};
}

class Solver {
 public:
  Solver(const Site& site, const Unknowns& unknowns)
      : site_(site), unknowns_(unknowns), actual_(realsOf(site.evidence.actual())) {}

  std::optional<Estimates> solve() {
    if (!findSlopes()) return {};
    const std::optional<std::vector<Interval>> lowest = bisect(true);
    const std::optional<std::vector<Interval>> highest = lowest ? bisect(false) : lowest;
    if (!highest) return {};
    Estimates estimates;
    for (size_t k = 0; k < unknowns_.count; ++k) {
      const Interval& low = (*lowest)[k];
      const Interval& high = (*highest)[k];
      // Between these two lie the values that are known to fit.
      if (low.upper > high.lower) return {};
      estimates.push_back(estimateOf({low.lower, high.upper}, unknowns_.is_whole));
    }
    return estimates;
  }

 private:
  int64_t ownerOf(int64_t index) const {
    return unknowns_.owners.empty() ? 0 : unknowns_.owners[index];
  }

  std::optional<Envelope> predict(const Estimates& values) const {
    if (site_.model.work > site_.max_work) return {};
    return site_.model.predict({.edits = unknowns_.edits(values), .stages = {site_.position}});
  }

  /// Whether each element rises or falls with its unknown. A wrong one must do either.
  bool findSlopes() {
    const std::optional<Envelope> low =
        predict(Estimates(unknowns_.count, {unknowns_.range.lower}));
    const std::optional<Envelope> high =
        predict(Estimates(unknowns_.count, {unknowns_.range.upper}));
    if (!low || !high) return false;
    slopes_ = realsOf(high->value);
    const std::vector<double> lows = realsOf(low->value);
    for (size_t i = 0; i < lows.size(); ++i)
      slopes_[i] = slopes_[i] > lows[i] ? 1 : slopes_[i] < lows[i] ? -1 : 0;
    return std::ranges::all_of(site_.evidence.wrong(),
                               [&](int64_t i) { return slopes_[i] != 0 && ownerOf(i) >= 0; });
  }

  /// Narrows down, for all unknowns at once, the lowest or the highest value that fits.
  std::optional<std::vector<Interval>> bisect(bool finds_lowest) const {
    std::vector<Interval> brackets(unknowns_.count, unknowns_.range);
    const auto is_open = [](const Interval& bracket) { return bracket.lower < bracket.upper; };
    for (int step = 0; step < kRealSteps && std::ranges::any_of(brackets, is_open); ++step) {
      Estimates trial;
      for (const Interval& bracket : brackets) {
        const double middle = bracket.lower + (bracket.upper - bracket.lower) / 2;
        trial.push_back({!unknowns_.is_whole ? middle
                         : finds_lowest      ? std::floor(middle)
                                             : std::ceil(middle)});
      }
      const std::optional<Envelope> predicted = predict(trial);
      if (!predicted) return {};
      std::vector<bool> is_low(unknowns_.count);
      std::vector<bool> is_high(unknowns_.count);
      const std::vector<double> values = realsOf(predicted->value);
      const Evidence left = site_.evidence.against(*predicted);
      for (const int64_t i : left.wrong()) {
        if (isHeldOut(i) || ownerOf(i) < 0) continue;
        if (unknowns_.is_regional && !std::ranges::binary_search(site_.evidence.wrong(), i))
          continue;
        const double pull = slopes_[i] * (actual_[i] - values[i]);
        if (pull > 0) is_low[ownerOf(i)] = true;
        if (pull < 0) is_high[ownerOf(i)] = true;
      }
      const double unit = unknowns_.is_whole ? 1 : 0;
      for (size_t k = 0; k < brackets.size(); ++k) {
        if (is_low[k] && is_high[k]) return {};
        if (!is_open(brackets[k])) continue;
        const bool goes_up = finds_lowest ? is_low[k] : !is_high[k];
        if (goes_up) brackets[k].lower = trial[k].value + (finds_lowest ? unit : 0);
        if (!goes_up) brackets[k].upper = trial[k].value - (finds_lowest ? 0 : unit);
      }
    }
    return brackets;
  }

  const Site& site_;
  const Unknowns& unknowns_;
  std::vector<double> actual_;
  std::vector<double> slopes_;
};

}  // namespace

std::string Estimate::formula() const {
  return radius == 0 ? fmt::format("{}", value) : fmt::format("({} + u * {})", value, radius);
}

std::string Estimate::words() const {
  return radius == 0 ? fmt::format("{}", value)
                     : fmt::format("{} (give or take {})", value, radius);
}

std::string listFormula(const Estimates& estimates, std::string_view index) {
  std::vector<double> values;
  std::vector<double> radii;
  for (const Estimate& estimate : estimates) {
    values.push_back(estimate.value);
    radii.push_back(estimate.radius);
  }
  if (std::ranges::max(radii) == 0) return fmt::format("{}[{}]", values, index);
  return fmt::format("({0}[{2}] + u * {1}[{2}])", values, radii, index);
}

std::optional<Estimates> solve(const Site& site, const Unknowns& unknowns) {
  return Solver(site, unknowns).solve();
}

}  // namespace assay
