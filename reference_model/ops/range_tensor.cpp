#include "ops/range_tensor.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <limits>

#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// A known tensor up to this size gets its cells at once.
constexpr int64_t kSmallTensor = 256;

/// The range of many numbers, found faster than by joining them one at a time.
template <class T>
struct Extremes {
  T lowest = std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                                  : std::numeric_limits<T>::max();
  T highest = std::is_integral_v<T> ? std::numeric_limits<T>::lowest() : -lowest;
  bool has_zero = false;
  bool has_nan = false;

  void add(T value) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    has_zero |= value == 0;
    has_nan |= value != value;
  }
  Range range() const {
    if constexpr (std::is_integral_v<T>) {
      const Range all = Range::integers(lowest, highest);
      return has_zero ? all : withoutZero(all);
    } else {
      return Range::reals(lowest, highest, has_nan);
    }
  }
};

/// The ranges of elements that lie a multiple of `count` apart.
template <class T>
std::vector<Range> periodicRanges(const Tensor& value, int64_t count) {
  std::vector<Extremes<T>> extremes(count);
  std::array<T, 1024> chunk;
  int64_t cell = 0;
  for (int64_t first = 0; first < value.size(); first += std::ssize(chunk)) {
    const auto values = std::span(chunk).first(std::min(std::ssize(chunk), value.size() - first));
    loadElements<T>(value, first, values);
    for (const T element : values) {
      extremes[cell].add(element);
      if (++cell == count) cell = 0;
    }
  }
  std::vector<Range> ranges;
  ranges.reserve(count);
  for (const Extremes<T>& each : extremes) ranges.push_back(each.range());
  return ranges;
}

std::vector<Range> periodicRangesOf(const Tensor& value, int64_t count) {
  return isFloat(value.type()) ? periodicRanges<double>(value, count)
                               : periodicRanges<int64_t>(value, count);
}

}  // namespace

RangeTensor RangeTensor::uniform(DType type, const Shape& shape, const Range& range) {
  return {type, shape, Shape(shape.size(), 1), {range}};
}

RangeTensor RangeTensor::known(const Tensor& value) {
  const RangeTensor tensor{value.type(), value.shape(), value.shape(), {}, value};
  return value.size() <= kSmallTensor ? withCells(tensor, kSmallTensor) : tensor;
}

Range RangeTensor::hull() const {
  if (cells.empty()) return periodicRangesOf(value, 1).front();
  Range all;
  for (const Range& cell : cells) all = join(all, cell);
  return all;
}

int64_t RangeTensor::cellOf(int64_t element) const {
  int64_t cell = 0;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (grid[axis] > 1) cell += element % shape[axis] * stride;
    element /= shape[axis];
    stride *= grid[axis];
  }
  return cell;
}

std::vector<int32_t> broadcastCells(const Shape& from, const Shape& grid) {
  std::vector<int32_t> cells(elementCount(grid), 0);
  int64_t filled = 1;
  int64_t stride = 1;
  for (size_t back = 1; back <= grid.size(); ++back) {
    const int64_t length = grid[grid.size() - back];
    const bool varies = back <= from.size() && from[from.size() - back] > 1;
    assert(!varies || from[from.size() - back] == length);
    for (int64_t position = 1; position < length; ++position) {
      const auto offset = static_cast<int32_t>(varies ? position * stride : 0);
      for (int64_t i = 0; i < filled; ++i) cells[position * filled + i] = cells[i] + offset;
    }
    filled *= length;
    if (varies) stride *= length;
  }
  return cells;
}

Shape commonGrid(Shape grid, const Shape& other) {
  for (size_t back = 1; back <= std::min(grid.size(), other.size()); ++back) {
    int64_t& length = grid[grid.size() - back];
    length = std::max(length, other[other.size() - back]);
  }
  return grid;
}

Shape gridWithin(Shape grid, int64_t max_cells) {
  for (size_t axis = 0; axis < grid.size() && elementCount(grid) > max_cells; ++axis)
    grid[axis] = 1;
  return grid;
}

Shape channelGrid(Shape grid) {
  if (!grid.empty()) std::fill(grid.begin(), grid.end() - 1, 1);
  return grid;
}

RangeTensor coarsened(const RangeTensor& tensor, const Shape& grid) {
  assert(!tensor.cells.empty());
  RangeTensor result{tensor.type, tensor.shape, tensor.grid};
  for (size_t back = 1; back <= std::min(grid.size(), result.grid.size()); ++back) {
    if (grid[grid.size() - back] == 1) result.grid[result.grid.size() - back] = 1;
  }
  if (result.grid == tensor.grid) return tensor.rangesOnly();
  result.cells.resize(elementCount(result.grid));
  const std::vector<int32_t> targets = broadcastCells(result.grid, tensor.grid);
  for (size_t i = 0; i < targets.size(); ++i)
    result.cells[targets[i]] = join(result.cells[targets[i]], tensor.cells[i]);
  return result;
}

RangeTensor withCells(const RangeTensor& tensor, int64_t max_cells) {
  RangeTensor result = tensor;
  if (!result.cells.empty()) return result;
  result.grid = gridWithin(tensor.shape, max_cells);
  result.cells = periodicRangesOf(tensor.value, elementCount(result.grid));
  mergeEqualCells(result);
  return result;
}

void mergeEqualCells(RangeTensor& tensor) {
  for (size_t axis = 0; axis < tensor.grid.size(); ++axis) {
    const auto [outer, length, inner] = splitAt(tensor.grid, static_cast<int>(axis));
    bool is_equal = length > 1;
    for (int64_t i = 0; i < outer && is_equal; ++i) {
      const auto first = tensor.cells.begin() + i * length * inner;
      is_equal = std::equal(first + inner, first + length * inner, first);
    }
    if (!is_equal) continue;
    for (int64_t i = 1; i < outer; ++i)
      std::copy_n(&tensor.cells[i * length * inner], inner, &tensor.cells[i * inner]);
    tensor.cells.resize(outer * inner);
    tensor.grid[axis] = 1;
  }
}

RangeTensor join(const RangeTensor& a, const RangeTensor& b, int64_t max_cells) {
  RangeTensor both{a.type, a.shape, gridWithin(commonGrid(a.grid, b.grid), max_cells)};
  both.cells.resize(elementCount(both.grid));
  for (const RangeTensor* side : {&a, &b}) {
    const RangeTensor part = coarsened(*side, both.grid);
    const std::vector<int32_t> sources = broadcastCells(part.grid, both.grid);
    for (size_t i = 0; i < sources.size(); ++i)
      both.cells[i] = join(both.cells[i], part.cells[sources[i]]);
  }
  if (a.value && b.value && identical(a.value, b.value)) both.value = a.value;
  return both;
}

bool contains(const RangeTensor& outer, const RangeTensor& inner) {
  if (outer.value) return inner.value && identical(outer.value, inner.value);
  const RangeTensor part = coarsened(inner, outer.grid);
  const std::vector<int32_t> sources = broadcastCells(part.grid, outer.grid);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!outer.cells[i].contains(part.cells[sources[i]])) return false;
  }
  return true;
}

}  // namespace assay
