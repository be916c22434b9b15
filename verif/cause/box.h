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
/// The smallest box around the elements at these row-major indices. Negative ones are skipped.
Box boundingBox(std::span<const int64_t> indices, const Shape& shape);
/// Two boxes whose elements, one after the other, are those of a box with several.
std::pair<Box, Box> halvesOf(const Box& box);
int64_t indexOf(const Shape& coordinates, const Shape& shape);
/// The length of the last axis; 1 for a scalar.
inline int64_t channelsOf(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

/// Visits the coordinates of each element of a box, in row-major order.
void forEachCoordinates(const Box& box, const std::function<void(const Shape&)>& visit);
/// The row-major index of each element of a box, in a tensor of that shape.
std::vector<int64_t> indicesOf(const Box& box, const Shape& shape);
/// What `of` gives for the coordinates of each element of a box, in row-major order. It gets a
/// copy that it may change.
std::vector<int64_t> mapCoordinates(const Box& box, const std::function<int64_t(Shape&)>& of);
/// For each element of a box, the element of `source` that is broadcast to it. If the two shapes do
/// not allow that, it is the one with the same row-major index.
std::vector<int64_t> broadcastIndices(const Shape& source, const Box& box, const Shape& shape);

Tensor slice(const Tensor& tensor, const Box& box);
Envelope slice(const Envelope& envelope, const Box& box);

inline constexpr int64_t kFilled = -1;
/// The elements at these row-major indices, under a new shape. kFilled stands for exactly `fill`.
Envelope gather(const Envelope& from, const Shape& shape, std::span<const int64_t> indices,
                double fill = 0);

/// The elements of one envelope and then those of the other, under a new shape.
Envelope concatenate(const Envelope& first, const Envelope& second, const Shape& shape);

/// The first envelope, widened to allow all that the second does.
Envelope hull(const Envelope& first, const Envelope& second);
/// Passes the values and the ends of the intervals through a function of (index, value). Its
/// results are stored in `type`, by default the envelope's own.
Envelope mapReals(const Envelope& envelope, const std::function<double(int64_t, double)>& map,
                  DType type = DType::Unknown);

}  // namespace assay
