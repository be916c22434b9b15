#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "tosa_assay/tensor.h"

namespace assay {

/// Walks a box of at least one element in row-major order, a row at a time, and keeps the offset
/// of each of up to three operands, which have their own strides. Axes that are contiguous in all
/// operands are merged, so that rows are as long as they can be.
class RowWalker {
 public:
  RowWalker(const Shape& box, std::initializer_list<Shape> strides);

  int64_t length() const { return row_.length; }
  /// The distance between an operand's elements along a row.
  int64_t step(size_t operand) const { return row_.strides[operand]; }
  /// Where the current row starts in an operand.
  int64_t offset(size_t operand) const { return offsets_[operand]; }
  /// Moves on, and returns false after the last row.
  bool next();

 private:
  using PerOperand = std::array<int64_t, 3>;
  struct Axis {
    int64_t length = 1;
    PerOperand strides{};
    int64_t position = 0;
  };

  Axis row_;
  /// Innermost first.
  std::vector<Axis> outer_;
  PerOperand offsets_{};
};

/// Row-major strides, but 0 along each axis of length 1, so that its element is repeated.
Shape broadcastStrides(const Shape& shape);

}  // namespace assay
