#include <fmt/format.h>
#include "cause/datapath.h"
#include "cause/models.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr IntegerRange kCommonWidths{12, 24};
constexpr int kNarrowest = 8;

struct Accumulator {
  int bits;
  bool saturates;

  int64_t hold(int64_t sum) const {
    return saturates ? signedRange(bits).clip(sum) : signExtend(sum, bits);
  }
};

Envelope narrowSums(const Operation& part, Accumulator accumulator) {
  if (part.op() == Op::AvgPool2d) {
    Datapath path(part);
    path.divide = [&](int64_t sum, int64_t count) {
      return averageOf(accumulator.hold(sum), count);
    };
    return path.run();
  }
  const std::vector<int64_t> sums = sumsOf(part);
  std::vector<int64_t> values = integersOf(part.result.value);
  for (size_t i = 0; i < values.size(); ++i) values[i] += accumulator.hold(sums[i]) - sums[i];
  return part.resultOf(values);
}

Faults variants(const Operation& operation) {
  const bool is_pool = operation.op() == Op::AvgPool2d;
  const bool has_sums = operation.sumsProducts() || is_pool || operation.op() == Op::ReduceSum;
  Faults faults;
  if (!has_sums || isFloat(operation.type())) return faults;
  for (int bits = is_pool ? 31 : bitWidth(operation.type()) - 1; bits >= kNarrowest; --bits) {
    const bool is_common = operation.sumsProducts() && kCommonWidths.contains(bits);
    for (const bool saturates : {false, true}) {
      const std::string_view overflow = saturates ? "saturates" : "wraps";
      faults.push_back(
          Fault::computingPart(fmt::format("{} its sum to {} bits", overflow, bits),
                               {parameter("bits", bits), parameter("overflow", overflow)},
                               [=](const Operation& part) {
                                 return narrowSums(part, {bits, saturates});
                               })
              .withRarity(is_common ? Rarity::Common : Rarity::Rare));
    }
  }
  return faults;
}

}  // namespace

FaultModel narrowAccumulatorModel() {
  return {.name = "narrow-accumulator",
          .shown_by = "sums of both signs that grow by powers of two, scaled so as not to saturate",
          .variants = variants};
}

}  // namespace assay
