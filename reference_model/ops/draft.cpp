#include "ops/draft.h"

namespace assay {
namespace {

bool isFp8(DType type) { return type == DType::Fp8E4M3 || type == DType::Fp8E5M2; }

bool isNewRowOfOldTypes(const OpCheck& check) {
  const DType first = check.input(0).type;
  const DType second = check.inputCount() > 1 ? check.input(1).type : first;
  const DType result = check.output().type;
  switch (check.op()) {
    case Op::Conv2d:
    case Op::Conv3d:
    case Op::DepthwiseConv2d:
    case Op::TransposeConv2d: return isFp8(first) && first == second && result == DType::Fp32;
    case Op::Matmul:
      return isFp8(first) && isFp8(second) &&
             (result == DType::Fp32 || (first != second && result == DType::Fp16));
    case Op::Gather:
    case Op::Scatter: return first == DType::Bool && result == DType::Bool;
    case Op::Cast:
      return (first == DType::Bool && result == DType::Fp32) ||
             (first == DType::Fp32 && result == DType::Bool);
    default: return false;
  }
}

}  // namespace

bool hasDraftTypes(const OpCheck& check) {
  const auto is_new = [](const TensorDecl& tensor) { return tensor.type > DType::Fp8E5M2; };
  for (size_t i = 0; i < check.inputCount(); ++i) {
    if (is_new(check.input(i))) return true;
  }
  for (size_t i = 0; i < check.outputCount(); ++i) {
    if (is_new(check.output(i))) return true;
  }
  return check.inputCount() > 0 && check.outputCount() > 0 && isNewRowOfOldTypes(check);
}

}  // namespace assay
