// The ranges of a tensor's elements, and how they depend on the values of other tensors.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ops/range.h"

namespace assay {

/// A division of one tensor's values into cases, such as each value of an INT8.
struct Partition {
  /// Tells it from all others of one analysis. 0 stands for no partition, which has one case.
  int64_t id = 0;
  int64_t cases = 1;
  /// Of the tensor that is divided.
  int64_t size = 1;
  int64_t row_length = 1;

  bool operator==(const Partition&) const = default;
};

/// The range of an element for each case that the element behind it, in the divided tensor, can be
/// in. Elementwise operators work case by case, and so keep what relates their operands.
struct CaseTable {
  Partition first;
  /// If there is one, the table has every pair of cases.
  Partition second;
  /// A row of cases() ranges for each cell, or one row for all. An impossible case is empty.
  std::shared_ptr<const std::vector<Range>> ranges;

  int64_t cases() const { return first.cases * second.cases; }
  int64_t rows() const { return std::ssize(*ranges) / cases(); }
  const Range& at(int64_t cell, int64_t index) const {
    return (*ranges)[std::ssize(*ranges) == cases() ? index : cell * cases() + index];
  }
};

/// An element that every row along an axis is known to have, such as the 0 in x - max(x).
struct RowMember {
  /// Tensors with the same id have it in the same place.
  int64_t id;
  int axis;
  Range range;
};

/// Elements that share a range form a cell. A tensor often has one cell, or one for each channel.
struct RangeTensor {
  DType type = DType::Unknown;
  Shape shape;
  /// The shape of the cells: along each axis, 1 or the tensor's length.
  Shape grid;
  /// Empty for a large tensor whose `value` is known: see withCells().
  std::vector<Range> cells;
  /// The elements, if they are the same for every input and on every device.
  Tensor value;
  std::vector<CaseTable> tables;
  std::optional<RowMember> member;

  static RangeTensor uniform(DType type, const Shape& shape, const Range& range);
  static RangeTensor known(const Tensor& value);

  /// The range of all elements together.
  Range hull() const;
  /// The cell of the element at a row-major index.
  int64_t cellOf(int64_t element) const;
  /// The same ranges, without the value and the relations to other tensors.
  RangeTensor rangesOnly() const { return {type, shape, grid, cells}; }
};

/// For each cell of `grid`, the cell of `from` that is broadcast to it. They align at the last
/// axis.
std::vector<int32_t> broadcastCells(const Shape& from, const Shape& grid);
/// The grid that both broadcast to.
Shape commonGrid(Shape grid, const Shape& other);
/// The grid with as many leading axes merged as it takes to have at most that many cells.
Shape gridWithin(Shape grid, int64_t max_cells);
/// The grid with all axes merged but the last.
Shape channelGrid(Shape grid);

/// The ranges with cells joined along each axis on which `grid` has 1. They align at the last axis.
RangeTensor coarsened(const RangeTensor& tensor, const Shape& grid);
/// The tensor with cells, if need be made from its value.
RangeTensor withCells(const RangeTensor& tensor, int64_t max_cells);
/// Merges the axes along which all cells are equal.
void mergeEqualCells(RangeTensor& tensor);

/// These two take tensors of one shape that have cells, and ignore relations.
RangeTensor join(const RangeTensor& a, const RangeTensor& b, int64_t max_cells);
bool contains(const RangeTensor& outer, const RangeTensor& inner);

}  // namespace assay
