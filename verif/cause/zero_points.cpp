#include "cause/zero_points.h"

#include <array>

#include "cause/datapath.h"
#include "core/elements.h"

namespace assay {
namespace {

/// The kernels take no zero point outside its type. But a sum of products is linear in it, and so
/// two evaluations give the result for any.
Envelope extrapolate(Operation part, size_t operand, int64_t taken) {
  const auto result_for = [&](int64_t zero_point) {
    part.setOperand(operand, std::array{zero_point});
    return integersOf(part.evaluate().value);
  };
  std::vector<int64_t> values = result_for(0);
  const std::vector<int64_t> for_one = result_for(1);
  for (size_t i = 0; i < values.size(); ++i) values[i] += taken * (for_one[i] - values[i]);
  return part.resultOf(values);
}

Fault factorFault(size_t operand, int64_t taken, std::string effect,
                  std::vector<NamedText> parameters) {
  if (signedRange(8).contains(taken)) {
    return Fault::alteringPart(std::move(effect), std::move(parameters), [=](Operation& part) {
      part.setOperand(operand, std::array{taken});
    });
  }
  return Fault::computingPart(std::move(effect), std::move(parameters), [=](const Operation& part) {
    return extrapolate(part, operand, taken);
  });
}

}  // namespace

std::vector<ZeroPoint> zeroPointsOf(const Operation& operation) {
  std::vector<ZeroPoint> found;
  if (Datapath::appliesTo(operation)) {
    const Datapath path(operation);
    found = {{"input_zp", 0, path.input_zp}, {"output_zp", 1, path.output_zp}};
  } else if (operation.sumsProducts() && !isFloat(operation.type())) {
    const bool is_matmul = operation.isMatmul();
    const auto value = [&](size_t factor) {
      return integerAt(operation.operand(zeroPointOperand(operation, factor)), 0);
    };
    found = {{is_matmul ? "A_zp" : "input_zp", 0, value(0)},
             {is_matmul ? "B_zp" : "weight_zp", 1, value(1)}};
  }
  std::erase_if(found, [](const ZeroPoint& zero_point) { return zero_point.value == 0; });
  return found;
}

Fault zeroPointFault(const Operation& operation, const ZeroPoint& zero_point, int64_t taken,
                     std::string effect) {
  std::vector parameters{parameter("zero_point", zero_point.name),
                         parameter("given", zero_point.value), parameter("taken", taken)};
  const size_t which = zero_point.which;
  if (operation.sumsProducts()) {
    return factorFault(zeroPointOperand(operation, which), taken, std::move(effect),
                       std::move(parameters));
  }
  return datapathFault(
             std::move(effect), std::move(parameters),
             [=](Datapath& path) { (which == 0 ? path.input_zp : path.output_zp) = taken; })
      .withRarity(operation.op() == Op::Negate ? Rarity::Rare : Rarity::Common);
}

}  // namespace assay
