// How block-scaled elements are stored, and how a block gets its scale.
//
// Each element carries a copy of its block's scale. That doubles the memory of the values, but lets
// all code that moves, crops or compares elements treat these types like any other.
#pragma once

#include <cstdint>

#include "tosa_assay/tensor.h"

namespace assay {

/// An element of a block-scaled type: the bit patterns of its value and of its Fp8UE8M0 scale.
struct ScaledCode {
  uint8_t value;
  uint8_t scale;
};

/// An element stored as ScaledFp64. Its value is not rounded.
struct ScaledReal {
  double value;
  double scale;
};

/// Whether a tensor of that shape can be block-scaled.
bool hasWholeBlocks(const Shape& shape);
/// The shape of its scales.
Shape scaleShapeOf(Shape shape);

/// The specification's calc_block_scale: the least power of two that keeps the block's largest
/// magnitude from overflowing `value_type`. It is NaN if that magnitude is not finite.
double blockScaleFor(DType value_type, double largest);

/// loadElements and storeElements for these types. Each block that is stored to gets a new scale.
template <class T>
void loadScaled(const Tensor& tensor, int64_t first, std::span<T> values);
void storeScaled(Tensor& tensor, int64_t first, std::span<const double> values);
/// Converts between a block-scaled type's two kinds of storage, and keeps the scales.
void convertScaled(const Tensor& from, Tensor& to);

/// Whether the elements of a storage type carry scales.
inline bool carriesScales(DType storage) {
  return storage == DType::ScaledFp64 || isBlockScaled(storage);
}

}  // namespace assay
