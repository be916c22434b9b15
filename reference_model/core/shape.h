#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "tosa_assay/tensor.h"

namespace assay {

/// The product of the dimensions: 0 if any is below 1, and INT64_MAX if it would be larger.
int64_t elementCount(std::span<const int64_t> shape);
/// The bytes that a Tensor of that storage type takes, saturating likewise.
int64_t storageSize(DType storage, const Shape& shape);
/// How many elements apart the neighbours along each axis lie, in row-major order.
Shape stridesOf(const Shape& shape);
/// The coordinates of the element at a row-major index.
Shape coordinatesOf(int64_t index, const Shape& shape);
/// Such as "[1, 8, 8, 3]".
std::string formatShape(std::span<const int64_t> shape);

/// A shape seen as [outer, length, inner] around one axis.
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;
};
AxisSplit splitAt(const Shape& shape, int axis);

}  // namespace assay
