#include "ops/resize.h"

#include "core/elements.h"
#include "fast/anchor.h"

namespace assay::fast {
namespace {

constexpr int64_t kMaxTileColumns = 256;

class Resize : public Anchor {
 public:
  explicit Resize(const NodeView& node)
      : type_(node.output().type),
        is_nearest_(node.attributes().mode == ResizeMode::Nearest),
        lane_(isFloat(type_) && !is_nearest_ ? DType::Fp64 : laneOf(node.mode(), type_)),
        channels_(node.output().shape[3]),
        rows_(samplesOf(node, 0)),
        columns_(samplesOf(node, 1)) {}

  int64_t width() const override { return channels_; }

  Value begin(EpilogueBuilder& builder) const override {
    if (!isFloat(type_)) return builder.produced(lane_, is_nearest_ ? rangeOf(type_) : kInt32Range);
    return builder.roundTo(type_, builder.produced(lane_));
  }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    const Tensor& input = *inputs[0];
    const DType element = is_nearest_ || lane_ == DType::Int32 ? input.storage() : lane_;
    const std::byte* data =
        is_nearest_ ? input.data<std::byte>() : workspace.copyOf(input, element);
    const ConvertKernel convert = workspace.kernels.convert(element, lane_);
    const ReduceKernel blend = workspace.kernels.reduce(Reduction::Bilinear, element);
    const int64_t size = sizeOf(element);
    const int64_t pixel_bytes = channels_ * size;
    const int64_t line_bytes = input.dim(2) * pixel_bytes;
    const auto height = std::ssize(rows_);
    const auto length = std::ssize(columns_);

    run.reserveWorkers(input.dim(0) * height * length * (channels_ + 30));
    run.forEachTile(kMaxTileColumns, [&](const Tile& tile, int worker) {
      const int64_t stride = run.strideOf(tile.columns) * sizeOf(lane_);
      for (int64_t i = 0; i < tile.rows; ++i) {
        const int64_t line = (tile.first_row + i) / length;
        const ResizeSample& y = rows_[line % height];
        const ResizeSample& x = columns_[(tile.first_row + i) % length];
        const std::byte* image =
            data + line / height * input.dim(1) * line_bytes + tile.first_column * size;
        std::byte* result = run.producedTile(worker) + i * stride;
        if (is_nearest_) {
          convert({image + y.nearest * line_bytes + x.nearest * pixel_bytes, 0, result, 0, 1,
                   tile.columns},
                  0);
          continue;
        }
        const std::array weights{y.weights[0], y.weights[1], x.weights[0], x.weights[1]};
        blend({.input = image + y.positions[0] * line_bytes + x.positions[0] * pixel_bytes,
               .pixels = 1,
               .channels = tile.columns,
               .rows = 2,
               .columns = 2,
               .row_step = (y.positions[1] - y.positions[0]) * line_bytes,
               .column_step = (x.positions[1] - x.positions[0]) * pixel_bytes,
               .initial = -0.0,
               .results = result,
               .weights = reinterpret_cast<const std::byte*>(weights.data())});
      }
    });
  }

 private:
  static std::vector<ResizeSample> samplesOf(const NodeView& node, size_t index) {
    const ResizeAxis axis(index, node.input(0).shape, integersOf(node.constant(1)),
                          integersOf(node.constant(2)), integersOf(node.constant(3)));
    std::vector<ResizeSample> samples(node.output().shape[index + 1]);
    for (int64_t i = 0; i < std::ssize(samples); ++i)
      samples[i] = sampleAt(axis, i, isFloat(node.output().type));
    return samples;
  }

  DType type_;
  bool is_nearest_;
  DType lane_;
  int64_t channels_;
  std::vector<ResizeSample> rows_;
  std::vector<ResizeSample> columns_;
};

}  // namespace

std::unique_ptr<Anchor> makeResize(const NodeView& node) {
  if (node.attributes().rounds_each_step || !node.hasConstantsFrom(1) ||
      laneOf(node.mode(), node.output().type) == DType::Unknown)
    return nullptr;
  return std::make_unique<Resize>(node);
}

}  // namespace assay::fast
