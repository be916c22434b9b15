#include "fast/panels.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace assay::fast {
namespace {

constexpr int64_t kChunkBytes = 160 << 10;
constexpr int64_t kMaxChunkColumns = 256;
constexpr int64_t kTasksPerWorker = 2;

}  // namespace

Panels::Panels(const MatrixProduct& product, const GemmFormat& format, const Kernels& kernels,
               int64_t expansion)
    : product_(product),
      format_(format),
      kernels_(kernels),
      lane_size_(sizeOf(format.lane)),
      lanes_(kernels.vector_bytes / lane_size_),
      panel_columns_(lanes_ * kernels.nr_vectors),
      segment_steps_(ceilDivide(product.segment_length * sizeOf(format.element), lane_size_)),
      column_bytes_(segment_steps_ * std::ssize(product.segments) * lane_size_) {
  const int64_t fitting = std::min(kChunkBytes / column_bytes_, kMaxChunkColumns) / expansion;
  const int64_t most = std::max(fitting / panel_columns_, int64_t{1}) * panel_columns_;
  const int64_t even = ceilDivide(product.columns, ceilDivide(product.columns, most));
  chunk_columns_ = std::min(roundUp(even, panel_columns_), roundUp(product.columns, lanes_));
}

Panels::Chunk Panels::allocate(Workspace& workspace) const {
  return {workspace.allocate(chunk_columns_ * column_bytes_),
          workspace.allocate(lanes_ * column_bytes_)};
}

void Panels::pack(Chunk& chunk, int64_t first_column, int64_t columns) const {
  const int64_t segments = std::ssize(product_.segments);
  const int64_t segment_bytes = product_.segment_length * sizeOf(product_.weight_type);
  const int64_t stored_bytes = segments * segment_bytes;
  const bool is_ready = product_.weight_type == format_.element && stored_bytes == column_bytes_;
  const ConvertKernel convert = kernels_.convert(product_.weight_type, format_.element);
  const TransposeKernel transpose = kernels_.transpose(lane_size_);

  for (int64_t column = 0; column < columns; column += lanes_) {
    const std::byte* source = product_.weights + (first_column + column) * stored_bytes;
    const int64_t count = std::min(lanes_, columns - column);
    if (!is_ready || count < lanes_) {
      if (!std::exchange(chunk.has_zeros, true))
        std::memset(chunk.staging, 0, lanes_ * column_bytes_);
      convert({source, segment_bytes, chunk.staging, segment_steps_ * lane_size_, count * segments,
               product_.segment_length},
              format_.weight_offset);
      source = chunk.staging;
    }
    const int64_t in_panel = column % panel_columns_;
    const int64_t panel = column - in_panel;
    transpose({source, column_bytes_, chunk.panels + panel * column_bytes_ + in_panel * lane_size_,
               vectorsOf(columns - panel) * kernels_.vector_bytes, lanes_,
               segments * segment_steps_});
  }
}

void forEachBand(Workspace& workspace, int workers, int64_t chunks, int64_t rows, int64_t unit,
                 const std::function<void(int64_t, int64_t, int64_t, int)>& work) {
  // Each worker that takes a band packs its chunk, so chunks are split only if they are few.
  const int64_t wanted_bands = workers == 1 ? 1 : ceilDivide(workers * kTasksPerWorker, chunks);
  const int64_t band_rows = roundUp(ceilDivide(rows, wanted_bands), unit);
  const int64_t bands = ceilDivide(rows, band_rows);
  workspace.workers.run(chunks * bands, workers, [&](int64_t task, int worker) {
    const int64_t row = task % bands * band_rows;
    work(task / bands, row, std::min(band_rows, rows - row), worker);
  });
}

}  // namespace assay::fast
