#include "cause/observations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "bounds/metrics.h"
#include "cause/datapath.h"
#include "cause/neighbours.h"
#include "cause/region.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// A pattern is told if as many elements, picked at random, would show it less often than this.
constexpr double kChance = 1e-3;
constexpr size_t kMinElements = 3;
/// A set of indices in more stretches than this is told by its period, or only by its size.
constexpr size_t kMaxStretches = 8;
constexpr int64_t kChanceSamples = 4096;
/// Larger than any stride or number of channels, and prime, so that samples follow no pattern.
constexpr int64_t kSampleStep = 1'000'003;

class PatternFinder {
 public:
  PatternFinder(const Evidence& evidence, const SpanModel& model)
      : evidence_(evidence),
        model_(model),
        wrong_(evidence.wrong()),
        expected_(evidence.expected().value),
        actual_(evidence.actual()) {}

  std::vector<std::string> observe() && {
    if (wrong_.size() == 1) {
      seen_.push_back("only the element at " + formatShape(coordinatesOf(wrong_[0], shape())));
    }
    observeBorders();
    const size_t told = seen_.size();
    for (size_t axis = 0; axis < shape().size() && wrong_.size() > 1; ++axis) observeAxis(axis);
    if (seen_.size() == told) observeAddresses();
    if (allWrong([&](int64_t i) { return !evidence_.isKnown(i); })) {
      seen_.emplace_back("always X");
    } else if (allWrong([&](int64_t i) { return evidence_.isKnown(i); })) {
      observeErrors();
      observeValues();
      observeChannelErrors();
      observeMirrors();
      observeScaling();
    }
    return std::move(seen_);
  }

 private:
  using Test = std::function<bool(int64_t index)>;

  const Shape& shape() const { return actual_.shape(); }
  bool allWrong(const Test& test) const { return std::ranges::all_of(wrong_, test); }
  double errorAt(int64_t index) const { return assay::errorAt(expected_, actual_, index); }

  /// Whether all the wrong elements pass a test, and that is no accident. `tries` is the number of
  /// such tests that would have been as striking.
  bool isSignificant(const Test& test, double tries = 1) const {
    if (!allWrong(test)) return false;
    const int64_t samples = std::min(kChanceSamples, actual_.size());
    double passing = 0;
    for (int64_t i = 0; i < samples; ++i) passing += test(i * kSampleStep % actual_.size()) ? 1 : 0;
    return isUnlikely(std::max(passing, 1.0) / static_cast<double>(samples), tries);
  }

  /// For a test that a share of all elements passes.
  bool isUnlikely(double share, double tries) const {
    // A power by multiplication, since the host's pow() may round differently.
    double chance = tries;
    for (size_t i = 0; i < wrong_.size() && chance >= kChance; ++i) chance *= share;
    return chance < kChance;
  }

  bool tell(const Test& test, std::string phrase, double tries = 1) {
    if (!isSignificant(test, tries)) return false;
    seen_.push_back(std::move(phrase));
    return true;
  }

  void observeBorders() {
    if (shape().size() != 4) return;
    const auto on_border = [&](int64_t index) {
      const int64_t x = index / shape()[3] % shape()[2];
      const int64_t y = index / shape()[3] / shape()[2] % shape()[1];
      return x == 0 || y == 0 || x == shape()[2] - 1 || y == shape()[1] - 1;
    };
    tell(on_border, "only on borders");
  }

  /// Tells the period that the wrong elements have along an axis, or else their exact positions.
  void observeAxis(size_t axis) {
    const int64_t length = shape()[axis];
    const int64_t step = stridesOf(shape())[axis];
    std::vector<bool> is_struck(length);
    for (const int64_t index : wrong_) is_struck[index / step % length] = true;
    std::vector<int64_t> struck;
    int64_t period = 0;
    size_t stretches = 0;
    for (int64_t position = 0; position < length; ++position) {
      if (!is_struck[position]) continue;
      stretches += position == 0 || !is_struck[position - 1] ? 1 : 0;
      struck.push_back(position);
      period = std::gcd(period, position - struck[0]);
    }
    const std::string name = axisName(axis, shape().size());
    std::string positions =
        fmt::format("{} {}", struck.size() == 1 ? name : pluralOf(name), listNumbers(struck));
    if (stretches > kMaxStretches)
      positions = fmt::format("{} of the {} {}", struck.size(), length, pluralOf(name));
    // Any set of that many positions would have been as striking.
    double sets = 1;
    for (size_t k = 0;
         k <
         std::min<size_t>(2 * stretches, std::min<size_t>(struck.size(), length - struck.size()));
         ++k)
      sets *= static_cast<double>(length);
    const auto is_listed = [&](int64_t i) { return is_struck[i / step % length]; };
    const auto is_in_step = [&](int64_t i) {
      return (i / step % length - struck[0]) % period == 0;
    };
    const bool has_period =
        period > 1 && (struck.size() > 2 || std::has_single_bit(static_cast<uint64_t>(period))) &&
        isSignificant(is_in_step, static_cast<double>(length));
    if (!has_period) {
      tell(is_listed, "only in " + positions, sets);
    } else {
      seen_.push_back(fmt::format("only in one {} in {}: {}", name, period,
                                  isSignificant(is_listed, sets)
                                      ? positions
                                      : fmt::format("number {} of each", struck[0] % period)));
    }
  }

