// Elements as a .tosa file holds them: Int4, fp4 and fp6 as a stream of bits from the lowest up,
// Int48 in six bytes, the rest as in memory. A block-scaled tensor's two parts go separately.
#pragma once

#include <string>

#include "io/file.h"
#include "tosa_assay/tensor.h"

namespace assay {

/// Saturates at INT64_MAX.
int64_t packedSize(DType type, int64_t element_count);
/// From at least packedSize() bytes. The tensor points into them unless they need converting.
Tensor unpackTensor(DType type, const Shape& shape, const SharedBytes& packed);
std::string packTensor(const Tensor& tensor);

}  // namespace assay
