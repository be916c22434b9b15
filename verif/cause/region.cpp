#include "cause/region.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <bitset>

#include "cause/evidence.h"
#include "cause/neighbours.h"
#include "core/shape.h"

namespace assay {
namespace {

constexpr size_t kMaxConditions = 3;
constexpr int64_t kMaxPeriod = 64;
constexpr size_t kMaxListed = 8;
/// Conditions are chosen against this many outside elements, and then checked against all.
constexpr size_t kWitnesses = 512;
constexpr int kMaxRetries = 8;

/// A number that each element has: index / step % length.
struct Coordinate {
  std::string name;
  std::string formula;
  int64_t step;
  int64_t length;
  /// Set if it is the position in a group of this many.
  bool is_periodic = false;
  double bits = 2;

  int64_t of(int64_t index) const { return index / step % outer_length % length; }
  /// The length of the coordinate that a periodic one is taken from.
  int64_t outer_length = length;
};

/// A coordinate lies in a range, or else in a set.
struct Condition {
  const Coordinate* coordinate;
  int64_t first = 0;
  int64_t end = 0;
  std::vector<int64_t> members;
  /// The witnesses that it rules out.
  std::bitset<kWitnesses + kMaxRetries> excluded;

  bool holds(int64_t index) const {
    const int64_t position = coordinate->of(index);
    return members.empty() ? first <= position && position < end
                           : std::ranges::binary_search(members, position);
  }

  /// A round number is short, and so is one next to an end.
  double bitsOfBound(int64_t bound) const {
    const int64_t length = coordinate->length;
    if (bound == 0 || bound == length) return 0;
    const int64_t rounded = length >> std::countr_zero(static_cast<uint64_t>(bound));
    return 1 + bitsFor(static_cast<double>(std::min({rounded, 2 * bound, 2 * (length - bound)})));
  }

  double bits() const {
    const auto length = static_cast<double>(coordinate->length);
    if (!members.empty())
      return coordinate->bits + 2 +
             std::min(length, static_cast<double>(members.size()) * bitsFor(length));
    const double one = bitsOfBound(first) + bitsOfBound(end);
    const int64_t count = end - first;
    // The end can also be told as a length.
    const double size =
        1 +
        2 * bitsFor(static_cast<double>(count >> std::countr_zero(static_cast<uint64_t>(count)))) +
        bitsFor(bitsFor(static_cast<double>(count)));
    return coordinate->bits + std::min(one, bitsOfBound(first) + size);
  }

  std::string formula() const {
    const std::string& p = coordinate->formula;
    std::vector<std::string> tests;
    for (const int64_t member : members) tests.push_back(fmt::format("{} == {}", p, member));
    if (!members.empty()) return fmt::format("({})", fmt::join(tests, " || "));
    if (end == first + 1) return fmt::format("{} == {}", p, first);
    if (first > 0) tests.push_back(fmt::format("{} >= {}", p, first));
    if (end < coordinate->length) tests.push_back(fmt::format("{} < {}", p, end));
    return fmt::format("{}", fmt::join(tests, " && "));
  }

