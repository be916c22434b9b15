#include <fmt/format.h>
#include "cause/models.h"

namespace assay {
namespace {

Faults swapping(size_t a, size_t b) {
  const auto swap = [=](Operation& whole) {
    std::swap(whole.operands[a], whole.operands[b]);
    if (whole.isMatmul()) std::swap(whole.operands[2], whole.operands[3]);
  };
  return {
      Fault::altering(fmt::format("swaps its operands {} and {}", a + 1, b + 1), {}, swap).rare()};
}

Faults variants(const Operation& operation) {
  switch (operation.op()) {
    case Op::ArithmeticRightShift:
    case Op::Greater:
    case Op::GreaterEqual:
    case Op::Intdiv:
    case Op::LogicalLeftShift:
    case Op::LogicalRightShift:
    case Op::Pow:
    case Op::Sub: return swapping(0, 1);
    case Op::Select: return swapping(1, 2);
    case Op::Concat: return operation.operands.size() > 1 ? swapping(0, 1) : Faults();
    case Op::Matmul:
    case Op::MatmulT:
      return operation.operand(0).shape() == operation.operand(1).shape() ? swapping(0, 1)
                                                                          : Faults();
    default: return {};
  }
}

}  // namespace

FaultModel swappedOperandsModel() {
  return {.name = "swapped-operands",
          .shown_by = "two operands that differ in every element",
          .variants = variants};
}

}  // namespace assay