  /// Patterns in the device's own addresses, which its layout may hide from the indices.
  void observeAddresses() {
    const Origin& origin = evidence_.origin();
    if (wrong_.size() < kMinElements) return;
    const std::vector<int64_t> sample = sampleOf(wrong_, kChanceSamples - 3);
    std::vector<int64_t> indices = sample;
    const int64_t others = std::min(kChanceSamples, actual_.size());
    for (int64_t i = 0; i < others; ++i) indices.push_back(i * kSampleStep % actual_.size());
    const std::vector<ElementSource> sources = origin.run.locate(origin.key, indices);
    if (sources.size() != indices.size()) return;
    const auto struck = std::span(sources).first(sample.size());
    const auto is_significant = [&](const std::function<bool(int64_t)>& test, double tries) {
      const auto holds = [&](const ElementSource& source) { return test(source.byte_address); };
      const auto passing = std::ranges::count_if(std::span(sources).subspan(sample.size()), holds);
      return std::ranges::all_of(struck, holds) &&
             isUnlikely(
                 static_cast<double>(std::max<int64_t>(passing, 1)) / static_cast<double>(others),
                 tries);
    };
    const auto [low, high] = std::ranges::minmax(struck, {}, &ElementSource::byte_address);
    const IntegerRange range{low.byte_address, high.byte_address};
    // Only a range that is mostly wrong says more than the indices do.
    if (sample.size() == wrong_.size() &&
        (range.highest - range.lowest) / 2 <
            std::ssize(wrong_) * static_cast<int64_t>(storageBytes(actual_.type())) &&
        is_significant([&](int64_t address) { return range.contains(address); },
                       static_cast<double>(actual_.size()))) {
      seen_.push_back(
          fmt::format("only at addresses {:#x} to {:#x} of the dump", range.lowest, range.highest));
      return;
    }
    std::vector<std::string> bits;
    for (int bit = 0; (range.highest - range.lowest) >> bit > 1; ++bit) {
      const int64_t level = range.lowest >> bit & 1;
      if (is_significant([&](int64_t address) { return (address >> bit & 1) == level; }, 64))
        bits.push_back(fmt::format("bit {} is {}", bit, level));
    }
    if (!bits.empty())
      seen_.push_back(
          fmt::format("only at addresses of the dump where {}", fmt::join(bits, " and ")));
  }

  /// Whether the error is the same throughout each channel, but for rounding and clipping.
  void observeChannelErrors() {
    const int64_t channels = channelsOf(shape());
    if (channels == 1 || actual_.size() < 8 * channels) return;
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    std::vector<Interval> errors(channels, {kInfinity, -kInfinity});
    for (int64_t i = 0; i < actual_.size(); ++i) {
      if (!evidence_.isKnown(i) || evidence_.isLimit(realAt(actual_, i)) ||
          evidence_.isLimit(realAt(expected_, i)))
        continue;
      Interval& range = errors[i % channels];
      range = {std::min(range.lower, errorAt(i)), std::max(range.upper, errorAt(i))};
    }
    std::erase_if(errors, [](const Interval& range) { return range.lower > range.upper; });
    if (errors.empty()) return;
    const double spread = std::ranges::max(errors, {}, &Interval::upper).upper -
                          std::ranges::min(errors, {}, &Interval::lower).lower;
    const double slack = isFloat(actual_.type()) ? spread / 64 : 1;
    const auto is_constant = [&](const Interval& range) {
      return range.upper - range.lower <= slack;
    };
    if (spread > 2 * slack && std::ranges::all_of(errors, is_constant))
      seen_.emplace_back("the error is constant in each channel");
  }

  void observeMirrors() {
    for (const size_t axis : mirroredAxes(evidence_))
      seen_.push_back(
          fmt::format("the {} are in reverse order", pluralOf(axisName(axis, shape().size()))));
  }

