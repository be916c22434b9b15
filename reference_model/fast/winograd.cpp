// Winograd's F(2x2, 3x3) gives a Winograd tile of four outputs from 16 products in place of 36:
// inputs and weights are transformed into 16 planes, each pair of planes is multiplied as matrices,
// and the sums are transformed back.
//
// In integers that is exact. Transformed operands are sums of at most nine 9-bit values, which fit
// 16 bits; the rest wraps around 2^32 and ends as four times the true sum, which is known to fit.
#include "fast/winograd.h"

#include <algorithm>
#include <utility>

#include "fast/panels.h"

namespace assay::fast {
namespace {

constexpr int64_t kTaps = 9;
constexpr int64_t kPlanes = 16;
/// The elements of one plane of sums, so that all of them fit the first-level cache.
constexpr int64_t kPlaneElements = 384;

/// Keeps what is read or written together in different sets of the cache.
constexpr int64_t kGap = kMaxVectorBytes;

class Winograd {
 public:
  Winograd(const WinogradShape& shape, const MatrixProduct& product, const GemmFormat& format,
           EpilogueRun& run, Workspace& workspace)
      : shape_(shape),
        product_(product),
        run_(run),
        workspace_(workspace),
        kernels_(workspace.kernels),
        panels_(product, format, kernels_, 2),
        across_(ceilDivide(shape.length, 2)),
        down_(ceilDivide(shape.height, 2)),
        winograd_tiles_(shape.batch * down_ * across_),
        depth_bytes_(roundUp(shape.pixel_stride, kernels_.vector_bytes)),
        plane_column_bytes_(panels_.columnBytes() / kTaps +
                            ceilDivide(kGap, kernels_.vector_bytes / 4)),
        inputs_(workspace.allocate(winograd_tiles_ * winogradTileBytes())),
        zeros_(workspace.allocateZeros(kernels_.nr_vectors * kernels_.vector_bytes)) {}

  void run(int workers) {
    workspace_.workers.run(shape_.batch * down_, workers,
                           [&](int64_t line, int /*worker*/) { transformInputs(line); });
    std::vector<Scratch> scratches;
    scratches.reserve(workers);
    for (int i = 0; i < workers; ++i) {
      scratches.push_back(
          {panels_.allocate(workspace_),
           workspace_.allocate(kPlanes * panels_.chunkColumns() * plane_column_bytes_),
           workspace_.allocate(kPlanes * kPlaneBytes)});
    }
    const int64_t chunks = ceilDivide(product_.columns, panels_.chunkColumns());
    forEachBand(workspace_, workers, chunks, winograd_tiles_, kernels_.mr,
                [&](int64_t chunk, int64_t first, int64_t count, int worker) {
                  const int64_t column = chunk * panels_.chunkColumns();
                  const int64_t columns =
                      std::min(panels_.chunkColumns(), product_.columns - column);
                  Scratch& scratch = scratches[worker];
                  if (std::exchange(scratch.chunk.number, chunk) != chunk)
                    transformWeights(scratch, column, columns);
                  const int64_t most =
                      std::max<int64_t>(kPlaneElements / run_.strideOf(columns) / kernels_.mr, 1) *
                      kernels_.mr;
                  for (int64_t done = 0; done < count && !run_.failed(); done += most) {
                    const Tile block{first + done, std::min(most, count - done), column, columns};
                    multiplyPlanes(scratch, block);
                    finish(scratch, block, worker);
                  }
                });
  }

 private:
  /// Room for six rows of the widest chunk.
  static constexpr int64_t kPlaneBytes = 4 * 2 * kPlaneElements + kGap;

  struct Scratch {
    Panels::Chunk chunk;
    /// Each panel's planes in turn.
    std::byte* weights;
    std::byte* sums;
  };

  /// Each Winograd tile's planes lie together.
  void transformInputs(int64_t line) const {
    const std::byte* first =
        product_.input + line / down_ * shape_.batch_stride + line % down_ * 2 * shape_.line_stride;
    for (int64_t x = 0; x < across_; ++x) {
      kernels_.transform_inputs(
          {first + 2 * x * shape_.pixel_stride, shape_.line_stride, shape_.pixel_stride,
           inputs_ + (line * across_ + x) * winogradTileBytes(), depth_bytes_, depth_bytes_});
    }
  }

