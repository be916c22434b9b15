#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tosa_assay/tensor.h"

namespace assay {

/// The bits of an element of `type` that a C literal stands for, or nothing if it is none or does
/// not fit. An integer may have the signed or the unsigned range.
std::optional<uint64_t> parseCLiteral(std::string_view literal, bool is_negative, DType type);

/// An integer or an Fp32 or Fp64 element as a literal that reads back the same.
std::string formatCLiteral(const Tensor& tensor, int64_t index);

}  // namespace assay
