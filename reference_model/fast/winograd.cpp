// Winograd's F(2x2, 3x3) gives a Winograd tile of four outputs from 16 products in place of 36:
// inputs and weights are transformed into 16 planes, each pair of planes is multiplied as matrices,
// and the sums are transformed back.
//
// In integers that is exact. Transformed operands are sums of at most nine 9-bit values, which fit
// 16 bits; the rest wraps around 2^32 and ends as four times the true sum, which is known to fit.
#include "fast/winograd.h"

#include <algorithm>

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
        panels_(product, format, workspace, 2),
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
    // Each worker has room for a chunk of panels, and then for the planes of its sums.
    const int64_t chunk_bytes = panels_.chunkColumns() * panels_.columnBytes();
    const int64_t scratch_bytes = chunk_bytes + kPlanes * kPlaneBytes;
    std::byte* const scratch = workspace_.allocate(workers * scratch_bytes);
    const auto prepare = [&](const Chunk& chunk, std::byte* to, int worker) {
      panels_.pack(chunk, scratch + worker * scratch_bytes, worker);
      transformWeights(scratch + worker * scratch_bytes, to, chunk.columns);
    };
    const auto multiply_band = [&](Band band, int worker) {
      std::byte* const sums = scratch + worker * scratch_bytes + chunk_bytes;
      const int64_t fitting = kPlaneElements / run_.strideOf(band.chunk.columns);
      const int64_t most = std::max<int64_t>(fitting / kernels_.mr, 1) * kernels_.mr;
      for (int64_t done = 0; done < band.rows && !run_.failed(); done += most) {
        const Tile block{band.first_row + done, std::min(most, band.rows - done),
                         band.chunk.first_column, band.chunk.columns};
        multiplyPlanes(band, block, sums);
        finish(sums, block, worker);
      }
    };
    panels_.forEachBand(workers, kPlanes * panels_.chunkColumns() * plane_column_bytes_, prepare,
                        winograd_tiles_, multiply_band);
  }

 private:
  /// Room for six rows of the widest chunk.
  static constexpr int64_t kPlaneBytes = 4 * 2 * kPlaneElements + kGap;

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

  /// The transformed weights are each panel's planes in turn.
  void transformWeights(const std::byte* panels, std::byte* to, int64_t columns) const {
    for (int64_t column = 0; column < columns; column += panels_.panelColumns()) {
      const int64_t bytes = planeBytesOf(columns - column);
      kernels_.transform_weights({panels + column * panels_.columnBytes(), 3 * bytes, bytes,
                                  to + column * kPlanes * plane_column_bytes_, bytes + kGap,
                                  bytes});
    }
  }

  /// The rows of `block` are Winograd tiles.
  void multiplyPlanes(Band& band, const Tile& block, std::byte* sums) const {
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
              .panel = band.prepared + column * kPlanes * plane_column_bytes_ +
                       plane * (planeBytesOf(left) + kGap),
              .bias = zeros_,
              .target = {sums + plane * kPlaneBytes + 4 * column, 4 * run_.strideOf(block.columns),
                         std::min(left, panels_.panelColumns())}},
             band.upcoming);
      }
    }
  }

  /// Winograd tiles that are side by side make a tile of each of their two lines.
  void finish(const std::byte* sums, const Tile& block, int worker) const {
    const int64_t stride = 4 * run_.strideOf(block.columns);
    for (int64_t done = 0; done < block.rows;) {
      const int64_t x = (block.first_row + done) % across_;
      const int64_t line = (block.first_row + done) / across_;
      const int64_t count = std::min(block.rows - done, across_ - x);
      const int64_t top = line % down_ * 2;
      for (int64_t y = top; y < std::min(top + 2, shape_.height); ++y) {
        for (int64_t i = 0; i < count; ++i) {
          kernels_.transform_sums({sums + (done + i) * stride, 4 * kPlaneBytes, kPlaneBytes,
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
