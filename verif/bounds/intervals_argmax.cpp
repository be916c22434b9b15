#include <algorithm>
#include <cmath>

#include "bounds/node_intervals.h"
#include "core/shape.h"

namespace assay {
namespace {

/// The first and the last position of a row that may win.
Interval possibleWinners(std::span<const Interval> row) {
  const auto surest = std::ranges::max_element(row, {}, &Interval::lower);
  const auto position = static_cast<double>(surest - row.begin());
  Interval winners{position, position};
  for (auto entry = row.begin(); entry != row.end(); ++entry) {
    // The first of equal values wins.
    if (entry < surest ? entry->upper < surest->lower : entry->upper <= surest->lower) continue;
    const auto other = static_cast<double>(entry - row.begin());
    winners = {std::min(winners.lower, other), std::max(winners.upper, other)};
  }
  return winners;
}

}  // namespace

void boundArgmax(NodeIntervals& work) {
  const Envelope& input = work.operands[0];
  const AxisSplit split = splitAt(input.value.shape(), static_cast<int>(work.node.attributes.axis));
  Envelope& result = work.results[0];
  result = copyWithIntervals(result);
  std::vector<Interval> row(split.length);
  for (int64_t i = 0; i < result.value.size(); ++i) {
    const int64_t first = i / split.inner * split.length * split.inner + i % split.inner;
    for (int64_t k = 0; k < split.length; ++k) row[k] = input.intervalAt(first + k * split.inner);
    if (work.node.op == Op::Argmin) {
      for (Interval& entry : row) entry = {-entry.upper, -entry.lower};
    }
    if (std::ranges::any_of(row, [](Interval entry) { return std::isnan(entry.lower); })) {
      result.setUnconstrained(i);
      continue;
    }
    const Interval winners = possibleWinners(row);
    mutableReals(result.lower)[i] = winners.lower;
    mutableReals(result.upper)[i] = winners.upper;
  }
}

}  // namespace assay
