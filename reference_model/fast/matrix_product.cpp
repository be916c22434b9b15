#include "fast/matrix_product.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace assay::fast {
namespace {

/// The packed weights of one chunk of columns should stay in the second-level cache.
constexpr int64_t kChunkBytes = 160 << 10;
constexpr int64_t kMostChunkColumns = 256;
constexpr int64_t kTasksPerWorker = 4;

class GridWalker {
 public:
  GridWalker(const Grid& grid, int64_t index) : grid_(grid) {
    for (size_t i = 0; i < grid.size(); ++i) {
      position_[i] = index % grid[i].length;
      index /= grid[i].length;
      offset_ += position_[i] * grid[i].stride;
    }
  }

  int64_t offset() const { return offset_; }
  int64_t leftOnInnerAxis() const { return grid_[0].length - position_[0]; }
  /// By at most leftOnInnerAxis().
  void advance(int64_t steps) {
    for (size_t i = 0; i < grid_.size(); ++i, steps = 1) {
      position_[i] += steps;
      offset_ += steps * grid_[i].stride;
      if (position_[i] < grid_[i].length) return;
      offset_ -= position_[i] * grid_[i].stride;
      position_[i] = 0;
    }
  }

 private:
  const Grid& grid_;
  std::array<int64_t, 4> position_{};
  int64_t offset_ = 0;
};

/// Weights are packed a chunk of columns at a time, just before their use. That costs little more
/// than reading packed ones from memory would, and no copy of them is ever kept.
class Multiplication {
 public:
  Multiplication(const MatrixProduct& product, const DotFormat& format, ProgramRun& run,
                 Workspace& workspace)
      : product_(product),
        format_(format),
        run_(run),
        workspace_(workspace),
        kernels_(workspace.kernels),
        dots_(kernels_.dots(format.form)),
        lane_size_(sizeOf(format.lane)),
        lanes_(kernels_.vector_bytes / lane_size_),
        panel_columns_(lanes_ * kernels_.dot_vectors),
        segment_steps_(ceilDivide(product.segment_length * sizeOf(format.element), lane_size_)),
        steps_(segment_steps_ * std::ssize(product.segments)),
        column_bytes_(steps_ * lane_size_) {
    const int64_t fitting = std::min(kChunkBytes / column_bytes_, kMostChunkColumns);
    const int64_t most = std::max(fitting / panel_columns_, int64_t{1}) * panel_columns_;
    chunk_columns_ =
        roundUp(ceilDivide(product.columns, ceilDivide(product.columns, most)), panel_columns_);
    const int64_t stride = run.strideOf(std::min(chunk_columns_, product.columns));
    tile_rows_ = kTileElements / stride / kernels_.dot_rows * kernels_.dot_rows;
    for (const Axis& axis : product.row_grid) batch_rows_ *= axis.length;
    batch_rows_ /= product.batches;
  }

  void run(int workers) {
    const int64_t chunks_across = ceilDivide(product_.columns, chunk_columns_);
    const int64_t chunks = product_.batches * chunks_across;
    const int64_t wanted_bands = workers == 1 ? 1 : ceilDivide(workers * kTasksPerWorker, chunks);
    const int64_t band_rows = roundUp(ceilDivide(batch_rows_, wanted_bands), kernels_.dot_rows);
    const int64_t bands = ceilDivide(batch_rows_, band_rows);
    std::vector<Scratch> scratches = allocateScratch(workers);

    workspace_.workers.run(chunks * bands, workers, [&](int64_t task, int worker) {
      const int64_t chunk = task / bands;
      const int64_t batch = chunk / chunks_across;
      const int64_t column = chunk % chunks_across * chunk_columns_;
      const int64_t columns = std::min(chunk_columns_, product_.columns - column);
      Scratch& scratch = scratches[worker];
      if (std::exchange(scratch.chunk, chunk) != chunk)
        pack(scratch, batch, column, columns, worker);
      const int64_t row = task % bands * band_rows;
      const int64_t rows = std::min(band_rows, batch_rows_ - row);
      multiplyBand(scratch, {batch * batch_rows_ + row, rows, column, columns}, worker);
    });
  }

