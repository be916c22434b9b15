#pragma once

#include "tosa_assay/dtype.h"

/// Short names for tables of types. `using enum DType` would also bring in DType::Shape, which
/// clashes with assay::Shape.
namespace assay::type_names {

using DType::Bf16, DType::Bool, DType::Fp16, DType::Fp32, DType::Fp8E4M3, DType::Fp8E5M2,
    DType::Int16, DType::Int32, DType::Int4, DType::Int48, DType::Int64, DType::Int8,
    DType::Fp4E2M1, DType::Fp6E2M3, DType::Fp6E3M2, DType::Fp8UE8M0, DType::MxInt8;

}  // namespace assay::type_names
