#include <fmt/format.h>
#include "cause/models.h"
#include "core/arithmetic.h"

namespace assay {
namespace {

Fault skipping(std::string_view what, bool skips_lower, bool skips_upper) {
  const auto widen = [=](Operation& part) {
    const DType type = part.type();
    const double highest = isFloat(type) ? std::numeric_limits<double>::infinity()
                                         : static_cast<double>(signedRange(bitWidth(type)).highest);
    if (skips_lower) part.node.attributes.min_val = -highest - 1;
    if (skips_upper) part.node.attributes.max_val = highest;
  };
  return Fault::alteringPart(fmt::format("skips {}", what), {parameter("skipped", what)}, widen)
      .rare();
}

Faults variants(const Operation& operation) {
  if (operation.op() != Op::Clamp) return {};
  return {skipping("both limits", true, true), skipping("its lower limit", true, false),
          skipping("its upper limit", false, true)};
}

}  // namespace

FaultModel skippedClampModel() {
  return {.name = "skipped-clamp",
          .shown_by = "values past both limits, with the result in a buffer that was cleared",
          .variants = variants};
}

}  // namespace assay
