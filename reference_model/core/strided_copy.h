#pragma once

#include <cstddef>

#include "tosa_assay/tensor.h"

namespace assay {

/// The first element of a box, and the distance in elements between neighbours along each axis.
template <class Byte>
struct StridedView {
  Byte* origin;
  Shape strides;
};

/// Copies a box of elements of 1, 2, 4 or 8 bytes. Source strides may be zero or negative.
void stridedCopy(const Shape& box, size_t element_size, const StridedView<const std::byte>& from,
                 const StridedView<std::byte>& to);

}  // namespace assay
