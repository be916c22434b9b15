#include <fmt/format.h>
#include "cause/models.h"

namespace assay {
namespace {

/// `axes` count from the width outwards. An offset of 1 reads pixels that lie one further on.
Fault shifted(std::string_view along, const std::vector<size_t>& axes, int64_t offset) {
  const auto move = [=](Operation& whole) {
    std::vector<int64_t>& pad = whole.node.attributes.pad;
    for (const size_t axis : axes) {
      const size_t before = pad.size() - 2 * axis - 2;
      pad[before] -= offset;
      pad[before + 1] += offset;
    }
  };
  return Fault::altering(fmt::format("places its window one pixel too {} in {}",
                                     offset > 0 ? "late" : "early", along),
                         {parameter("along", along), parameter("offset", offset)}, move)
      .rare();
}

Faults variants(const Operation& operation) {
  Faults faults;
  if (!operation.isConvolution() && !operation.isPool()) return faults;
  for (const int64_t offset : {1, -1}) {
    faults.push_back(shifted("height and width", {0, 1}, offset));
    faults.push_back(shifted("height", {1}, offset));
    faults.push_back(shifted("width", {0}, offset));
    if (operation.op() == Op::Conv3d) faults.push_back(shifted("depth", {2}, offset));
  }
  return faults;
}

}  // namespace

FaultModel windowShiftModel() {
  return {.name = "window-shift",
          .shown_by = "a single input pixel that is not zero, with a stride of 2",
          .variants = variants};
}

}  // namespace assay
