#include "cause/observations.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "bounds/metrics.h"
#include "cause/datapath.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// A pattern is told if as many elements, picked at random, would show it less often than this.
constexpr double kChance = 1e-3;
constexpr int64_t kChanceSamples = 4096;
/// Larger than any stride or number of channels, and prime, so that samples follow no pattern.
constexpr int64_t kSampleStep = 1'000'003;

class PatternFinder {
 public:
  PatternFinder(const Evidence& evidence, std::span<const Stage> stages)
      : evidence_(evidence),
        stages_(stages),
        wrong_(evidence.wrong),
        expected_(evidence.origin.expected().value),
        actual_(evidence.actual()) {}

  std::vector<std::string> observe() && {
    if (wrong_.size() == 1) {
      seen_.push_back("only the element at " + formatShape(coordinatesOf(wrong_[0], shape())));
    }
    observeBorders();
    const bool has_lane = observeLanes();
    observeSlices(shape().size() - (has_lane ? 1 : 0));
    if (allWrong([&](int64_t i) { return !evidence_.isKnown(i); })) {
      seen_.emplace_back("always X");
    } else if (allWrong([&](int64_t i) { return evidence_.isKnown(i); })) {
      observeErrors();
      observeValues();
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
  bool isTelling(const Test& test, int64_t tries = 1) const {
    if (!allWrong(test)) return false;
    const int64_t samples = std::min(kChanceSamples, actual_.size());
    double passing = 0;
    for (int64_t i = 0; i < samples; ++i) passing += test(i * kSampleStep % actual_.size()) ? 1 : 0;
    const double share = std::max(passing, 1.0) / static_cast<double>(samples);
    // A power by multiplication, since the host's pow() may round differently.
    auto chance = static_cast<double>(tries);
    for (size_t i = 0; i < wrong_.size() && chance >= kChance; ++i) chance *= share;
    return chance < kChance;
  }

  bool tell(const Test& test, std::string phrase, int64_t tries = 1) {
    if (!isTelling(test, tries)) return false;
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

  bool observeLanes() {
    const int64_t channels = channelsOf(shape());
    const int64_t first = wrong_[0] % channels;
    if (allWrong([&](int64_t i) { return i % channels == first; })) return false;
    for (int64_t group = 64; group >= 2; group /= 2) {
      const int64_t lane = first % group;
      const auto in_lane = [&](int64_t i) { return i % channels % group == lane; };
      if (tell(in_lane, fmt::format("only in one channel in {}: lane {}", group, lane), group)) {
        return true;
      }
    }
    return false;
  }

  void observeSlices(size_t axes) {
    const Shape strides = stridesOf(shape());
    for (size_t axis = 0; axis < axes; ++axis) {
      const auto position = [&](int64_t index) { return index / strides[axis] % shape()[axis]; };
      const auto [low, high] = std::ranges::minmax(wrong_, {}, position);
      const IntegerRange range{position(low), position(high)};
      const std::string indices = range.lowest == range.highest
                                      ? std::to_string(range.lowest)
                                      : fmt::format("{} to {}", range.lowest, range.highest);
      tell([&](int64_t i) { return range.contains(position(i)); },
           axis + 1 == shape().size() ? fmt::format("only in channel {}", indices)
                                      : fmt::format("only at index {} of axis {}", indices, axis),
           shape()[axis] * shape()[axis]);
    }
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
    if (std::ssize(wrong_) < kConvincingElements) return;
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

  /// Looks at the integer RESCALE, pool or NEGATE that makes the result, perhaps through a CLAMP.
  void observeScaling() {
    const Stage* stage = &stages_.back();
    if (stage->operation.op() == Op::Clamp && stage->sources[0] != kNone) {
      stage = &stages_[stage->sources[0]];
    }
    if (!Datapath::appliesTo(stage->operation)) return;
    Datapath path(stage->operation);
    const IntegerRange range = path.output_range;
    const auto saturates = [&](int64_t index) {
      const int64_t value =
          integerAt(stage->operation.result.value, index) & (range.lowest < 0 ? -1 : range.highest);
      return value == range.lowest || value == range.highest;
    };
    tell(saturates, "only at saturation");

    // With these stages, the path gives 1 at a tie and 0 elsewhere.
    path.output_zp = 0;
    path.scale = [](int64_t value, Scale by) {
      return zeroExtend(value * by.multiplier, by.shift) == int64_t{1} << (by.shift - 1) ? 1 : 0;
    };
    path.divide = [](int64_t sum, int64_t count) {
      return 2 * std::abs(sum % count) == count ? 1 : 0;
    };
    if (stage->operation.op() == Op::Negate) return;
    const Tensor ties = path.run().value;
    tell([&](int64_t index) { return integerAt(ties, index) == 1; }, "only at ties");
  }

  const Evidence& evidence_;
  std::span<const Stage> stages_;
  const std::vector<int64_t>& wrong_;
  const Tensor& expected_;
  const Tensor& actual_;
  std::vector<std::string> seen_;
};

}  // namespace

std::vector<std::string> observe(const Evidence& evidence, std::span<const Stage> stages) {
  if (evidence.wrong.empty()) return {};
  return PatternFinder(evidence, stages).observe();
}

}  // namespace assay
