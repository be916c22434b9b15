#include <fmt/format.h>
#include "cause/models.h"
#include "cause/zero_points.h"
#include "core/arithmetic.h"

namespace assay {
namespace {

Faults variants(const Operation& operation) {
  Faults faults;
  for (const ZeroPoint& zero_point : zeroPointsOf(operation)) {
    const auto add = [&](int64_t taken, std::string effect) {
      if (taken == zero_point.value) return;
      faults.push_back(zeroPointFault(operation, zero_point, taken, std::move(effect)));
    };
    add(-zero_point.value, fmt::format("negates {}", zero_point.name));
    if (zero_point.value < 0) {
      add(zeroExtend(zero_point.value, 8),
          fmt::format("reads {} as an unsigned byte", zero_point.name));
    } else if (unsignedRange(8).contains(zero_point.value)) {
      add(signExtend(zero_point.value, 8),
          fmt::format("reads the unsigned {} as a signed byte", zero_point.name));
    }
  }
  return faults;
}

}  // namespace

FaultModel zeroPointSignModel() {
  return {.name = "zero-point-sign",
          .shown_by = "a zero point of -3 and then of 3, with results that do not saturate",
          .variants = variants};
}

}  // namespace assay