 private:
  struct Scratch {
    std::byte* panels;
    /// One vector's worth of columns, converted and with their segments padded by zeros.
    std::byte* staging;
    std::byte* bias;
    int64_t chunk = -1;
  };

  std::vector<Scratch> allocateScratch(int workers) {
    const int64_t columns = std::min(chunk_columns_, roundUp(product_.columns, lanes_));
    std::vector<Scratch> scratches(workers);
    for (Scratch& scratch : scratches) {
      scratch.panels = workspace_.allocate(columns * column_bytes_);
      scratch.staging = workspace_.allocateZeros(lanes_ * column_bytes_);
      scratch.bias = workspace_.allocateZeros(columns * lane_size_);
    }
    if (format_.zero != std::byte{} || (product_.has_padding && isFloat(product_.weight_type))) {
      zero_row_ = workspace_.allocate(column_bytes_);
      std::fill_n(zero_row_, column_bytes_, format_.zero);
    }
    return scratches;
  }

  int64_t vectorsAt(int64_t column, int64_t columns) const {
    return std::min(kernels_.dot_vectors, (columns - column + lanes_ - 1) / lanes_);
  }

  /// A panel has, for each step along the rows, one lane for each of its columns.
  void pack(Scratch& scratch, int64_t batch, int64_t first_column, int64_t columns, int worker) {
    const int64_t segments = std::ssize(product_.segments);
    const int64_t segment_bytes = product_.segment_length * sizeOf(product_.weight_type);
    const bool is_ready =
        product_.weight_type == format_.element && segments * segment_bytes == column_bytes_;
    const ConvertKernel convert = kernels_.convert(product_.weight_type, format_.element);
    const TransposeKernel transpose = kernels_.transpose(lane_size_);
    const std::byte* weights =
        product_.weights + (batch * product_.columns + first_column) * segments * segment_bytes;

    for (int64_t column = 0; column < columns; column += lanes_) {
      const std::byte* source = weights + column * segments * segment_bytes;
      const int64_t count = std::min(lanes_, columns - column);
      if (!is_ready || count < lanes_) {
        convert({source, segment_bytes, scratch.staging, segment_steps_ * lane_size_,
                 count * segments, product_.segment_length},
                format_.weight_offset);
        source = scratch.staging;
      }
      const int64_t in_panel = column % panel_columns_;
      const int64_t panel = column - in_panel;
      transpose({source, column_bytes_,
                 scratch.panels + panel * column_bytes_ + in_panel * lane_size_,
                 vectorsAt(panel, columns) * kernels_.vector_bytes, lanes_, steps_});
    }
    prepareBias(scratch, first_column, columns, run_.producedTile(worker));
  }

  /// A row that stands for zeros must give the bias. For integers, what it gives instead is taken
  /// off every sum. For floats it gives NaN if a weight is not finite, which padding would spread.
  void prepareBias(Scratch& scratch, int64_t first_column, int64_t columns, std::byte* zero_sums) {
    if (zero_row_ != nullptr) {
      constexpr int64_t kStart = 0;
      std::memset(scratch.bias, 0, columns * lane_size_);
      const std::byte* row = zero_row_;
      multiplyPanels(scratch, columns,
                     {&row, 1, &kStart, 1, steps_, nullptr, 0, nullptr, zero_sums, 0});
    }
    std::memcpy(scratch.bias, product_.bias + first_column * lane_size_, columns * lane_size_);
    for (int64_t i = 0; zero_row_ != nullptr && i < columns; ++i) {
      if (format_.lane == DType::Int32) {
        reinterpret_cast<uint32_t*>(scratch.bias)[i] -= reinterpret_cast<uint32_t*>(zero_sums)[i];
      } else if (format_.lane == DType::Fp32
                     ? std::isnan(reinterpret_cast<float*>(zero_sums)[i])
                     : std::isnan(reinterpret_cast<double*>(zero_sums)[i])) {
        run_.fail();
      }
    }
  }