  std::string words() const {
    const std::string& name = coordinate->name;
    const std::string period =
        coordinate->is_periodic ? fmt::format(" of every {}", coordinate->length) : "";
    if (!members.empty())
      return fmt::format("{} {}{}", pluralOf(name), listNumbers(members), period);
    if (end == first + 1) return fmt::format("{} {}{}", name, first, period);
    if (end == coordinate->length && period.empty())
      return fmt::format("the {} from {} on", pluralOf(name), first);
    return fmt::format("{} {} to {}{}", pluralOf(name), first, end - 1, period);
  }
};

std::vector<Coordinate> coordinatesFor(const Shape& shape) {
  const Shape steps = stridesOf(shape);
  const int64_t size = elementCount(shape);
  std::vector<Coordinate> all;
  const auto add = [&](const Coordinate& whole, bool has_any_period) {
    all.push_back(whole);
    for (int64_t period = 2; period < whole.length;
         period += has_any_period && period < kMaxPeriod ? 1 : period) {
      const double bits = whole.bits + 1 +
                          bitsFor(std::has_single_bit(static_cast<uint64_t>(period))
                                      ? bitsFor(static_cast<double>(period))
                                      : static_cast<double>(period));
      all.push_back({whole.name, fmt::format("{} % {}", whole.formula, period), whole.step, period,
                     true, bits, whole.length});
    }
  };
  int long_axes = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    ++long_axes;
    add({axisName(axis, shape.size()), axis + 1 == shape.size() ? "c" : fmt::format("at[{}]", axis),
         steps[axis], shape[axis]},
        true);
  }
  if (long_axes > 1) add({"element", "i", 1, size}, false);
  const int64_t channels = channelsOf(shape);
  if (long_axes > 2 && channels > 1)
    add({"pixel", "i / shape[-1]", channels, size / channels}, false);
  if (long_axes > 2 && shape[0] > 1) add({"batch element", "i % step[0]", 1, steps[0]}, false);
  if (long_axes > 3 && shape[0] > 1)
    add({"batch pixel", "i % step[0] / shape[-1]", channels, steps[0] / channels}, false);
  return all;
}

/// The number with the most trailing zeros from `low` to `high`.
int64_t roundestOf(int64_t low, int64_t high) {
  while (high > 0 && (high & (high - 1)) >= low) high &= high - 1;
  return high;
}

class RegionFitter {
 public:
  RegionFitter(const Shape& shape, const std::vector<int64_t>& inside,
               const std::vector<int64_t>& outside)
      : coordinates_(coordinatesFor(shape)), outside_(outside) {
    std::vector<int64_t> positions;
    for (const Coordinate& coordinate : coordinates_) {
      // Each whole coordinate is followed by its periodic ones, which need only its positions.
      if (!coordinate.is_periodic)
        positions =
            positionsOf(inside, coordinate.length, [&](int64_t i) { return coordinate.of(i); });
      const std::vector<int64_t> own = positionsOf(
          positions, coordinate.length, [&](int64_t p) { return p % coordinate.length; });
      const int64_t span = own.back() + 1 - own.front();
      if (span < coordinate.length)
        conditions_.push_back({&coordinate, own.front(), own.back() + 1});
      if (std::ssize(own) < span &&
          (own.size() <= kMaxListed || coordinate.length <= kMaxPeriod / 2))
        conditions_.push_back({.coordinate = &coordinate, .members = own});
    }
    std::ranges::stable_sort(conditions_, {}, &Condition::bits);
  }

  std::optional<Region> fit() {
    for (const int64_t index : sampleOf(outside_, kWitnesses)) addWitness(index);
    for (int retry = 0; retry < kMaxRetries; ++retry) {
      best_.clear();
      best_bits_ = 1e9;
      extend({}, 0);
      if (best_.empty()) return {};
      const auto missed =
          std::ranges::find_if(outside_, [&](int64_t i) { return holdsAll(i, nullptr); });
      if (missed == outside_.end()) return describe();
      addWitness(*missed);
    }
    return {};
  }

 private:
  template <class Of>
  static std::vector<int64_t> positionsOf(const std::vector<int64_t>& items, int64_t length,
                                          Of of) {
    std::vector<char> is_there(length);
    for (const int64_t item : items) is_there[of(item)] = 1;
    std::vector<int64_t> positions;
    for (int64_t position = 0; position < length; ++position) {
      if (is_there[position] != 0) positions.push_back(position);
    }
    return positions;
  }

  void addWitness(int64_t index) {
    for (Condition& condition : conditions_)
      condition.excluded[witnesses_] = !condition.holds(index);
    ++witnesses_;
  }

  /// Branches on the conditions that rule out the first witness that is still inside.
  void extend(const decltype(Condition::excluded)& excluded, double bits) {
    size_t witness = 0;
    while (witness < witnesses_ && excluded[witness]) ++witness;
    if (witness == witnesses_) {
      best_.clear();
      for (const Condition* condition : chosen_) best_.push_back(*condition);
      best_bits_ = bits;
      return;
    }
    for (const Condition& condition : conditions_) {
      if (chosen_.size() == kMaxConditions || --steps_left_ < 0) return;
      if (!condition.excluded[witness]) continue;
      if (bits + condition.bits() >= best_bits_) return;
      chosen_.push_back(&condition);
      extend(excluded | condition.excluded, bits + condition.bits());
      chosen_.pop_back();
    }
  }

