#include <algorithm>
#include <array>
#include <cmath>
#include "cause/models.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr std::array kWithNanMode{Op::Argmax,    Op::Argmin,    Op::MaxPool2dAdaptive,
                                  Op::MaxPool2d, Op::Clamp,     Op::Maximum,
                                  Op::Minimum,   Op::ReduceMax, Op::ReduceMin};

bool hasNan(const Envelope& envelope) {
  return isFloat(envelope.value.type()) &&
         std::ranges::any_of(realsOf(envelope.value), [](double v) { return std::isnan(v); });
}

Envelope nanAsZero(const Envelope& envelope) {
  if (!isFloat(envelope.value.type())) return envelope;
  return mapMonotone(envelope, [](int64_t, double value) { return std::isnan(value) ? 0 : value; });
}

Fault otherMode(NanMode given) {
  const bool ignores = given == NanMode::Propagate;
  const NanMode taken = ignores ? NanMode::Ignore : NanMode::Propagate;
  return Fault::alteringPart(
      ignores ? "ignores a NaN that it should pass on" : "passes on a NaN that it should ignore",
      {parameter("nan_mode", nameOf(taken))},
      [=](Operation& part) { part.node.attributes.nan_mode = taken; });
}

Faults variants(const Operation& operation) {
  Faults faults;
  const bool reads_nan = std::ranges::any_of(operation.operands, hasNan);
  if (reads_nan && std::ranges::find(kWithNanMode, operation.op()) != kWithNanMode.end()) {
    faults.push_back(otherMode(operation.node.attributes.nan_mode).rare());
  }
  if (hasNan(operation.result)) {
    const auto compute = [](const Operation& part) { return nanAsZero(part.result); };
    faults.push_back(Fault::computingPart("gives zero in place of NaN", {}, compute).rare());
  }
  if (reads_nan) {
    const auto alter = [](Operation& part) {
      for (Envelope& operand : part.operands) operand = nanAsZero(operand);
    };
    faults.push_back(Fault::alteringPart("reads NaN as zero", {}, alter).rare());
  }
  return faults;
}

}  // namespace

FaultModel nanHandlingModel() {
  return {.name = "nan-handling",
          .shown_by = "scattered NaNs in each operand in turn, among positive and negative numbers",
          .variants = variants,
          .is_unmistakable = true};
}

}  // namespace assay
