#include <fmt/format.h>
#include <cmath>
#include "cause/models.h"
#include "core/arithmetic.h"

namespace assay {
namespace {

/// Magnitudes under 2^-exponent become zero.
Fault flushFault(int exponent) {
  const double limit = std::ldexp(1, -exponent);
  Fault fault = Fault::computing(
      fmt::format("flushes results under 2^-{} to zero", exponent),
      {parameter("exponent", -exponent)}, [=](const Operation& whole, const Box& box) {
        return mapMonotone(slice(whole.result, box), [=](int64_t, double value) {
          return std::abs(value) < limit ? 0 : value;
        });
      });
  // Where no value lies between two limits, both fit.
  fault.shared_effect = "flushes small normal results to zero";
  fault.can_give = [=](double value) { return value == 0 || !(std::abs(value) < limit); };
  return fault;
}

Faults variants(const Operation& operation) {
  Faults faults;
  if (!isFloat(operation.type()) || bitWidth(valueTypeOf(operation.type())) < 16) return faults;
  const bool is_half = operation.type() == DType::Fp16;
  const IntegerRange common = is_half ? IntegerRange{6, 12} : IntegerRange{8, 24};
  for (int exponent = is_half ? 13 : 40; exponent >= 4; --exponent) {
    faults.push_back(
        flushFault(exponent).withRarity(common.contains(exponent) ? Rarity::Common : Rarity::Rare));
  }
  return faults;
}

}  // namespace

FaultModel flushToZeroModel() {
  return {.name = "flush-to-zero",
          .shown_by = "results at every power of two down to the smallest normal number",
          .variants = variants};
}

}  // namespace assay
