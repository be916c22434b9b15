#include "prove/fixed_point.h"

#include <algorithm>
#include <cmath>

#include "ops/range_arithmetic.h"

namespace assay {
namespace {

/// Enough for a counter of 8 bits to go round.
constexpr int kMaxPlainRounds = 300;
/// For so many rounds an end moves by a multiple of the width, which finds the limit of a value
/// that converges. It then jumps to the end of the type.
constexpr int kGentleRounds = 10;
/// After so many, every value is given up, so that the search ends.
constexpr int kMaxWideningRounds = 40;
constexpr int kNarrowingRounds = 3;

Range widened(DType type, const Range& before, const Range& after, int round) {
  if (before.contains(after) || !before.hasNumbers()) return after;
  const Range whole = anyValue(type);
  Range reach = whole;
  if (round < kGentleRounds && !after.is_real) {
    const WideInteger margin = 4 * (after.highest - after.lowest);
    reach = between(whole, after.lowest - margin, after.highest + margin);
  } else if (round < kGentleRounds && std::isfinite(after.magnitude())) {
    const double margin = 4 * (after.high() - after.low());
    reach = representable(type, Range::reals(after.low() - margin, after.high() + margin));
  }
  const WideInteger lowest = after.lowest < before.lowest ? reach.lowest : after.lowest;
  const WideInteger highest = after.highest > before.highest ? reach.highest : after.highest;
  if (after.is_real) return join(after, between(whole, lowest, highest));
  const WideInteger step = std::max(after.step, 1U);
  return Range::integers(after.lowest - (after.lowest - lowest) / step * step, highest, step);
}

/// `after` holds `before`.
SharedRanges widened(const SharedRanges& before, const SharedRanges& after, int round) {
  if (!before || after->value) return after;
  if (round >= kMaxWideningRounds)
    return share(RangeTensor::uniform(after->type, after->shape, anyValue(after->type)));
  RangeTensor wide = *after;
  const RangeTensor old = coarsened(*before, wide.grid);
  const std::vector<int32_t> sources = broadcastCells(old.grid, wide.grid);
  for (size_t i = 0; i < sources.size(); ++i)
    wide.cells[i] = widened(wide.type, old.cells[sources[i]], wide.cells[i], round);
  return share(std::move(wide));
}

LoopState widened(const LoopState& before, LoopState after, int round) {
  for (size_t i = 0; i < after.carried.size(); ++i)
    after.carried[i] = widened(before.carried[i], after.carried[i], round);
  for (auto& [name, variable] : after.variables) {
    if (variable.value)
      variable.value = widened(before.variables.at(name).value, variable.value, round);
  }
  return after;
}

SharedRanges join(const SharedRanges& a, const SharedRanges& b, int64_t max_cells) {
  if (!a || !b || a == b) return a ? a : b;
  return share(join(*a, *b, max_cells));
}

bool contains(const SharedRanges& outer, const SharedRanges& inner) {
  return !inner || outer == inner || (outer && contains(*outer, *inner));
}

}  // namespace

SharedRanges withoutRelations(const SharedRanges& tensor, int64_t max_cells) {
  if (tensor->tables.empty() && !tensor->member && !tensor->cells.empty()) return tensor;
  RangeTensor plain = withCells(*tensor, max_cells).rangesOnly();
  plain.value = tensor->value;
  return share(std::move(plain));
}

LoopState join(const LoopState& a, const LoopState& b, int64_t max_cells) {
  LoopState both = a;
  for (size_t i = 0; i < both.carried.size(); ++i)
    both.carried[i] = join(a.carried[i], b.carried[i], max_cells);
  for (auto& [name, variable] : both.variables) {
    const VariableRanges& other = b.variables.at(name);
    variable = {join(variable.value, other.value, max_cells),
                variable.may_be_unwritten || other.may_be_unwritten};
  }
  return both;
}

bool contains(const LoopState& outer, const LoopState& inner) {
  for (size_t i = 0; i < outer.carried.size(); ++i) {
    if (!contains(outer.carried[i], inner.carried[i])) return false;
  }
  return std::ranges::all_of(outer.variables, [&](const auto& entry) {
    const VariableRanges& other = inner.variables.at(entry.first);
    return (entry.second.may_be_unwritten || !other.may_be_unwritten) &&
           contains(entry.second.value, other.value);
  });
}

LoopState invariantOf(const LoopState& initial, const LoopStep& step, int64_t max_cells,
                      const std::function<bool()>& has_time, bool& has_widened) {
  LoopState state = initial;
  int widenings = 0;
  for (int round = 0;; ++round) {
    const std::optional<LoopState> next = step(state);
    if (!next || contains(state, *next)) break;
    LoopState both = join(state, *next, max_cells);
    const bool widens = round >= kMaxPlainRounds || !has_time();
    state = widens ? widened(state, std::move(both), widenings++) : std::move(both);
  }
  if (widenings == 0) return state;
  has_widened = true;
  // Whatever is reached is the first state or a step from one that is reached.
  for (int round = 0; round < kNarrowingRounds; ++round) {
    const std::optional<LoopState> next = step(state);
    state = next ? join(initial, *next, max_cells) : initial;
  }
  return state;
}

}  // namespace assay