  void multiplyPanels(const Scratch& scratch, int64_t columns, Dots dots) const {
    for (int64_t column = 0; column < columns; column += panel_columns_) {
      dots.panel = scratch.panels + column * column_bytes_;
      dots.vectors = vectorsAt(column, columns);
      dots.bias = scratch.bias + column * lane_size_;
      dots_(dots);
      dots.sums += panel_columns_ * lane_size_;
    }
  }

  void multiplyBand(const Scratch& scratch, const Tile& band, int worker) {
    std::array<const std::byte*, kTileElements / 4> rows;
    GridWalker input(product_.row_grid, band.first_row);
    for (int64_t done = 0; done < band.rows && !run_.failed();) {
      Tile tile{band.first_row + done, std::min(tile_rows_, band.rows - done), band.first_column,
                band.columns};
      if (product_.result_grid) {
        const GridWalker result(*product_.result_grid, tile.first_row);
        tile.first_row = product_.first_result_row + result.offset();
        tile.rows = std::min(tile.rows, result.leftOnInnerAxis());
        tile.row_step = product_.result_grid->front().stride;
      }
      for (int64_t row = 0; row < tile.rows;) {
        const int64_t count = std::min(tile.rows - row, input.leftOnInnerAxis());
        const std::byte* first = product_.input + input.offset();
        for (int64_t i = 0; i < count; ++i) rows[row++] = first + i * product_.row_grid[0].stride;
        input.advance(count);
      }
      multiplyPanels(scratch, tile.columns,
                     {rows.data(), tile.rows, product_.segments.data(),
                      std::ssize(product_.segments), segment_steps_, nullptr, 0, nullptr,
                      run_.producedTile(worker), run_.strideOf(tile.columns) * lane_size_});
      run_.finish(worker, tile);
      done += tile.rows;
    }
  }

  const MatrixProduct& product_;
  const DotFormat& format_;
  ProgramRun& run_;
  Workspace& workspace_;
  const Kernels& kernels_;
  DotKernel dots_;
  int64_t lane_size_;
  int64_t lanes_;
  int64_t panel_columns_;
  int64_t segment_steps_;
  int64_t steps_;
  int64_t column_bytes_;
  int64_t chunk_columns_ = 0;
  int64_t tile_rows_ = 0;
  int64_t batch_rows_ = 1;
  std::byte* zero_row_ = nullptr;
};

}  // namespace

DotFormat::DotFormat(const ProductSum& sum, const Kernels& kernels)
    : form(sum.lane() == DType::Fp32 ? DotForm::Fp32 : DotForm::Fp64),
      lane(sum.lane()),
      element(lane),
      input_offset(sum.inputZeroPoint()),
      weight_offset(sum.weightZeroPoint()) {
  if (lane != DType::Int32) return;
  // Weights less a zero point need nine bits.
  const bool in_bytes = weight_offset == 0 && kernels.dots(DotForm::Int8Quads) != nullptr;
  form = in_bytes ? DotForm::Int8Quads : DotForm::Int16Pairs;
  element = in_bytes ? DType::Int8 : DType::Int16;
  if (!in_bytes) return;
  input_offset = -kernels.quad_offset;
  zero = static_cast<std::byte>(sum.inputZeroPoint() + kernels.quad_offset);
}

int64_t cyclesOf(int64_t products, const DotFormat& format, const Kernels& kernels) {
  return products / (2 * kernels.vector_bytes / sizeOf(format.element));
}

void multiply(const MatrixProduct& product, const DotFormat& format, int workers, ProgramRun& run,
              Workspace& workspace) {
  Multiplication(product, format, run, workspace).run(workers);
}

}  // namespace assay::fast
