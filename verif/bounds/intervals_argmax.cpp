#include <algorithm>
#include <cmath>

#include "bounds/node_intervals.h"
#include "core/shape.h"

namespace assay {
namespace {

/// The positions of a row that may hold its first maximum, ascending.
std::vector<double> possibleWinners(std::span<const Interval> row) {
  const auto surest = std::ranges::max_element(row, {}, &Interval::lower);
  std::vector<double> winners;
  for (auto entry = row.begin(); entry != row.end(); ++entry) {
    // The first of equal values wins.
    if (entry <= surest ? entry->upper >= surest->lower : entry->upper > surest->lower) {
      winners.push_back(static_cast<double>(entry - row.begin()));
    }
  }
  return winners;
}

}  // namespace

// Part k has the k-th possible winner of each row, or the last if the row has fewer. The last part
// that there is room for takes all the rest.
void boundIndexReduction(NodeIntervals& work) {
  const Envelope& input = work.operands[0];
  const AxisSplit split = splitAt(input.value.shape(), static_cast<int>(work.node.attributes.axis));
  const Tensor value = work.results[0].value;
  const size_t max_parts = maxParts(value.size());
  std::vector<Envelope> parts{copyWithIntervals({value})};
  std::vector<Interval> row(split.length);
  for (int64_t i = 0; i < value.size(); ++i) {
    const int64_t first = i / split.inner * split.length * split.inner + i % split.inner;
    for (int64_t k = 0; k < split.length; ++k) row[k] = input.intervalAt(first + k * split.inner);
    if (work.variation == Variation::IndexOfMinimum) {
      for (Interval& entry : row) entry = {-entry.upper, -entry.lower};
    }
    if (std::ranges::any_of(row, [](Interval entry) { return std::isnan(entry.lower); })) {
      parts[0].setUnconstrained(i);
      continue;
    }
    const std::vector<double> winners = possibleWinners(row);
    while (parts.size() < std::min(winners.size(), max_parts)) {
      parts.push_back(copyWithIntervals(parts.back()));
    }
    for (size_t k = 0; k < parts.size(); ++k) {
      const double winner = winners[std::min(k, winners.size() - 1)];
      mutableReals(parts[k].lower)[i] = winner;
      mutableReals(parts[k].upper)[i] = k + 1 == max_parts ? winners.back() : winner;
    }
  }
  work.results[0] = unionOf(value, std::move(parts));
}

}  // namespace assay
