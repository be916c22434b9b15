#include "cause/runs.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/elements.h"

namespace assay {

std::optional<Run> runAroundWrong(const Evidence& evidence, Run limits,
                                  const std::function<bool(int64_t)>& matches) {
  const auto holds = [&](int64_t index) {
    return limits.contains(index) &&
           (evidence.stateAt(index) == ElementState::NotDumped || matches(index));
  };
  // The wrong elements are the least likely to match by chance.
  if (!std::ranges::all_of(evidence.wrong, holds)) return {};
  Run run{evidence.wrong.front(), evidence.wrong.front()};
  while (holds(run.end)) ++run.end;
  if (!run.contains(evidence.wrong.back())) return {};
  while (holds(run.start - 1)) --run.start;

  if (std::ssize(evidence.wrong) < kConvincingElements) {
    run.start = ceilDivide(run.start, kShortestRun) * kShortestRun;
    if (run.end < evidence.actual().size()) run.end -= run.end % kShortestRun;
    if (!run.contains(evidence.wrong.front()) || !run.contains(evidence.wrong.back())) return {};
  }
  if (run.length() < kShortestRun) return {};
  return run;
}

Envelope replaceElements(const Operation& whole, const Box& box,
                         const std::function<std::optional<uint64_t>(int64_t)>& replace) {
  Envelope part = slice(whole.result, box);
  if (part.lower) part = copyWithIntervals(part);
  part.value = part.value.clone();
  const std::vector<int64_t> indices =
      mapCoordinates(box, [&](const Shape& at) { return indexOf(at, whole.shape()); });
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    const std::optional<uint64_t> bits = replace(indices[i]);
    if (!bits) continue;
    setBits(part.value, i, *bits);
    if (part.lower)
      mutableReals(part.lower)[i] = mutableReals(part.upper)[i] = realAt(part.value, i);
  }
  return part;
}

}  // namespace assay
