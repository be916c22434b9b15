#include "tosa_assay/dtype.h"

#include <array>

#include "core/text.h"

namespace assay {
namespace {

struct TypeFacts {
  DType type;
  std::string_view name;
  int bits;
  size_t bytes;
  bool is_float;
};

constexpr auto kTypes = std::to_array<TypeFacts>({
    {DType::Unknown, "UNKNOWN", 0, 1, false},  {DType::Bool, "BOOL", 1, 1, false},
    {DType::Int4, "INT4", 4, 1, false},        {DType::Int8, "INT8", 8, 1, false},
    {DType::Int16, "INT16", 16, 2, false},     {DType::Int32, "INT32", 32, 4, false},
    {DType::Int48, "INT48", 48, 8, false},     {DType::Fp32, "FP32", 32, 4, true},
    {DType::Fp16, "FP16", 16, 2, true},        {DType::Bf16, "BF16", 16, 2, true},
    {DType::Shape, "SHAPE", 64, 8, false},     {DType::Fp8E4M3, "FP8E4M3", 8, 1, true},
    {DType::Fp8E5M2, "FP8E5M2", 8, 1, true},   {DType::Fp6E2M3, "FP6E2M3", 6, 1, true},
    {DType::Fp6E3M2, "FP6E3M2", 6, 1, true},   {DType::Fp4E2M1, "FP4E2M1", 4, 1, true},
    {DType::Fp8UE8M0, "FP8UE8M0", 8, 1, true}, {DType::Int64, "INT64", 64, 8, false},
    {DType::MxInt8, "MXINT8", 8, 1, false},    {DType::Fp64, "FP64", 64, 8, true},
});

const TypeFacts& factsOf(DType type) {
  const auto index = static_cast<size_t>(type);
  if (type == DType::Fp64) return kTypes.back();
  return kTypes[index + 1 < kTypes.size() ? index : 0];
}

}  // namespace

std::string_view nameOf(DType type) { return factsOf(type).name; }
int bitWidth(DType type) { return factsOf(type).bits; }
size_t storageBytes(DType type) { return factsOf(type).bytes; }
bool isFloat(DType type) { return factsOf(type).is_float; }

std::optional<DType> dtypeNamed(std::string_view name) {
  const std::string upper = toUpper(name);
  for (const TypeFacts& facts : kTypes) {
    if (facts.name == upper) return facts.type;
  }
  return std::nullopt;
}

}  // namespace assay
