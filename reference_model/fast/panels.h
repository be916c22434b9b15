#pragma once

#include <algorithm>

#include "fast/matrix_product.h"

namespace assay::fast {

/// Columns of the weights that are packed together, so few that they fit the second-level cache.
struct Chunk {
  int64_t batch;
  int64_t first_column;
  int64_t columns;
};

/// Rows of a batch that one worker multiplies by a chunk.
struct Band {
  Chunk chunk;
  const std::byte* prepared;
  int64_t first_row;
  int64_t rows;
  /// What the worker's next chunk is likely to read.
  Upcoming upcoming;
};

/// The weights of a product, in the order in which the dot kernel reads them: a panel has, for each
/// step along the rows, one lane for each of its columns.
///
/// If the workspace keeps nothing, each chunk is packed just before its use, while it is fetched.
class Panels {
 public:
  /// A prepared chunk is about `expansion` times as large as its panels.
  Panels(const MatrixProduct& product, const GemmFormat& format, Workspace& workspace,
         int64_t expansion = 1);

  /// The most columns of a chunk, and the most that a panel has.
  int64_t chunkColumns() const { return chunk_columns_; }
  int64_t panelColumns() const { return panel_columns_; }
  int64_t vectorsOf(int64_t columns) const {
    return std::min(kernels_.nr_vectors, ceilDivide(columns, lanes_));
  }
  int64_t segmentSteps() const { return segment_steps_; }
  int64_t columnBytes() const { return column_bytes_; }

  /// Shares `rows` rows of each batch among workers. Before a chunk is multiplied, `prepare` has
  /// filled `prepared_bytes` for it, in this run or an earlier one.
  using Prepare = std::function<void(const Chunk&, std::byte* to, int worker)>;
  void forEachBand(int workers, int64_t prepared_bytes, const Prepare& prepare, int64_t rows,
                   const std::function<void(const Band&, int worker)>& work);
  /// For `prepare` to call.
  void pack(const Chunk& chunk, std::byte* to, int worker) const;

 private:
  Chunk chunkAt(int64_t number) const;
  Upcoming weightsOf(const Chunk& chunk) const;
  void packByColumn(const Chunk& chunk, std::byte* to, std::byte* staging) const;
  void packByRow(const Chunk& chunk, std::byte* to, const std::byte* zeros) const;

  const MatrixProduct& product_;
  const GemmFormat& format_;
  Workspace& workspace_;
  const Kernels& kernels_;
  int64_t lane_size_;
  int64_t lanes_;
  int64_t panel_columns_;
  int64_t segment_steps_;
  int64_t column_bytes_;
  /// The size of a column as it is stored.
  int64_t stored_bytes_;
  int64_t chunk_columns_;
  /// By column, each worker has room to convert one vector's worth of columns and to pad their
  /// segments with zeros. By row, it has a row of weights that stand for zero.
  std::byte* staging_ = nullptr;
  int64_t staging_bytes_ = 0;
};

}  // namespace assay::fast
