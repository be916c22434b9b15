// CONV2D, CONV3D and TRANSPOSE_CONV2D as matrix products. Their rows are never written out: they
// are read in segments from a padded image.
#include <algorithm>
#include <cstring>

#include "core/shape.h"
#include "fast/anchor.h"
#include "fast/matrix_product.h"
#include "fast/winograd.h"

namespace assay::fast {
namespace {

struct Extent : WindowAxis {
  int64_t pad_after = 0;

  int64_t padded() const { return pad_before + input + pad_after; }
};
/// Depth, height and width.
using Extents = std::array<Extent, 3>;

Extents extentsOf(const NodeView& node) {
  const Window::Axes axes = node.windowAxes();
  const std::vector<int64_t>& pad = node.attributes().pad;
  return {{{axes[0], pad.size() > 4 ? pad[1] : 0},
           {axes[1], pad[pad.size() - 3]},
           {axes[2], pad.back()}}};
}

/// The input, converted and padded. Strides count bytes.
struct Image {
  const std::byte* data;
  int64_t batch_stride;
  std::array<int64_t, 3> strides;
  bool has_padding;
};

class Convolution : public Anchor {
 public:
  Convolution(const NodeView& node, const ProductSum& sum, const Kernels& kernels)
      : sum_(sum),
        format_(sum, kernels),
        extents_(extentsOf(node)),
        batch_(node.input(0).shape[0]),
        depth_(node.input(0).shape.back()),
        channels_(node.output().shape.back()) {}

  int64_t width() const override { return channels_; }
  Value begin(EpilogueBuilder& builder) const override { return sum_.begin(builder); }

  /// Padding of any size is legal, and may dwarf the tensors.
  bool hasModestPadding() const {
    int64_t padded = 1;
    int64_t input = 1;
    for (const Extent& extent : imageExtents()) {
      padded = saturatingMultiply(padded, extent.padded());
      input *= extent.input;
    }
    constexpr int64_t kAlwaysModest = 1 << 18;
    return padded <= 4 * input + kAlwaysModest / (batch_ * depth_);
  }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    const Tensor& weights = *inputs[1];
    MatrixProduct product{.weights = weights.data<std::byte>(),
                          .weight_type = elementTypeOf(weights.storage()),
                          .columns = channels_,
                          .bias = sum_.bias(inputs, workspace)};
    if (product.bias == nullptr) return run.fail();
    const int64_t pixels = batch_ * extents_[0].output * extents_[1].output * extents_[2].output;
    const int workers = run.reserveWorkers(
        cyclesOf(saturatingMultiply(pixels, weights.size()), format_, workspace.kernels));
    const Image image = imageOf(*inputs[0], workspace);
    product.has_padding = image.has_padding;
    convolve(image, product, workers, run, workspace);
  }

 protected:
  virtual Extents imageExtents() const { return extents_; }

  virtual void convolve(const Image& image, MatrixProduct& product, int workers, EpilogueRun& run,
                        Workspace& workspace) const {
    product.input = image.data;
    product.row_grid[3] = {batch_, image.batch_stride};
    for (size_t i = 0; i < 3; ++i) {
      const Extent& extent = extents_[i];
      product.row_grid[2 - i] = {extent.output,
                                 extent.output > 1 ? extent.stride * image.strides[i] : 0};
    }
    // Neighbouring taps of a row make one segment.
    const int64_t taps_together = extents_[2].dilation == 1 ? extents_[2].kernel : 1;
    product.segment_length = taps_together * depth_;
    const auto offset = [&](size_t axis, int64_t tap) {
      return tap * extents_[axis].dilation * image.strides[axis];
    };
    for (int64_t z = 0; z < extents_[0].kernel; ++z) {
      for (int64_t y = 0; y < extents_[1].kernel; ++y) {
        for (int64_t x = 0; x < extents_[2].kernel; x += taps_together) {
          product.segments.push_back(offset(0, z) + offset(1, y) + offset(2, x));
        }
      }
    }
    multiply(product, format_, workers, run, workspace);
  }

  ProductSum sum_;
  GemmFormat format_;
  Extents extents_;
  int64_t batch_;
  int64_t depth_;
  int64_t channels_;

 private:
  Image imageOf(const Tensor& input, Workspace& workspace) const {
    const auto [deep, high, wide] = imageExtents();
    const int64_t pixel = depth_ * sizeOf(format_.element);
    const int64_t line = wide.padded() * pixel;
    const int64_t plane = high.padded() * line;
    Image image{nullptr, deep.padded() * plane, {plane, line, pixel}};
    image.has_padding = image.batch_stride != deep.input * high.input * wide.input * pixel;
    if (!image.has_padding && format_.lane != DType::Int32) {
      image.data = workspace.elementsOf(input, format_.element, format_.input_offset);
      return image;
    }

    const int64_t bytes = batch_ * image.batch_stride;
    std::byte* data = workspace.allocate(bytes);
    if (image.has_padding) std::memset(data, static_cast<int>(format_.zero), bytes);
    const ConvertKernel convert = workspace.kernels.convert(input.storage(), format_.element);
    const int64_t input_line = wide.input * depth_ * sizeOf(input.storage());
    std::byte* const corner =
        data + deep.pad_before * plane + high.pad_before * line + wide.pad_before * pixel;
    for (int64_t i = 0; i < batch_ * deep.input; ++i) {
      convert({input.data<std::byte>() + i * high.input * input_line, input_line,
               corner + i / deep.input * image.batch_stride + i % deep.input * plane, line,
               high.input, wide.input * depth_},
              format_.input_offset);
    }
    image.data = data;
    return image;
  }
};

class WinogradConvolution : public Convolution {
 public:
  using Convolution::Convolution;

