#include "findings/heat_maps.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/shape.h"

namespace assay {
namespace {

/// An element's place along it is index / stride % length.
struct MapAxis {
  const char* label;
  int64_t length;
  int64_t stride;

  int64_t step() const { return ceilDivide(length, HeatMap::kMaxSide); }
  int cells() const { return static_cast<int>(ceilDivide(length, step())); }
  int64_t lengthOfCell(int cell) const { return std::min(step(), length - cell * step()); }
};

HeatMap mapOf(const char* title, MapAxis down, MapAxis across, int64_t size,
              std::span<const int64_t> wrong) {
  HeatMap map{title,          down.label,  across.label, down.cells(),
              across.cells(), down.step(), across.step()};
  std::vector<int64_t> counts(static_cast<size_t>(map.rows) * map.columns);
  for (const int64_t index : wrong) {
    const int64_t row = index / down.stride % down.length / map.row_step;
    const int64_t column = index / across.stride % across.length / map.column_step;
    ++counts[row * map.columns + column];
  }
  const int64_t depth = size / down.length / across.length;
  for (int cell = 0; cell < std::ssize(counts); ++cell) {
    const int64_t elements =
        down.lengthOfCell(cell / map.columns) * across.lengthOfCell(cell % map.columns) * depth;
    map.cells.push_back(static_cast<float>(counts[cell]) / static_cast<float>(elements));
  }
  return map;
}

}  // namespace

std::vector<HeatMap> heatMapsOf(const Shape& shape, std::span<const int64_t> wrong) {
  const int64_t size = elementCount(shape);
  if (size < 2) return {};
  const int64_t channels = shape.back();
  std::vector<HeatMap> maps;
  if (shape.size() == 4 && shape[1] * shape[2] > 1) {
    maps.push_back(mapOf("by position", {"y", shape[1], shape[2] * channels},
                         {"x", shape[2], channels}, size, wrong));
  }
  maps.push_back(mapOf("by channel", {"position", size / channels, channels},
                       {"channel", channels, 1}, size, wrong));
  return maps;
}

}  // namespace assay