  void observeErrors() {
    const double first = errorAt(wrong_[0]);
    const std::string_view always = wrong_.size() == 1 ? "" : "always ";
    const std::string_view way = first > 0 ? "high" : "low";
    const bool is_many = wrong_.size() > 10;
    if (!isFloat(actual_.type()) && allWrong([&](int64_t i) { return errorAt(i) == first; })) {
      seen_.push_back(fmt::format("{}{:.0f} too {}", always, std::abs(first), way));
    } else if (is_many && allWrong([&](int64_t i) { return errorAt(i) * first > 0; })) {
      seen_.push_back(fmt::format("always too {}", way));
    } else if (!isFloat(actual_.type()) &&
               allWrong([&](int64_t i) { return std::abs(errorAt(i)) == 1; })) {
      seen_.emplace_back("always off by 1, either way");
    } else if (isFloat(actual_.type())) {
      observeLastPlaces();
    }
  }

  void observeLastPlaces() {
    constexpr uint64_t kFewPlaces = 16;
    uint64_t farthest = 0;
    for (const int64_t index : wrong_) {
      const uint64_t a = bitsAt(actual_, index);
      const uint64_t b = bitsAt(expected_, index);
      farthest = std::max(farthest, std::max(a, b) - std::min(a, b));
    }
    if (farthest > kFewPlaces) return;
    seen_.push_back(
        fmt::format("never more than {} in the last place from the reference", farthest));
  }

  void observeValues() {
    if (wrong_.size() < kMinElements) return;
    std::vector<uint64_t> actual;
    std::vector<uint64_t> expected;
    uint64_t differing = 0;
    for (const int64_t index : wrong_) {
      actual.push_back(bitsAt(actual_, index));
      expected.push_back(bitsAt(expected_, index));
      differing |= actual.back() ^ expected.back();
    }
    if (std::has_single_bit(differing) && bitWidth(actual_.type()) > 1) {
      seen_.push_back(fmt::format("only bit {} differs", std::countr_zero(differing)));
    }
    std::ranges::sort(actual);
    std::ranges::sort(expected);
    if (actual.front() == actual.back())
      seen_.push_back("always holds " + formatElement(actual_, wrong_[0]));
    if (actual == expected) seen_.emplace_back("the right values, in other places");
  }

  /// Looks at the last integer operator that scales, if the result follows from it element by
  /// element.
  void observeScaling() {
    if (wrong_.size() >= kMinElements &&
        allWrong([&](int64_t i) { return evidence_.isLimit(realAt(actual_, i)); }))
      seen_.emplace_back("the device saturates there");
    const std::vector<Stage>& stages = model_.stages();
    const auto scales = [](const Stage& stage) {
      return stage.operation.def().hasInput(Role::OutputZeroPoint) && hasDatapath(stage.operation);
    };
    const auto stage = std::find_if(stages.rbegin(), stages.rend(), scales);
    if (stage == stages.rend()) return;
    const std::vector<int64_t> places = model_.trace(stages.rend() - stage - 1);
    if (places.empty()) return;
    std::vector<bool> saturates;
    std::vector<bool> ties;
    runDatapath(stage->operation, [&](const ElementSteps& steps) {
      saturates.push_back(steps.unclipped <= steps.range.lowest ||
                          steps.unclipped >= steps.range.highest);
      ties.push_back(steps.isTie());
    });
    tell([&](int64_t i) { return places[i] >= 0 && saturates[places[i]]; }, "only at saturation");
    tell([&](int64_t i) { return places[i] >= 0 && ties[places[i]]; }, "only at ties");
  }

  const Evidence& evidence_;
  const SpanModel& model_;
  const std::vector<int64_t>& wrong_;
  const Tensor& expected_;
  const Tensor& actual_;
  std::vector<std::string> seen_;
};

}  // namespace

std::vector<size_t> mirroredAxes(const Evidence& evidence) {
  const Tensor& actual = evidence.actual();
  const std::vector<int64_t>& wrong = evidence.wrong();
  const auto is_as_first = [&](int64_t i) { return bitsAt(actual, i) == bitsAt(actual, wrong[0]); };
  if (wrong.size() < 4 * kMinElements || std::ranges::all_of(wrong, is_as_first)) return {};
  const Shape& shape = actual.shape();
  const Shape steps = stridesOf(shape);
  const IntervalTest test(actual.type());
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto is_mirrored = [&](int64_t i) {
      const int64_t opposite =
          i + (shape[axis] - 1 - 2 * (i / steps[axis] % shape[axis])) * steps[axis];
      return test.accepts(evidence.expected().intervalAt(opposite), realAt(actual, i));
    };
    if (std::ranges::all_of(wrong, is_mirrored)) axes.push_back(axis);
  }
  return axes;
}

std::vector<std::string> observe(const Evidence& evidence, const SpanModel& model) {
  if (evidence.wrong().empty()) return {};
  return PatternFinder(evidence, model).observe();
}

}  // namespace assay
