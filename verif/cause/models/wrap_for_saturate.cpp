#include <cmath>
#include "cause/datapath.h"
#include "cause/models.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr const char* kEffect = "keeps the low bits of a result that it should clip";

Envelope wrappingCast(const Operation& part) {
  std::vector<int64_t> values = integersOf(part.result.value);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const double rounded = std::nearbyint(realAt(part.operand(0), i));
    if (std::isfinite(rounded)) values[i] = static_cast<int64_t>(std::fmod(rounded, 0x1p32));
  }
  return part.resultOf(values);
}

Faults variants(const Operation& operation) {
  if (Datapath::appliesTo(operation)) {
    return {datapathFault(kEffect, {}, [](Datapath& path) {
              path.output_range = signedRange(64);
            }).withRarity(operation.op() == Op::Rescale ? Rarity::Common : Rarity::Rare)};
  }
  if (operation.op() == Op::Cast && isFloat(operation.operand(0).type()) &&
      !isFloat(operation.type())) {
    return {Fault::computingPart(kEffect, {}, wrappingCast).rare()};
  }
  return {};
}

}  // namespace

FaultModel wrapForSaturateModel() {
  return {.name = "wrap-for-saturate",
          .shown_by = "results that pass both ends of the output's range, by various amounts",
          .variants = variants};
}

}  // namespace assay
