#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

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
  // No graph declares it: precise mode stores floats in it.
  Fp64 = 255,
};

/// The name in files and messages, such as "INT8".
std::string_view nameOf(DType type);
/// The type of that name, in any letter case.
std::optional<DType> dtypeNamed(std::string_view name);
/// The number of bits that carry the value: 4 for Int4, 48 for Int48, 1 for Bool.
int bitWidth(DType type);
/// The bytes that one element takes in a Tensor: 1 for Int4, 8 for Int48.
size_t storageBytes(DType type);
bool isFloat(DType type);

}  // namespace assay
