#include "mlir/type_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/shape.h"

namespace assay::mlir {
namespace {

struct TypeName {
  DType type;
  std::string_view name;
};

/// Where a type has two names, the first is written.
constexpr auto kTypeNames = std::to_array<TypeName>({
    {DType::Bool, "i1"},
    {DType::Int4, "i4"},
    {DType::Int8, "i8"},
    {DType::Int16, "i16"},
    {DType::Int32, "i32"},
    {DType::Int48, "i48"},
    {DType::Int64, "i64"},
    {DType::Shape, "index"},
    {DType::Fp32, "f32"},
    {DType::Fp16, "f16"},
    {DType::Bf16, "bf16"},
    {DType::Fp8E4M3, "f8E4M3FN"},
    {DType::Fp8E5M2, "f8E5M2"},
    {DType::Fp6E2M3, "f6E2M3FN"},
    {DType::Fp6E3M2, "f6E3M2FN"},
    {DType::Fp4E2M1, "f4E2M1FN"},
    {DType::Fp8UE8M0, "f8E8M0FNU"},
    {DType::MxInt8, "!tosa.mxint8"},
    {DType::MxInt8, "mxi8"},
});

}  // namespace

DType elementTypeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kTypeNames, name, &TypeName::name);
  return found == kTypeNames.end() ? DType::Unknown : found->type;
}

std::string formatElementType(DType type, std::string_view scales) {
  if (isBlockScaled(type)) {
    const DType values = valueTypeOf(type);
    return fmt::format("!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:{}{}{}>",
                       values == DType::MxInt8 ? "mxi8" : formatElementType(values),
                       scales.empty() ? "" : ", ", scales);
  }
  const auto* found = std::ranges::find(kTypeNames, type, &TypeName::type);
  return std::string(found == kTypeNames.end() ? "" : found->name);
}

std::string formatType(const TensorDecl& tensor, std::string_view scales) {
  if (tensor.type == DType::Shape)
    return fmt::format("!tosa.shape<{}>", elementCount(tensor.shape));
  std::string dims = tensor.unranked ? "*x" : "";
  for (size_t axis = 0; axis < tensor.shape.size() && !tensor.unranked; ++axis)
    dims += tensor.shape[axis] == kDynamicDim ? "?x" : fmt::format("{}x", tensor.shape[axis]);
  return fmt::format("tensor<{}{}>", dims, formatElementType(tensor.type, scales));
}

}  // namespace assay::mlir