  bool suits() const {
    const auto is_three_in_a_row = [](const Extent& e) {
      return e.kernel == 3 && e.stride == 1 && e.dilation == 1 && e.output > 1;
    };
    const auto& [deep, high, wide] = extents_;
    return deep.padded() == 1 && is_three_in_a_row(high) && is_three_in_a_row(wide) &&
           suitsWinograd(sum_, format_, batch_ * high.output * wide.output, depth_, channels_);
  }

 private:
  Extents imageExtents() const override {
    Extents extents = extents_;
    for (const size_t axis : {1U, 2U}) extents[axis].pad_after += extents[axis].output % 2;
    return extents;
  }

  void convolve(const Image& image, MatrixProduct& product, int workers, EpilogueRun& run,
                Workspace& workspace) const override {
    product.input = image.data;
    convolveByWinograd({batch_, extents_[1].output, extents_[2].output, image.batch_stride,
                        image.strides[1], image.strides[2]},
                       product, format_, workers, run, workspace);
  }
};

/// The outputs of one axis whose positions leave the same remainder by the stride. They all meet
/// the same taps, and each next one meets them one input further on.
struct Phase {
  Phase(const Extent& extent, int64_t first)
      : first_output(first), outputs(ceilDivide(extent.output - first, extent.stride)) {
    first_input = floorDivide(first - extent.pad_before, extent.stride);
    first_tap = first - extent.pad_before - first_input * extent.stride;
    taps = ceilDivide(extent.kernel - first_tap, extent.stride);
  }

  int64_t first_output;
  int64_t outputs;
  /// What the first output meets first. Each later tap meets the input before.
  int64_t first_input;
  int64_t first_tap;
  int64_t taps;
};

/// Each pair of phases is a convolution of its own, with a part of the weights.
class TransposedConvolution : public Convolution {
 public:
  using Convolution::Convolution;

  bool hasTapsInEveryPhase() const {
    return std::ranges::all_of(extents_, [](const Extent& e) { return e.stride <= e.kernel; });
  }

 private:
  Extents imageExtents() const override {
    Extents extents = extents_;
    for (Extent& e : extents) {
      const int64_t lowest = floorDivide(-e.pad_before - (e.kernel - 1), e.stride);
      const int64_t highest = floorDivide(e.output - 1 - e.pad_before, e.stride);
      e.pad_before = std::max<int64_t>(-lowest, 0);
      e.pad_after = std::max<int64_t>(highest - (e.input - 1), 0);
    }
    return extents;
  }

  void convolve(const Image& image, MatrixProduct& product, int workers, EpilogueRun& run,
                Workspace& workspace) const override {
    const auto& [deep, high, wide] = extents_;
    const Extents padding = imageExtents();
    const auto [plane, line, pixel] = image.strides;
    const std::byte* const all_weights = product.weights;
    const int64_t tap_bytes = depth_ * sizeOf(product.weight_type);
    std::byte* const weights = workspace.allocate(channels_ * ceilDivide(high.kernel, high.stride) *
                                                  ceilDivide(wide.kernel, wide.stride) * tap_bytes);
    product.weights = weights;
    product.segment_length = depth_;

    for (int64_t first_y = 0; first_y < std::min(high.stride, high.output); ++first_y) {
      for (int64_t first_x = 0; first_x < std::min(wide.stride, wide.output); ++first_x) {
        const Phase y(high, first_y);
        const Phase x(wide, first_x);
        const int64_t taps = y.taps * x.taps;
        product.segments.clear();
        for (int64_t tap = 0; tap < taps; ++tap) {
          const int64_t down = tap / x.taps;
          const int64_t across = tap % x.taps;
          product.segments.push_back(-down * line - across * pixel);
          const int64_t source =
              (y.first_tap + down * high.stride) * wide.kernel + x.first_tap + across * wide.stride;
          for (int64_t c = 0; c < channels_ && !workspace.isPrepared(); ++c) {
            std::memcpy(weights + (c * taps + tap) * tap_bytes,
                        all_weights + (c * high.kernel * wide.kernel + source) * tap_bytes,
                        tap_bytes);
          }
        }
        product.input = image.data + (padding[1].pad_before + y.first_input) * line +
                        (padding[2].pad_before + x.first_input) * pixel;
        product.row_grid = {
            {{x.outputs, pixel}, {y.outputs, line}, {batch_, image.batch_stride}, {1, 0}}};
        product.result_grid = Grid{{{x.outputs, wide.stride},
                                    {y.outputs, high.stride * wide.output},
                                    {batch_, high.output * wide.output},
                                    {1, 0}}};
        product.first_result_row = y.first_output * wide.output + x.first_output;
        Workspace phase_workspace = workspace.nested();
        multiply(product, format_, workers, run, phase_workspace);
      }
    }
  }
};

}  // namespace

std::unique_ptr<Anchor> makeConvolution(const NodeView& node, const Kernels& kernels) {
  const Shape& weights = node.input(1).shape;
  const auto sum = ProductSum::of(node, elementCount(weights) / weights[0]);
  if (!sum) return nullptr;
  std::unique_ptr<Convolution> convolution;
  if (node.op() == Op::TransposeConv2d) {
    auto transposed = std::make_unique<TransposedConvolution>(node, *sum, kernels);
    if (!transposed->hasTapsInEveryPhase()) return nullptr;
    convolution = std::move(transposed);
  } else if (auto winograd = std::make_unique<WinogradConvolution>(node, *sum, kernels);
             winograd->suits()) {
    convolution = std::move(winograd);
  } else {
    convolution = std::make_unique<Convolution>(node, *sum, kernels);
  }
  if (!convolution->hasModestPadding()) return nullptr;
  return convolution;
}

}  // namespace assay::fast