  bool holdsAll(int64_t index, const Condition* except) const {
    return std::ranges::all_of(best_, [&](const Condition& condition) {
      return &condition == except || condition.holds(index);
    });
  }

  /// Where the fault happened to change nothing, a bound is in doubt. The roundest is the
  /// likeliest.
  void roundBounds(Condition& range) {
    int64_t lowest = 0;
    int64_t highest = range.coordinate->length;
    for (const int64_t index : outside_) {
      if (!holdsAll(index, &range)) continue;
      const int64_t position = range.coordinate->of(index);
      if (position < range.first) lowest = std::max(lowest, position + 1);
      if (position >= range.end) highest = std::min(highest, position);
    }
    range.first = roundestOf(lowest, range.first);
    range.end = highest == range.coordinate->length ? highest : roundestOf(range.end, highest);
  }

  Region describe() {
    Region region;
    std::vector<std::string> formulas;
    std::vector<std::string> words;
    std::ranges::stable_sort(best_, {},
                             [](const Condition& condition) { return condition.coordinate->step; });
    for (Condition& condition : best_) {
      if (condition.members.empty()) roundBounds(condition);
      if (condition.members.empty() &&
          condition.end - condition.first == condition.coordinate->length)
        continue;
      formulas.push_back(condition.formula());
      words.push_back(condition.words());
      region.bits += condition.bits();
    }
    region.formula = fmt::format("{}", fmt::join(formulas, " && "));
    region.words = fmt::format("{}", fmt::join(words, ", in "));
    return region;
  }

  std::vector<Coordinate> coordinates_;
  const std::vector<int64_t>& outside_;
  /// Each holds for all the inside elements. The shortest stands first.
  std::vector<Condition> conditions_;
  size_t witnesses_ = 0;
  std::vector<const Condition*> chosen_;
  std::vector<Condition> best_;
  double best_bits_ = 0;
  int64_t steps_left_ = 200'000;
};

}  // namespace

std::optional<Region> fitRegion(const Shape& shape, const std::vector<int64_t>& inside,
                                const std::vector<int64_t>& outside) {
  if (inside.empty() || outside.empty()) return {};
  std::optional<Region> region = RegionFitter(shape, inside, outside).fit();
  if (region && region->bits <= 16) return region;
  // NOLINTNEXTLINE(readability-suspicious-call-argument)
  const std::optional<Region> rest = RegionFitter(shape, outside, inside).fit();
  if (!rest || (region && region->bits <= rest->bits + 2)) return region;
  return Region{fmt::format("!({})", rest->formula), "all but " + rest->words, rest->bits + 2};
}

std::string listNumbers(const std::vector<int64_t>& numbers) {
  std::vector<std::string> parts;
  for (size_t first = 0, end = 1; first < numbers.size(); first = end++) {
    while (end < numbers.size() && numbers[end] == numbers[end - 1] + 1) ++end;
    if (end - first == 2) end = first + 1;
    parts.push_back(end - first == 1 ? std::to_string(numbers[first])
                                     : fmt::format("{} to {}", numbers[first], numbers[end - 1]));
  }
  if (parts.size() == 1) return parts[0];
  return fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

std::pair<int64_t, std::string> describeMap(const std::vector<int64_t>& sources,
                                            std::string_view name, std::string_view none) {
  constexpr int64_t kMaxNamed = 4;
  int64_t moved = 0;
  std::vector<std::string> parts;
  for (int64_t position = 0; position < std::ssize(sources); ++position) {
    if (sources[position] == position || ++moved > kMaxNamed) continue;
    const std::string source =
        sources[position] < 0 ? std::string(none) : fmt::format("{} {}", name, sources[position]);
    parts.push_back(fmt::format("{} for {} {}", source, name, position));
  }
  if (moved > kMaxNamed) parts.push_back(fmt::format("and others for {} more", moved - kMaxNamed));
  return {moved, fmt::format("{}", fmt::join(parts, ", "))};
}

std::string pluralOf(const std::string& name) { return name + (name.ends_with("ch") ? "es" : "s"); }

}  // namespace assay
