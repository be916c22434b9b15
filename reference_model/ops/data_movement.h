// What the operators that only move elements share. They keep every bit, those of a NaN too.
#pragma once

#include "core/shape.h"
#include "core/strided_copy.h"

namespace assay {

/// A tensor seen through the given strides, from the element at a row-major index.
inline StridedView<const std::byte> readView(const Tensor& tensor, Shape strides,
                                             int64_t first = 0) {
  return {tensor.data<std::byte>() + first * storageBytes(tensor.storage()), std::move(strides)};
}

/// Copies a box of elements into a tensor, where its first corner has the given row-major index.
inline void copyBox(const Shape& box, const StridedView<const std::byte>& from, Tensor& to,
                    int64_t first = 0) {
  const size_t size = storageBytes(to.storage());
  stridedCopy(box, size, from, {to.mutableData<std::byte>() + first * size, stridesOf(to.shape())});
}

}  // namespace assay
