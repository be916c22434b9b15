#include "fast/matrix_product.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "fast/panels.h"

namespace assay::fast {
namespace {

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

class Multiplication {
 public:
  Multiplication(const MatrixProduct& product, const GemmFormat& format, EpilogueRun& run,
                 Workspace& workspace)
      : product_(product),
        format_(format),
        run_(run),
        workspace_(workspace),
        panels_(product, format, workspace.kernels),
        gemm_(workspace.kernels.gemm(format.form)),
        lane_size_(sizeOf(format.lane)),
        unit_(workspace.kernels.mr),
        tile_rows_(kTileElements / run.strideOf(panels_.chunkColumns()) / unit_ * unit_) {
    if (format.zero != std::byte{} || (product.has_padding && isFloat(product.weight_type))) {
      zero_row_ = workspace.allocate(panels_.columnBytes());
      std::fill_n(zero_row_, panels_.columnBytes(), format.zero);
    }
  }

  void run(int workers) {
    std::vector<Scratch> scratches;
    scratches.reserve(workers);
    for (int i = 0; i < workers; ++i) {
      scratches.push_back({panels_.allocate(workspace_),
                           workspace_.allocateZeros(panels_.chunkColumns() * lane_size_)});
    }
    int64_t rows = 1;
    for (const Axis& axis : product_.row_grid) rows *= axis.length;
    const int64_t batch_rows = rows / product_.batches;
    const int64_t across = ceilDivide(product_.columns, panels_.chunkColumns());

    forEachBand(
        workspace_, workers, product_.batches * across, batch_rows, unit_,
        [&](int64_t chunk, int64_t row, int64_t band_rows, int worker) {
          const int64_t batch = chunk / across;
          const int64_t column = chunk % across * panels_.chunkColumns();
          const int64_t columns = std::min(panels_.chunkColumns(), product_.columns - column);
          Scratch& scratch = scratches[worker];
          if (std::exchange(scratch.chunk.number, chunk) != chunk) {
            panels_.pack(scratch.chunk, batch * product_.columns + column, columns);
            prepareBias(scratch, column, columns, run_.producedTile(worker));
          }
          multiplyBand(scratch, {batch * batch_rows + row, band_rows, column, columns}, worker);
        });
  }

 private:
  struct Scratch {
    Panels::Chunk chunk;
    std::byte* bias;
  };

  /// A row that stands for zeros must give the bias. For integers, what it gives instead is taken
  /// off every sum. For floats it gives NaN if a weight is not finite, which padding would spread.
  void prepareBias(Scratch& scratch, int64_t first_column, int64_t columns, std::byte* zero_sums) {
    if (zero_row_ != nullptr) {
      constexpr int64_t kStart = 0;
      std::memset(scratch.bias, 0, columns * lane_size_);
      const std::byte* row = zero_row_;
      multiplyPanels(scratch, columns,
                     {&row, 1, &kStart, 1, panels_.columnBytes() / lane_size_, nullptr, 0, nullptr,
                      zero_sums, 0});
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

  void multiplyPanels(const Scratch& scratch, int64_t columns, GemmArgs args) const {
    for (int64_t column = 0; column < columns; column += panels_.panelColumns()) {
      args.panel = scratch.chunk.panels + column * panels_.columnBytes();
      args.vectors = panels_.vectorsOf(columns - column);
      args.bias = scratch.bias + column * lane_size_;
      gemm_(args);
      args.sums += panels_.panelColumns() * lane_size_;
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
                      std::ssize(product_.segments), panels_.segmentSteps(), nullptr, 0, nullptr,
                      run_.producedTile(worker), run_.strideOf(tile.columns) * lane_size_});
      run_.finish(worker, tile);
      done += tile.rows;
    }
  }

  const MatrixProduct& product_;
  const GemmFormat& format_;
  EpilogueRun& run_;
  Workspace& workspace_;
  Panels panels_;
  GemmKernel gemm_;
  int64_t lane_size_;
  int64_t unit_;
  int64_t tile_rows_;
  std::byte* zero_row_ = nullptr;
};

}  // namespace

GemmFormat::GemmFormat(const ProductSum& sum, const Kernels& kernels)
    : form(sum.lane() == DType::Fp32 ? GemmForm::Fp32 : GemmForm::Fp64),
      lane(sum.lane()),
      element(lane),
      input_offset(sum.inputZeroPoint()),
      weight_offset(sum.weightZeroPoint()) {
  if (lane == DType::Fp32 && sum.isInBlocks()) form = GemmForm::Fp32Blocks;
  if (lane != DType::Int32) return;
  // Weights less a zero point need nine bits.
  const bool in_bytes = weight_offset == 0 && kernels.gemm(GemmForm::Int8Quads) != nullptr;
  form = in_bytes ? GemmForm::Int8Quads : GemmForm::Int16Pairs;
  element = in_bytes ? DType::Int8 : DType::Int16;
  if (!in_bytes) return;
  input_offset = -kernels.quad_offset;
  zero = static_cast<std::byte>(sum.inputZeroPoint() + kernels.quad_offset);
}

int64_t cyclesOf(int64_t products, const GemmFormat& format, const Kernels& kernels) {
  return products / (2 * kernels.vector_bytes / sizeOf(format.element));
}

void multiply(const MatrixProduct& product, const GemmFormat& format, int workers, EpilogueRun& run,
              Workspace& workspace) {
  Multiplication(product, format, run, workspace).run(workers);
}

}  // namespace assay::fast
