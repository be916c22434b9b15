#pragma once

#include <algorithm>

#include "fast/matrix_product.h"

namespace assay::fast {

/// The weights of a product, in the order in which the dot kernel reads them: a panel has, for each
/// step along the rows, one lane for each of its columns.
///
/// Weights are packed a chunk of columns at a time, just before their use. That costs little more
/// than reading packed ones from memory would, and no copy of them is ever kept.
class Panels {
 public:
  /// A chunk, `expansion` times as large, is to fit the second-level cache.
  Panels(const MatrixProduct& product, const GemmFormat& format, const Kernels& kernels,
         int64_t expansion = 1);

  /// The most columns of a chunk, and the most that a panel has.
  int64_t chunkColumns() const { return chunk_columns_; }
  int64_t panelColumns() const { return panel_columns_; }
  int64_t vectorsOf(int64_t columns) const {
    return std::min(kernels_.nr_vectors, ceilDivide(columns, lanes_));
  }
  int64_t segmentSteps() const { return segment_steps_; }
  int64_t columnBytes() const { return column_bytes_; }

  /// One worker's memory.
  struct Chunk {
    std::byte* panels;
    /// One vector's worth of columns, converted and with their segments padded by zeros.
    std::byte* staging;
    bool has_zeros = false;
    /// Which chunk it holds, by any numbering.
    int64_t number = -1;
  };
  Chunk allocate(Workspace& workspace) const;
  /// Columns are counted through all batches.
  void pack(Chunk& chunk, int64_t first_column, int64_t columns) const;

 private:
  const MatrixProduct& product_;
  const GemmFormat& format_;
  const Kernels& kernels_;
  int64_t lane_size_;
  int64_t lanes_;
  int64_t panel_columns_;
  int64_t segment_steps_;
  int64_t column_bytes_;
  int64_t chunk_columns_;
};

/// Shares the rows of `chunks` chunks among workers, in bands that are multiples of `unit` rows.
/// `work` is called with the chunk's number, the band's first row and its rows, and the worker.
void forEachBand(Workspace& workspace, int workers, int64_t chunks, int64_t rows, int64_t unit,
                 const std::function<void(int64_t, int64_t, int64_t, int)>& work);

}  // namespace assay::fast
