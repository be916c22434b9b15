#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include "cause/models.h"
#include "cause/rounding.h"
#include "core/arithmetic.h"

namespace assay {
namespace {

struct Precision {
  int bits;
  Rounding rounding;
  /// Values under this lose the same places as it does, as they do when stored bits are masked.
  double smallest_normal = 0;

  double of(double value) const {
    if (value == 0 || !std::isfinite(value)) return value;
    const int last_place = std::ilogb(std::max(std::abs(value), smallest_normal)) - bits;
    return std::ldexp(roundReal(std::ldexp(value, -last_place), rounding), last_place);
  }
  Envelope of(const Envelope& envelope) const {
    return mapMonotone(envelope, [this](int64_t, double value) { return of(value); });
  }
  std::string effectOn(std::string_view what) const {
    return fmt::format("{} {} to {} fraction bits{}",
                       rounding == Rounding::TowardZero ? "truncates" : "rounds", what, bits,
                       rounding == Rounding::HalfAway ? ", halves away from zero" : "");
  }
  std::vector<NamedText> parametersOn(std::string_view what) const {
    return {parameter("of", what), parameter("fraction_bits", bits),
            parameter("rounding", nameOf(rounding))};
  }
};

/// Within three bits of the type's own, a loss of precision is hard to tell from legal rounding.
std::vector<Precision> precisionsFor(DType type) {
  IntegerRange widths{1, 0};
  if (type == DType::Fp32) widths = {7, 16};
  if (type == DType::Fp16) widths = {3, 7};
  if (type == DType::Bf16) widths = {2, 4};
  std::vector<Precision> precisions;
  for (auto bits = static_cast<int>(widths.lowest); bits <= widths.highest; ++bits) {
    for (const Rounding rounding : {Rounding::HalfEven, Rounding::TowardZero, Rounding::HalfAway}) {
      precisions.push_back({bits, rounding, formatOf(type).normal_min});
      // Subnormals are common in FP16, and a device may well widen them before it rounds.
      if (type == DType::Fp16) precisions.push_back({bits, rounding});
    }
  }
  return precisions;
}

Fault resultFault(const Precision& precision) {
  constexpr std::string_view kWhat = "its result";
  Fault fault = Fault::computing(precision.effectOn(kWhat), precision.parametersOn(kWhat),
                                 [=](const Operation& whole, const Box& box) {
                                   return precision.of(slice(whole.result, box));
                                 });
  fault.can_give = [=](double value) { return std::isnan(value) || precision.of(value) == value; };
  return fault;
}

Fault factorFault(const Precision& precision, std::string_view what, IntegerRange factors) {
  return Fault::alteringPart(precision.effectOn(what), precision.parametersOn(what),
                             [=](Operation& part) {
                               for (int64_t i = factors.lowest; i <= factors.highest; ++i) {
                                 part.operands[i] = precision.of(part.operands[i]);
                               }
                             });
}

Faults variants(const Operation& operation) {
  Faults faults;
  for (const Precision& precision : precisionsFor(operation.type())) {
    faults.push_back(resultFault(precision));
  }
  if (!operation.sumsProducts() && operation.op() != Op::Mul) return faults;
  for (const Precision& precision : precisionsFor(operation.operand(0).type())) {
    faults.push_back(factorFault(precision, "both factors", {0, 1}));
    faults.push_back(factorFault(precision, "its first factor", {0, 0}).rare());
    faults.push_back(factorFault(precision, "its second factor", {1, 1}).rare());
  }
  return faults;
}

}  // namespace

FaultModel lowPrecisionModel() {
  return {.name = "low-precision",
          .shown_by = "values that use every fraction bit, each multiplied by 1 or added to 0",
          .variants = variants};
}

}  // namespace assay
