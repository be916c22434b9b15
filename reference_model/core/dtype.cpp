#include "tosa_assay/dtype.h"

#include <algorithm>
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
    // A graph that is in error may still have values of this type, so it needs a width.
    {DType::Unknown, "UNKNOWN", 8, 1, false},
    {DType::Bool, "BOOL", 1, 1, false},
    {DType::Int4, "INT4", 4, 1, false},
    {DType::Int8, "INT8", 8, 1, false},
    {DType::Int16, "INT16", 16, 2, false},
    {DType::Int32, "INT32", 32, 4, false},
    {DType::Int48, "INT48", 48, 8, false},
    {DType::Fp32, "FP32", 32, 4, true},
    {DType::Fp16, "FP16", 16, 2, true},
    {DType::Bf16, "BF16", 16, 2, true},
    {DType::Shape, "SHAPE", 64, 8, false},
    {DType::Fp8E4M3, "FP8E4M3", 8, 1, true},
    {DType::Fp8E5M2, "FP8E5M2", 8, 1, true},
    {DType::Fp6E2M3, "FP6E2M3", 6, 1, true},
    {DType::Fp6E3M2, "FP6E3M2", 6, 1, true},
    {DType::Fp4E2M1, "FP4E2M1", 4, 1, true},
    {DType::Fp8UE8M0, "FP8UE8M0", 8, 1, true},
    {DType::Int64, "INT64", 64, 8, false},
    {DType::MxInt8, "MXINT8", 8, 1, true},
    {DType::Bs32Fp8E4M3, "BS32_FP8UE8M0_FP8E4M3", 16, 2, true},
    {DType::Bs32Fp8E5M2, "BS32_FP8UE8M0_FP8E5M2", 16, 2, true},
    {DType::Bs32Fp6E2M3, "BS32_FP8UE8M0_FP6E2M3", 16, 2, true},
    {DType::Bs32Fp6E3M2, "BS32_FP8UE8M0_FP6E3M2", 16, 2, true},
    {DType::Bs32Fp4E2M1, "BS32_FP8UE8M0_FP4E2M1", 16, 2, true},
    {DType::Bs32MxInt8, "BS32_FP8UE8M0_MXINT8", 16, 2, true},
    {DType::ScaledFp64, "SCALED_FP64", 128, 16, true},
    {DType::Fp64, "FP64", 64, 8, true},
});

/// By a type's number, its place in kTypes. A number that means nothing gives Unknown.
constexpr auto kPlaces = [] {
  std::array<uint8_t, 256> places{};
  for (uint8_t place = 0; const TypeFacts& facts : kTypes) {
    places[static_cast<size_t>(facts.type)] = place++;
  }
  return places;
}();

const TypeFacts& factsOf(DType type) { return kTypes[kPlaces[static_cast<size_t>(type)]]; }

constexpr int kBlockScaledOffset = 128;

}  // namespace

std::string_view nameOf(DType type) { return factsOf(type).name; }
int bitWidth(DType type) { return factsOf(type).bits; }
size_t storageBytes(DType type) { return factsOf(type).bytes; }
bool isFloat(DType type) { return factsOf(type).is_float; }

bool isBlockScaled(DType type) {
  return (type >= DType::Bs32Fp8E4M3 && type <= DType::Bs32Fp4E2M1) || type == DType::Bs32MxInt8;
}

DType valueTypeOf(DType type) {
  return isBlockScaled(type) ? static_cast<DType>(static_cast<int>(type) - kBlockScaledOffset)
                             : type;
}

DType blockScaledOf(DType value_type) {
  const auto* found = std::ranges::find(kBlockScaledTypes, value_type, valueTypeOf);
  return found == kBlockScaledTypes.end() ? DType::Unknown : *found;
}

std::optional<DType> dtypeNamed(std::string_view name) {
  const std::string upper = toUpper(name);
  for (const TypeFacts& facts : kTypes) {
    if (facts.name == upper) return facts.type;
  }
  return std::nullopt;
}

}  // namespace assay
