#include <fmt/format.h>
#include "cause/datapath.h"
#include "cause/models.h"
#include "core/elements.h"

namespace assay {
namespace {

int widthOf(const Tensor& tensor) { return bitWidth(tensor.type()); }

std::vector<int64_t> mapIntegers(const Tensor& tensor, const std::function<int64_t(int64_t)>& map) {
  std::vector<int64_t> values = integersOf(tensor);
  for (int64_t& value : values) value = map(value);
  return values;
}

/// Each negative element of a factor gains 2^width, and the sums gain that many times what a factor
/// of ones in those places gives.
Envelope unsignedFactor(const Operation& part, size_t factor) {
  Operation signs = part;
  signs.setOperand(factor,
                   mapIntegers(part.operand(factor), [](int64_t v) { return v < 0 ? 1 : 0; }));
  signs.setOperand(zeroPointOperand(part, factor), Shape{0});
  signs.result = signs.evaluate();
  const std::vector<int64_t> gains = sumsOf(signs);
  const int width = widthOf(part.operand(factor));
  std::vector<int64_t> values = integersOf(part.result.value);
  for (size_t i = 0; i < values.size(); ++i) values[i] += gains[i] * (int64_t{1} << width);
  return part.resultOf(values);
}

/// With their top bits flipped, signed numbers are ordered as the unsigned ones were.
Envelope unsignedOrder(Operation part) {
  const int64_t top = int64_t{1} << (widthOf(part.operand(0)) - 1);
  const auto flip = [=](int64_t value) { return value ^ top; };
  for (size_t i = 0; i < part.operands.size(); ++i)
    part.setOperand(i, mapIntegers(part.operand(i), flip));
  Envelope result = part.evaluate();
  if (part.type() == DType::Bool || part.op() == Op::Argmax || part.op() == Op::Argmin)
    return result;
  return part.resultOf(mapIntegers(result.value, flip));
}

/// For MUL and CAST, which also take INT32.
void widenUnsigned(Operation& part) {
  for (size_t i = 0; i < (part.op() == Op::Mul ? 2U : 1U); ++i) {
    const Tensor narrow = part.operand(i);
    const auto values =
        mapIntegers(narrow, [&](int64_t v) { return zeroExtend(v, widthOf(narrow)); });
    part.operands[i] = {.value = tensorOfIntegers(DType::Int32, narrow.shape(), values),
                        .unconstrained = part.operands[i].unconstrained};
  }
  if (part.op() == Op::Cast && part.type() == DType::Int32) part.node.op = Op::Identity;
}

Fault inputFault(const Operation& operation) {
  if (operation.node.attributes.input_unsigned) {
    return datapathFault("reads its unsigned input as signed", {},
                         [](Datapath& path) { path.input_mask = -1; });
  }
  const int64_t mask = unsignedRange(widthOf(operation.operand(0))).highest;
  return datapathFault("reads its signed input as unsigned", {},
                       [=](Datapath& path) { path.input_mask = mask; });
}

Fault factorFault(size_t factor) {
  return Fault::computingPart(
      fmt::format("reads its {} factor as unsigned", factor == 0 ? "first" : "second"),
      {parameter("operand", static_cast<int64_t>(factor) + 1)},
      [=](const Operation& part) { return unsignedFactor(part, factor); });
}

Faults allVariants(const Operation& operation) {
  if (operation.operands.empty() || isFloat(operation.operand(0).type())) return {};
  if (operation.sumsProducts()) return {factorFault(0), factorFault(1)};
  const int width = widthOf(operation.operand(0));
  const bool is_narrow = width == 8 || width == 16;
  switch (operation.op()) {
    case Op::AvgPool2d:
    case Op::Rescale: return width <= 32 ? Faults{inputFault(operation)} : Faults();
    case Op::Cast:
    case Op::Mul:
      if (!is_narrow) return {};
      return {Fault::alteringPart("reads its signed input as unsigned", {}, widenUnsigned)};
    case Op::ArithmeticRightShift:
      return {Fault::alteringPart("shifts zeros in where it should copy the sign", {},
                                  [](Operation& part) { part.node.op = Op::LogicalRightShift; })};
    case Op::Argmax:
    case Op::Argmin:
    case Op::Greater:
    case Op::GreaterEqual:
    case Op::Maximum:
    case Op::MaxPool2d:
    case Op::Minimum:
    case Op::ReduceMax:
    case Op::ReduceMin:
      return {Fault::computingPart("compares signed values as unsigned", {}, unsignedOrder)};
    default: return {};
  }
}

Faults variants(const Operation& operation) {
  Faults faults = allVariants(operation);
  for (Fault& fault : faults) fault.rarity = Rarity::Rare;
  return faults;
}

}  // namespace

FaultModel signedAsUnsignedModel() {
  return {.name = "signed-as-unsigned",
          .shown_by = "the same test with and without negative operands",
          .variants = variants};
}

}  // namespace assay
