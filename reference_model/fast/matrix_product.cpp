#include "fast/matrix_product.h"

#include <algorithm>
#include <cmath>
#include <cstring>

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
        panels_(product, format, workspace),
        gemm_(workspace.kernels.gemm(format.form)),
        lane_size_(sizeOf(format.lane)),
        tile_rows_(kTileElements / run.strideOf(panels_.chunkColumns()) / workspace.kernels.mr *
                   workspace.kernels.mr) {
    const bool needs_zero_row =
        format.zero != std::byte{} || (product.has_padding && isFloat(product.weight_type));
    if (needs_zero_row && !workspace.isPrepared()) {
      zero_row_ = workspace.allocate(panels_.columnBytes());
      std::fill_n(zero_row_, panels_.columnBytes(), format.zero);
    }
  }

  void run(int workers) {
    int64_t rows = 1;
    for (const Axis& axis : product_.row_grid) rows *= axis.length;
    const auto prepare = [&](const Chunk& chunk, std::byte* to, int worker) {
      panels_.pack(chunk, to, worker);
      prepareBias(chunk, to, run_.producedTile(worker));
    };
    const int64_t batch_rows = rows / product_.batches;
    const auto multiply_band = [&](Band band, int worker) {
      band.first_row += band.chunk.batch * batch_rows;
      multiplyBand(band, worker);
    };
    panels_.forEachBand(workers, biasOffset() + panels_.chunkColumns() * lane_size_, prepare,
                        batch_rows, multiply_band);
  }

 private:
  /// A prepared chunk holds its panels, and then its biases.
  int64_t biasOffset() const { return panels_.chunkColumns() * panels_.columnBytes(); }

  /// A row that stands for zeros must give the bias. For integers, what it gives instead is taken
  /// off every sum. For floats it gives NaN if a weight is not finite, which padding would spread.
  void prepareBias(const Chunk& chunk, std::byte* prepared, std::byte* zero_sums) {
    std::byte* const bias = prepared + biasOffset();
    std::memset(bias, 0, panels_.chunkColumns() * lane_size_);
    if (zero_row_ != nullptr) {
      constexpr int64_t kStart = 0;
      const std::byte* row = zero_row_;
      Upcoming nothing;
      multiplyPanels(prepared,
                     {.rows = &row,
                      .row_count = 1,
                      .segments = &kStart,
                      .segment_count = 1,
                      .segment_steps = panels_.columnBytes() / lane_size_,
                      .target = {zero_sums, 0, chunk.columns}},
                     nothing);
    }
    std::memcpy(bias, product_.bias + chunk.first_column * lane_size_, chunk.columns * lane_size_);
    for (int64_t i = 0; zero_row_ != nullptr && i < chunk.columns; ++i) {
      if (format_.lane == DType::Int32) {
        reinterpret_cast<uint32_t*>(bias)[i] -= reinterpret_cast<uint32_t*>(zero_sums)[i];
      } else if (format_.lane == DType::Fp32
                     ? std::isnan(reinterpret_cast<float*>(zero_sums)[i])
                     : std::isnan(reinterpret_cast<double*>(zero_sums)[i])) {
        run_.fail();
      }
    }
  }

  /// `args` has the rows, and the target of the whole chunk.
  bool multiplyPanels(const std::byte* prepared, GemmArgs args, Upcoming& upcoming) const {
    Target& target = args.target;
    const int64_t columns = target.columns;
    const bool gives_int8 = target.constants != nullptr && format_.lane == DType::Int32;
    for (int64_t column = 0; column < columns; column += panels_.panelColumns()) {
      args.panel = prepared + column * panels_.columnBytes();
      args.bias = prepared + biasOffset() + column * lane_size_;
      target.columns = std::min(panels_.panelColumns(), columns - column);
      if (!gemm_(args, upcoming)) return false;
      target.data += target.columns * (gives_int8 ? 1 : lane_size_);
      target.first_column += target.columns;
    }
    return true;
  }

  void multiplyBand(Band& band, int worker) {
    std::array<const std::byte*, kTileElements / 4> rows;
    GridWalker input(product_.row_grid, band.first_row);
    for (int64_t done = 0; done < band.rows && !run_.failed();) {
      Tile tile{band.first_row + done, std::min(tile_rows_, band.rows - done),
                band.chunk.first_column, band.chunk.columns};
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
      run_.produce(worker, tile, [&](const Target& target) {
        return multiplyPanels(band.prepared,
                              {.rows = rows.data(),
                               .row_count = tile.rows,
                               .segments = product_.segments.data(),
                               .segment_count = std::ssize(product_.segments),
                               .segment_steps = panels_.segmentSteps(),
                               .target = target},
                              band.upcoming);
      });
      done += tile.rows;
    }
  }

  const MatrixProduct& product_;
  const GemmFormat& format_;
  EpilogueRun& run_;
  Panels panels_;
  GemmKernel gemm_;
  int64_t lane_size_;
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
  if (sum.isInFp16()) form = GemmForm::Fp16;
  if (form == GemmForm::Fp32 && sum.suitsBf16Pairs()) {
    form = GemmForm::Bf16Pairs;
    element = DType::Bf16;
  }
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
