#include "ops/draft.h"

namespace assay {
namespace {

bool isFp8(DType type) { return type == DType::Fp8E4M3 || type == DType::Fp8E5M2; }

bool hasNewType(const OpCheck& check) {
  bool found = false;
  for (size_t i = 0; i < check.inputCount(); ++i) found |= check.input(i).type > DType::Fp8E5M2;
  for (size_t i = 0; i < check.outputCount(); ++i) found |= check.output(i).type > DType::Fp8E5M2;
  return found;
}

bool isNewRowOfOldTypes(const OpCheck& check) {
  if (check.inputCount() == 0 || check.outputCount() == 0) return false;
  const DType first = check.input(0).type;
  const DType second = check.inputCount() > 1 ? check.input(1).type : first;
  const DType result = check.output().type;
  switch (check.op()) {
    case Op::Conv2d:
    case Op::Conv3d:
    case Op::DepthwiseConv2d:
    case Op::TransposeConv2d:
    case Op::Matmul:
      return isFloat(first) && isFloat(second) && isFloat(result) && !isFp8(result) &&
             (first != second || bitWidth(first) < bitWidth(result));
    case Op::Gather:
    case Op::Scatter: return first == DType::Bool && result == DType::Bool;
    case Op::Resize: return isFp8(first) && first == result;
    case Op::Cast:
      return (first == DType::Bool && result == DType::Fp32) ||
             (first == DType::Fp32 && result == DType::Bool);
    default: return false;
  }
}

/// MATMUL gains any rank from 2 on, with batch axes that broadcast.
bool isBroadcastMatmul(const OpCheck& check) {
  const Shape& a = check.input(0).shape;
  const Shape& b = check.input(1).shape;
  if (a.size() < 2 || b.size() < 2 || a.back() != b[b.size() - 2]) return false;
  for (size_t from_end = 3; from_end <= std::min(a.size(), b.size()); ++from_end) {
    const int64_t a_batch = a[a.size() - from_end];
    const int64_t b_batch = b[b.size() - from_end];
    if (a_batch != b_batch && a_batch != 1 && b_batch != 1) return false;
  }
  return check.output().shape.size() == std::max(a.size(), b.size());
}

}  // namespace

bool draftLifts(std::string_view rule_id, const OpCheck& check) {
  if (rule_id.ends_with(".types")) return hasNewType(check) || isNewRowOfOldTypes(check);
  return (rule_id == "matmul.rank" || rule_id == "matmul.dimension") && isBroadcastMatmul(check);
}

}  // namespace assay
