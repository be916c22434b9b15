#include <fmt/format.h>
#include "cause/models.h"

namespace assay {
namespace {

/// `partner` gives the lane of a group that each lane changes places with.
Fault::Compute exchanging(int64_t group, std::function<int64_t(int64_t)> partner) {
  return [group, partner = std::move(partner)](const Operation& whole, const Box& box) {
    const auto sources = mapCoordinates(box, [&](Shape& at) {
      const int64_t lane = at.back() % group;
      const int64_t other = at.back() - lane + partner(lane);
      if (other < whole.shape().back()) at.back() = other;
      return indexOf(at, whole.shape());
    });
    return gather(whole.result, box.size, sources);
  };
}

Fault swapping(int64_t group, int64_t a, int64_t b) {
  return Fault::computing(
      fmt::format("swaps lanes {} and {} of every {} channels", a, b, group),
      {parameter("group", group), parameter("lane", a), parameter("other_lane", b)},
      exchanging(group,
                 [=](int64_t lane) { return lane == a || lane == b ? a + b - lane : lane; }));
}

Fault reversing(int64_t group) {
  return Fault::computing(fmt::format("reverses every {} channels", group),
                          {parameter("group", group)},
                          exchanging(group, [=](int64_t lane) { return group - 1 - lane; }));
}

Faults variants(const Operation& operation) {
  Faults faults;
  const int64_t channels = channelsOf(operation.shape());
  // A group of twice the channels or more does nothing that a smaller one cannot.
  for (int64_t group = 2; group <= 16 && group < 2 * channels; group *= 2) {
    if (group > 2) faults.push_back(reversing(group));
    for (int64_t b = 1; b < std::min(group, channels); ++b) {
      for (int64_t a = 0; a < b; ++a) faults.push_back(swapping(group, a, b));
    }
  }
  return faults;
}

}  // namespace

FaultModel swappedLanesModel() {
  return {.name = "swapped-lanes",
          .site = FaultSite::Result,
          .shown_by = "32 or more channels, each with a result of its own",
          .variants = variants};
}

}  // namespace assay
