#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#pragma GCC visibility push(default)
namespace assay {

/// Element types, numbered as in a .tosa file.
enum class DType : uint8_t {
  Unknown,
  Bool,
  Int4,
  Int8,
  Int16,
  Int32,
  Int48,
  Fp32,
  Fp16,
  Bf16,
  Shape,
  Fp8E4M3,
  Fp8E5M2,
  // Added by the 1.1 draft.
  Fp6E2M3,
  Fp6E3M2,
  Fp4E2M1,
  Fp8UE8M0,
  Int64,
  MxInt8,
  // Block-scaled types: every kBlockSize values of the last axis share one Fp8UE8M0 scale. A file
  // gives the type of the values, whose number is 128 less.
  Bs32Fp8E4M3 = 139,
  Bs32Fp8E5M2,
  Bs32Fp6E2M3,
  Bs32Fp6E3M2,
  Bs32Fp4E2M1,
  Bs32MxInt8 = 146,
  // No graph declares these: precise mode stores block-scaled elements and other floats in them.
  ScaledFp64 = 254,
  Fp64 = 255,
};

inline constexpr int64_t kBlockSize = 32;
inline constexpr std::array kBlockScaledTypes{DType::Bs32Fp8E4M3, DType::Bs32Fp8E5M2,
                                              DType::Bs32Fp6E2M3, DType::Bs32Fp6E3M2,
                                              DType::Bs32Fp4E2M1, DType::Bs32MxInt8};

/// The name in files and messages, such as "INT8".
std::string_view nameOf(DType type);
/// The type of that name, in any letter case.
std::optional<DType> dtypeNamed(std::string_view name);
/// The number of bits that carry the value: 4 for Int4, 48 for Int48, 1 for Bool. A
/// block-scaled type has 16, as each element carries its scale.
int bitWidth(DType type);
/// The bytes that one element takes in a Tensor: 1 for Int4, 8 for Int48.
size_t storageBytes(DType type);
/// Whether the values are reals. Those of MxInt8 are: they count steps of 1/64.
bool isFloat(DType type);

bool isBlockScaled(DType type);
/// The type of a block-scaled type's values. Any other type is its own.
DType valueTypeOf(DType type);
/// The block-scaled type with such values, or Unknown if there is none.
DType blockScaledOf(DType value_type);

}  // namespace assay
#pragma GCC visibility pop
