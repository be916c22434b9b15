#include <fmt/format.h>
#include "cause/models.h"
#include "cause/zero_points.h"

namespace assay {
namespace {

Faults variants(const Operation& operation) {
  Faults faults;
  for (const ZeroPoint& zero_point : zeroPointsOf(operation)) {
    faults.push_back(
        zeroPointFault(operation, zero_point, 0, fmt::format("takes {} as 0", zero_point.name)));
  }
  return faults;
}

}  // namespace

FaultModel zeroPointIgnoredModel() {
  return {.name = "zero-point-ignored",
          .shown_by = "one small zero point at a time, with results that do not saturate",
          .variants = variants};
}

}  // namespace assay
