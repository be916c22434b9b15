#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include "bounds/node_intervals.h"
#include "cause/datapath.h"
#include "cause/models.h"
#include "cause/rounding.h"
#include "core/elements.h"

namespace assay {
namespace {

using enum Rounding;

std::string effectOf(Rounding rounding) { return fmt::format("rounds {}", nameOf(rounding)); }
std::vector<NamedText> parametersOf(Rounding rounding) {
  return {parameter("rounding", nameOf(rounding))};
}

Fault scaleFault(Rounding rounding) {
  return datapathFault(effectOf(rounding), parametersOf(rounding), [=](Datapath& path) {
    path.scale = [=](int64_t value, Scale by) {
      return shiftRounded(value * by.multiplier, by.shift, rounding);
    };
  });
}

Faults rescaleVariants(const Operation& operation) {
  const Attributes& attributes = operation.node.attributes;
  Faults faults;
  if (attributes.scale32 && attributes.rounding_mode != RoundingMode::InexactRound) {
    const bool is_double = attributes.rounding_mode == RoundingMode::DoubleRound;
    const RoundingMode taken = is_double ? RoundingMode::SingleRound : RoundingMode::DoubleRound;
    faults.push_back(Fault::alteringPart(
        fmt::format("uses {} in place of {}", nameOf(taken), nameOf(attributes.rounding_mode)),
        {parameter("rounding", nameOf(taken))},
        [=](Operation& part) { part.node.attributes.rounding_mode = taken; }));
  }
  for (const Rounding rounding : {Down, TowardZero, HalfAway, HalfEven}) {
    faults.push_back(scaleFault(rounding));
  }
  for (const Rounding rounding : {Up, HalfDown}) faults.push_back(scaleFault(rounding).rare());
  return faults;
}

/// A pool may divide, or multiply by the specification's reciprocal, which is a little too large.
Faults poolVariants() {
  Faults faults;
  for (const Rounding rounding : {Down, TowardZero, HalfUp, HalfEven}) {
    const auto by_division = [=](Datapath& path) {
      path.divide = [=](int64_t sum, int64_t count) { return divideRounded(sum, count, rounding); };
    };
    faults.push_back(datapathFault(effectOf(rounding), parametersOf(rounding), by_division)
                         .withRarity(rounding <= TowardZero ? Rarity::Common : Rarity::Rare));
  }
  faults.push_back(datapathFault("rounds its product with the reciprocal down", parametersOf(Down),
                                 [](Datapath& path) {
                                   path.divide = [](int64_t sum, int64_t count) {
                                     const Scale by = reciprocalScale(count);
                                     return shiftRounded(sum * by.multiplier, by.shift, Down);
                                   };
                                 }));
  return faults;
}

/// MUL or ARITHMETIC_RIGHT_SHIFT.
Envelope roundShift(const Operation& part, Rounding rounding) {
  std::vector<int64_t> values = integersOf(broadcastTo(part.operand(0), part.shape()));
  const std::vector<int64_t> others = integersOf(broadcastTo(part.operand(1), part.shape()));
  const bool is_mul = part.op() == Op::Mul;
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t shift = is_mul ? integerAt(part.operand(2), 0) : others[i];
    values[i] = shiftRounded(is_mul ? values[i] * others[i] : values[i],
                             static_cast<int>(std::clamp<int64_t>(shift, 0, 62)), rounding);
  }
  return part.resultOf(values);
}

Faults shiftVariants(Rounding specified) {
  Faults faults;
  for (const Rounding rounding : {Down, TowardZero, HalfUp, HalfAway, HalfEven}) {
    if (rounding == specified) continue;
    const auto compute = [=](const Operation& part) { return roundShift(part, rounding); };
    faults.push_back(
        Fault::computingPart(effectOf(rounding), parametersOf(rounding), compute).rare());
  }
  return faults;
}

Faults castVariants() {
  Faults faults;
  for (const Rounding rounding : {TowardZero, Down, HalfAway, HalfUp}) {
    const auto round_first = [=](Operation& part) {
      part.operands[0] = mapMonotone(
          part.operands[0], [=](int64_t, double value) { return roundReal(value, rounding); });
    };
    faults.push_back(
        Fault::alteringPart(effectOf(rounding), parametersOf(rounding), round_first).rare());
  }
  return faults;
}

Faults variants(const Operation& operation) {
  if (isFloat(operation.type())) return {};
  switch (operation.op()) {
    case Op::Rescale: return rescaleVariants(operation);
    case Op::AvgPool2d: return poolVariants();
    case Op::Mul: return integerAt(operation.operand(2), 0) > 0 ? shiftVariants(HalfUp) : Faults();
    case Op::ArithmeticRightShift:
      return shiftVariants(operation.node.attributes.round ? HalfUp : Down);
    case Op::Cast: return isFloat(operation.operand(0).type()) ? castVariants() : Faults();
    default: return {};
  }
}

}  // namespace

FaultModel roundingModeModel() {
  return {.name = "rounding-mode",
          .shown_by = "results on and next to a half, of both signs, above odd and even numbers",
          .variants = variants};
}

}  // namespace assay
