// Rectangular parts of tensors, and ways to take elements out of an envelope.
#pragma once

#include <functional>
#include <span>

#include "bounds/envelope.h"

namespace assay {

struct Box {
  Shape start;
  Shape size;

  static Box whole(const Shape& shape) { return {Shape(shape.size(), 0), shape}; }
  /// The one element at a row-major index.
  static Box element(int64_t index, const Shape& shape);

  int64_t end(size_t axis) const { return start[axis] + size[axis]; }
  /// The same elements, in the coordinates of a box around them.
  Box within(const Box& outer) const;
  bool operator==(const Box&) const = default;
};

/// The smallest box around both.
Box boundingBox(const Box& a, const Box& b);
int64_t indexOf(const Shape& coordinates, const Shape& shape);
/// The length of the last axis; 1 for a scalar.
inline int64_t channelsOf(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

/// What `of` gives for the coordinates of each element of a box, in row-major order. It gets a
/// copy that it may change.
std::vector<int64_t> mapCoordinates(const Box& box, const std::function<int64_t(Shape&)>& of);

Tensor slice(const Tensor& tensor, const Box& box);
Envelope slice(const Envelope& envelope, const Box& box);

inline constexpr int64_t kFilled = -1;
/// The elements at these row-major indices, under a new shape. kFilled stands for exactly `fill`.
Envelope gather(const Envelope& from, const Shape& shape, std::span<const int64_t> indices,
                double fill = 0);

/// Passes a float envelope through a function of (index, value) that never falls as the value
/// rises. Its results are rounded to the envelope's type.
Envelope mapMonotone(const Envelope& envelope, const std::function<double(int64_t, double)>& map);

}  // namespace assay