  int64_t winogradTileBytes() const { return kPlanes * depth_bytes_ + kGap; }
  int64_t planeBytesOf(int64_t columns) const {
    return panels_.segmentSteps() * panels_.vectorsOf(columns) * kernels_.vector_bytes;
  }

  void transformWeights(Scratch& scratch, int64_t first_column, int64_t columns) const {
    panels_.pack(scratch.chunk, first_column, columns);
    for (int64_t column = 0; column < columns; column += panels_.panelColumns()) {
      const int64_t bytes = planeBytesOf(columns - column);
      kernels_.transform_weights({scratch.chunk.panels + column * panels_.columnBytes(), 3 * bytes,
                                  bytes, scratch.weights + column * kPlanes * plane_column_bytes_,
                                  bytes + kGap, bytes});
    }
  }

  /// The rows of `block` are Winograd tiles.
  void multiplyPlanes(const Scratch& scratch, const Tile& block) const {
    std::array<const std::byte*, kPlaneElements / 4> rows;
    for (int64_t i = 0; i < block.rows; ++i)
      rows[i] = inputs_ + (block.first_row + i) * winogradTileBytes();
    const GemmKernel gemm = kernels_.gemm(GemmForm::Int16Pairs);
    for (int64_t plane = 0; plane < kPlanes; ++plane) {
      const int64_t segment = plane * depth_bytes_;
      for (int64_t column = 0; column < block.columns; column += panels_.panelColumns()) {
        const int64_t left = block.columns - column;
        gemm({.rows = rows.data(),
              .row_count = block.rows,
              .segments = &segment,
              .segment_count = 1,
              .segment_steps = panels_.segmentSteps(),
              .panel = scratch.weights + column * kPlanes * plane_column_bytes_ +
                       plane * (planeBytesOf(left) + kGap),
              .vectors = panels_.vectorsOf(left),
              .bias = zeros_,
              .sums = scratch.sums + plane * kPlaneBytes + 4 * column,
              .sums_stride = 4 * run_.strideOf(block.columns)});
      }
    }
  }

  /// Winograd tiles that are side by side make a tile of each of their two lines.
  void finish(const Scratch& scratch, const Tile& block, int worker) const {
    const int64_t stride = 4 * run_.strideOf(block.columns);
    for (int64_t done = 0; done < block.rows;) {
      const int64_t x = (block.first_row + done) % across_;
      const int64_t line = (block.first_row + done) / across_;
      const int64_t count = std::min(block.rows - done, across_ - x);
      const int64_t top = line % down_ * 2;
      for (int64_t y = top; y < std::min(top + 2, shape_.height); ++y) {
        for (int64_t i = 0; i < count; ++i) {
          kernels_.transform_sums({scratch.sums + (done + i) * stride, 4 * kPlaneBytes, kPlaneBytes,
                                   run_.producedTile(worker) + 2 * i * stride, stride, stride},
                                  y != top, product_.bias + 4 * block.first_column);
        }
        run_.finish(worker, {(line / down_ * shape_.height + y) * shape_.length + 2 * x,
                             std::min(2 * count, shape_.length - 2 * x), block.first_column,
                             block.columns});
      }
      done += count;
    }
  }

  const WinogradShape& shape_;
  const MatrixProduct& product_;
  EpilogueRun& run_;
  Workspace& workspace_;
  const Kernels& kernels_;
  Panels panels_;
  int64_t across_;
  int64_t down_;
  int64_t winograd_tiles_;
  int64_t depth_bytes_;
  /// With its share of the gap.
  int64_t plane_column_bytes_;
  std::byte* inputs_;
  const std::byte* zeros_;
};

}  // namespace

bool suitsWinograd(const ProductSum& sum, const GemmFormat& format, int64_t pixels, int64_t depth,
                   int64_t channels) {
  // The transformed input takes eight bytes for each element.
  constexpr int64_t kMaxElements = 4 << 20;
  return format.form == GemmForm::Int16Pairs && kInt32Range.contains(4 * sum.largestSum()) &&
         pixels >= 36 && depth >= 32 && channels >= 32 && pixels <= kMaxElements / depth;
}

void convolveByWinograd(const WinogradShape& shape, MatrixProduct product, const GemmFormat& format,
                        int workers, EpilogueRun& run, Workspace& workspace) {
  product.segments.resize(kTaps);
  product.segment_length = shape.pixel_stride / sizeOf(format.element);
  Winograd(shape, product, format, run, workspace).run(workers);
}

}  // namespace assay::fast
