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

Panels::Panels(const MatrixProduct& product, const GemmFormat& format, Workspace& workspace,
               int64_t expansion)
    : product_(product),
      format_(format),
      workspace_(workspace),
      kernels_(workspace.kernels),
      lane_size_(sizeOf(format.lane)),
      lanes_(kernels_.vector_bytes / lane_size_),
      panel_columns_(lanes_ * kernels_.nr_vectors),
      segment_steps_(ceilDivide(product.segment_length, format.elementsPerLane())),
      column_bytes_(segment_steps_ * std::ssize(product.segments) * lane_size_),
      stored_bytes_(product.segment_length * std::ssize(product.segments) *
                    sizeOf(product.weight_type)) {
  const int64_t fitting = std::min(kChunkBytes / column_bytes_, kMaxChunkColumns) / expansion;
  const int64_t most = std::max(fitting / panel_columns_, int64_t{1}) * panel_columns_;
  const int64_t even = ceilDivide(product.columns, ceilDivide(product.columns, most));
  chunk_columns_ = std::min(roundUp(even, panel_columns_), roundUp(product.columns, lanes_));
}

Chunk Panels::chunkAt(int64_t number) const {
  const int64_t across = ceilDivide(product_.columns, chunk_columns_);
  const int64_t column = number % across * chunk_columns_;
  return {number / across, column, std::min(chunk_columns_, product_.columns - column)};
}

Upcoming Panels::weightsOf(const Chunk& chunk) const {
  if (product_.has_weights_by_row) return {};
  return {product_.weights + (chunk.batch * product_.columns + chunk.first_column) * stored_bytes_,
          chunk.columns * stored_bytes_};
}

void Panels::forEachBand(int workers, int64_t prepared_bytes, const Prepare& prepare, int64_t rows,
                         const std::function<void(const Band&, int worker)>& work) {
  const int64_t chunks = product_.batches * ceilDivide(product_.columns, chunk_columns_);
  const bool needs_staging = product_.weight_type != format_.element ||
                             stored_bytes_ != column_bytes_ || product_.columns % lanes_ != 0;
  if (needs_staging && !workspace_.isPrepared()) {
    const bool by_row = product_.has_weights_by_row;
    staging_bytes_ = by_row ? 2 * panel_columns_ : lanes_ * column_bytes_;
    staging_ = workspace_.allocate(workers * staging_bytes_);
    std::memset(staging_, by_row ? format_.weight_offset : 0, workers * staging_bytes_);
  }
  std::byte* const kept = workspace_.keep(chunks * prepared_bytes);
  if (kept != nullptr && !workspace_.isPrepared()) {
    workspace_.workers.run(chunks, workers, [&](int64_t number, int worker) {
      prepare(chunkAt(number), kept + number * prepared_bytes, worker);
    });
  }
  std::byte* const scratch =
      kept != nullptr ? nullptr : workspace_.allocate(workers * prepared_bytes);
  std::vector<int64_t> number_in_scratch(kept != nullptr ? 0 : workers, -1);

  // Each worker that takes a band reads all of its chunk, so chunks are split only if they are few.
  const int64_t wanted_bands = workers == 1 ? 1 : ceilDivide(workers * kTasksPerWorker, chunks);
  const int64_t band_rows = roundUp(ceilDivide(rows, wanted_bands), kernels_.mr);
  const int64_t bands = ceilDivide(rows, band_rows);
  workspace_.workers.run(chunks * bands, workers, [&](int64_t task, int worker) {
    const int64_t number = task / bands;
    const int64_t next = (task + workers) / bands;
    const int64_t row = task % bands * band_rows;
    Band band{chunkAt(number), nullptr, row, std::min(band_rows, rows - row)};
    if (kept != nullptr) {
      band.prepared = kept + number * prepared_bytes;
      if (next < chunks) band.upcoming = {kept + next * prepared_bytes, prepared_bytes};
    } else {
      std::byte* const own = scratch + worker * prepared_bytes;
      if (std::exchange(number_in_scratch[worker], number) != number)
        prepare(band.chunk, own, worker);
      band.prepared = own;
      if (next < chunks) band.upcoming = weightsOf(chunkAt(next));
    }
    work(band, worker);
  });
}

void Panels::pack(const Chunk& chunk, std::byte* to, int worker) const {
  std::byte* const staging = staging_ + worker * staging_bytes_;
  if (product_.has_weights_by_row) return packByRow(chunk, to, staging);
  packByColumn(chunk, to, staging);
}

void Panels::packByColumn(const Chunk& chunk, std::byte* to, std::byte* staging) const {
  const int64_t segments = std::ssize(product_.segments);
  const bool is_ready = product_.weight_type == format_.element && stored_bytes_ == column_bytes_;
  const ConvertKernel convert = kernels_.convert(product_.weight_type, format_.element);
  const TransposeKernel transpose = kernels_.transpose(lane_size_);

  for (int64_t column = 0; column < chunk.columns; column += lanes_) {
    const std::byte* source = weightsOf(chunk).data + column * stored_bytes_;
    const int64_t count = std::min(lanes_, chunk.columns - column);
    if (!is_ready || count < lanes_) {
      convert({source, stored_bytes_ / segments, staging, segment_steps_ * lane_size_,
               count * segments, product_.segment_length},
              format_.weight_offset);
      source = staging;
    }
    const int64_t in_panel = column % panel_columns_;
    const int64_t panel = column - in_panel;
    transpose({source, column_bytes_, to + panel * column_bytes_ + in_panel * lane_size_,
               vectorsOf(chunk.columns - panel) * kernels_.vector_bytes, lanes_,
               segments * segment_steps_});
  }
}

void Panels::packByRow(const Chunk& chunk, std::byte* to, const std::byte* zeros) const {
  const int64_t size = sizeOf(product_.weight_type);
  const int64_t depth = product_.segment_length;
  const int64_t row_bytes = product_.columns * size;
  const int64_t per_lane = format_.elementsPerLane();
  for (int64_t column = 0; column < chunk.columns; column += panel_columns_) {
    const std::byte* const first =
        product_.weights + chunk.batch * depth * row_bytes + (chunk.first_column + column) * size;
    const int64_t lanes = vectorsOf(chunk.columns - column) * lanes_;
    std::byte* const panel = to + column * column_bytes_;
    if (per_lane == 1) {
      kernels_.convert(product_.weight_type, format_.element)(
          {first, row_bytes, panel, lanes * lane_size_, depth, lanes}, format_.weight_offset);
      continue;
    }
    // A last step that is not whole is filled up with zeros.
    const auto interleave = [&](int64_t first_step, int64_t steps) {
      Interleaving runs{{},
                        per_lane,
                        per_lane * row_bytes,
                        panel + first_step * lanes * lane_size_,
                        lanes * lane_size_,
                        steps,
                        lanes,
                        format_.weight_offset};
      for (int64_t i = 0, row = first_step * per_lane; i < per_lane; ++i, ++row)
        runs.sources[i] = row < depth ? first + row * row_bytes : zeros;
      kernels_.interleave(format_.form)(runs);
    };
    interleave(0, depth / per_lane);
    if (depth % per_lane != 0) interleave(depth / per_lane, 1);
  }
}

}  // namespace assay::fast
