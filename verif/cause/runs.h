// Runs: stretches of consecutive elements, in row-major order, that a memory fault strikes.
#pragma once

#include <functional>
#include <optional>

#include "cause/fault_model.h"

namespace assay {

/// A shorter stretch matches too much by chance. It is also the size of a typical burst.
inline constexpr int64_t kShortestRun = 16;

struct Run {
  int64_t start;
  int64_t end;

  int64_t length() const { return end - start; }
  bool contains(int64_t index) const { return start <= index && index < end; }
};

/// The longest run within `limits` that has all the wrong elements, and in which every dumped
/// element `matches`. If few are wrong, it is cut to whole bursts, as a chance match rarely has
/// any.
std::optional<Run> runAroundWrong(const Evidence& evidence, Run limits,
                                  const std::function<bool(int64_t)>& matches);

/// A box of the result, in which `replace` may give other bits for each element, by its index.
Envelope replaceElements(const Operation& whole, const Box& box,
                         const std::function<std::optional<uint64_t>(int64_t)>& replace);

}  // namespace assay
