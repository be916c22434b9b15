#include "prove/gradient.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/elements.h"
#include "core/shape.h"
#include "ops/range_context.h"
#include "ops/window.h"
#include "ops/window_checks.h"

namespace assay {
namespace {

/// How often a step that breaks a REQUIRE is shortened before the slope is given up.
constexpr int kMaxShortenings = 4;

/// The elements, each moved by a share of the range but kept inside it.
Tensor moved(const Tensor& tensor, const Range& range, double share) {
  std::vector<double> values = realsOf(tensor);
  const double width = range.high() - range.low();
  for (double& value : values) {
    // The range of a float is often all finite values, which says nothing about its scale.
    const double step =
        range.is_real ? share * std::min(width, 4 * std::max(std::abs(value), 1.0))
                      : std::copysign(std::max(std::round(std::abs(share) * width), 1.0), share);
    if (std::isfinite(value)) value = std::clamp(value + step, range.low(), range.high());
  }
  if (range.is_real) return tensorOfReals(tensor.type(), tensor.shape(), values);
  std::vector<int64_t> integers(values.size());
  std::ranges::transform(values, integers.begin(), [](double value) {
    return static_cast<int64_t>(std::clamp(value, -0x1p62, 0x1p62));
  });
  return tensorOfIntegers(tensor.type(), tensor.shape(), integers);
}

}  // namespace

/// Passes the slopes of one node's first result on to its operands.
class Gradient::Step {
 public:
  Step(Gradient& owner, NodeId id, const std::vector<Tensor>& values, std::vector<Slopes>& slopes)
      : owner_(owner),
        id_(id),
        node_(owner.block_.node(id)),
        def_(defOf(node_)),
        ids_(owner.block_.nodes[id].inputs),
        result_(owner.block_.tensor(owner.block_.nodes[id].outputs[0])),
        incoming_(std::move(slopes[owner.block_.nodes[id].outputs[0]])),
        slopes_(slopes) {
    for (const TensorId operand : ids_) operands_.push_back(values[operand]);
  }

  void run(double share) {
    if (!std::ranges::all_of(operands_, &Tensor::operator bool)) return;
    switch (def_.family) {
      case Family::Elementwise:
        for (size_t i = 0; i < operands_.size(); ++i) {
          if (isData(def_.input(i).role)) elementwise(i, share);
        }
        return;
      case Family::Convolution: return convolution();
      case Family::Pool: return pool();
      case Family::MatrixProduct: return matrixProduct();
      case Family::Reduction: return reduction();
      case Family::Resize: return resize();
      case Family::DataLayout:
      case Family::GatherScatter:
      case Family::Identity: return movement();
      default: return;
    }
  }

 private:
  /// Null if the operand does not depend on an input.
  double* slopesOf(size_t operand) {
    if (!owner_.varies_[ids_[operand]]) return nullptr;
    slopes_[ids_[operand]].resize(operands_[operand].size());
    return slopes_[ids_[operand]].data();
  }

  template <class Visit>
  void forEachSlope(Visit visit) const {
    for (int64_t i = 0; i < std::ssize(incoming_); ++i) {
      if (incoming_[i] != 0) visit(i, incoming_[i]);
    }
  }

  /// A factor's elements less its zero point, if the slopes of the other factor are wanted.
  std::vector<double> factor(size_t operand, const double* other_slopes) const {
    if (other_slopes == nullptr) return {};
    std::vector<double> values = realsOf(operands_[operand]);
    const double zero_point = realAt(operands_[def_.zeroPointOf(operand).value()], 0);
    for (double& value : values) value -= zero_point;
    return values;
  }

  /// The moved operand and the result that it gives. A step across an overflow would turn the slope
  /// round, so it is shortened until the node is VALID.
  std::pair<Tensor, Tensor> probe(size_t operand, double share) const {
    std::vector<Tensor> operands = operands_;
    for (int attempt = 0;; ++attempt, share /= 4) {
      const bool is_last = attempt == kMaxShortenings;
      operands[operand] = is_last ? operands_[operand]
                                  : moved(operands_[operand], owner_.ranges_[ids_[operand]], share);
      const NodeResult result = owner_.evaluator_.evaluate(owner_.block_, id_, operands);
      if (is_last || result.status == GraphStatus::Valid)
        return {operands[operand], result.outputs[0]};
    }
  }

  void elementwise(size_t operand, double share) {
    double* slopes = slopesOf(operand);
    if (slopes == nullptr || !owner_.ranges_[ids_[operand]].hasNumbers()) return;
    const auto up = probe(operand, share);
    const auto down = probe(operand, -share);
    if (!up.second || !down.second) return;
    const std::vector<int32_t> sources = broadcastCells(operands_[operand].shape(), result_.shape);
    forEachSlope([&](int64_t i, double incoming) {
      const double slope = (realAt(up.second, i) - realAt(down.second, i)) /
                           (realAt(up.first, sources[i]) - realAt(down.first, sources[i]));
      if (std::isfinite(slope)) slopes[sources[i]] += incoming * slope;
    });
  }

  /// Calls `visit(slope, input element, weight element)` for the products that `products` lists.
  template <class Products>
  void sumOfProducts(Products products) {
    const size_t weight = def_.inputIndex(Role::Weight);
    double* input_slopes = slopesOf(0);
    double* weight_slopes = slopesOf(weight);
    const std::vector<double> inputs = factor(0, weight_slopes);
    const std::vector<double> weights = factor(weight, input_slopes);
    forEachSlope([&](int64_t i, double incoming) {
      products(i, [&](int64_t x, int64_t w) {
        if (input_slopes != nullptr) input_slopes[x] += incoming * weights[w];
        if (weight_slopes != nullptr) weight_slopes[w] += incoming * inputs[x];
      });
    });
  }

  void convolution() {
    const Tensor& weights = operands_[def_.inputIndex(Role::Weight)];
    const Window::Axes axes = windowAxesOf(node_.op, node_.attributes, operands_[0].shape(),
                                           result_.shape, weights.shape());
    const int64_t depth = operands_[0].shape().back();
    const int64_t channels = result_.shape.back();
    const int64_t terms = weights.size() / channels;
    sumOfProducts([&](int64_t i, const auto& product) {
      const int64_t channel = i % channels;
      Window(axes, i / channels).forEachTap([&](int64_t pixel, int64_t tap) {
        if (def_.window.kind == WindowDef::Kind::Depthwise)
          return product(pixel * depth + channel / (channels / depth), tap * channels + channel);
        for (int64_t c = 0; c < depth; ++c)
          product(pixel * depth + c, channel * terms + tap * depth + c);
      });
    });
    const size_t bias = def_.inputIndex(Role::Bias);
    if (double* slopes = slopesOf(bias))
      forEachSlope([&](int64_t i, double slope) { slopes[i % operands_[bias].size()] += slope; });
  }

  void matrixProduct() {
    const auto batch_of = [](const Shape& shape) { return Shape(shape.begin(), shape.end() - 2); };
    const auto a_of = broadcastCells(batch_of(operands_[0].shape()), batch_of(result_.shape));
    const auto b_of = broadcastCells(batch_of(operands_[1].shape()), batch_of(result_.shape));
    const int64_t height = result_.shape.end()[-2];
    const int64_t width = result_.shape.back();
    const int64_t depth = operands_[0].shape().back();
    const bool is_transposed = node_.op == Op::MatmulT;
    sumOfProducts([&](int64_t i, const auto& product) {
      const int64_t batch = i / (height * width);
      const int64_t x = i % width;
      for (int64_t c = 0; c < depth; ++c) {
        product((a_of[batch] * height + i / width % height) * depth + c,
                b_of[batch] * depth * width + (is_transposed ? x * depth + c : c * width + x));
      }
    });
  }

  void pool() {
    double* slopes = slopesOf(0);
    if (slopes == nullptr) return;
    const Window::Axes axes = windowAxesOf(node_.op, windowAttributes(node_, operands_),
                                           operands_[0].shape(), result_.shape);
    const int64_t channels = result_.shape.back();
    forEachSlope([&](int64_t i, double incoming) {
      const Window window(axes, i / channels);
      window.forEachTap([&](int64_t pixel, int64_t) {
        slopes[pixel * channels + i % channels] +=
            incoming / static_cast<double>(window.tapCount());
      });
    });
  }

  void reduction() {
    double* slopes = slopesOf(0);
    if (slopes == nullptr) return;
    const AxisSplit split = splitAt(operands_[0].shape(), static_cast<int>(node_.attributes.axis));
    const bool is_sum = node_.op == Op::ReduceSum;
    const double weight = is_sum ? 1 : 1 / static_cast<double>(split.length);
    forEachSlope([&](int64_t i, double incoming) {
      for (int64_t k = 0; k < split.length; ++k)
        slopes[(i / split.inner * split.length + k) * split.inner + i % split.inner] +=
            incoming * weight;
    });
  }

  /// To the pixels around the same place in the image.
  void resize() {
    double* slopes = slopesOf(0);
    if (slopes == nullptr) return;
    const Shape& from = operands_[0].shape();
    forEachSlope([&](int64_t i, double incoming) {
      const Shape at = coordinatesOf(i, result_.shape);
      const auto near = [&](size_t axis, int64_t offset) {
        return std::clamp<int64_t>(at[axis] * from[axis] / result_.shape[axis] + offset, 0,
                                   from[axis] - 1);
      };
      for (int64_t k = 0; k < 9; ++k) {
        const int64_t pixel = (at[0] * from[1] + near(1, k / 3 - 1)) * from[2] + near(2, k % 3 - 1);
        slopes[pixel * from[3] + at[3]] += incoming / 9;
      }
    });
  }

  void movement() {
    std::vector<Tensor> numbered = operands_;
    // The number of each operand's first element. 0 is left for a GATHER that is out of range.
    std::vector<int32_t> firsts;
    int32_t next = 1;
    for (size_t i = 0; i < numbered.size(); ++i) {
      firsts.push_back(next);
      if (!isData(def_.input(i).role)) continue;
      numbered[i] = Tensor::zeros(DType::Int32, operands_[i].shape());
      std::iota(numbered[i].mutableData<int32_t>(),
                numbered[i].mutableData<int32_t>() + numbered[i].size(), next);
      next += static_cast<int32_t>(numbered[i].size());
    }
    const TensorDecl* declared = &result_;
    const Tensor sources = moveNumbers(node_, numbered, {&declared, 1}, owner_.environment_)[0];
    forEachSlope([&](int64_t i, double incoming) {
      const int32_t source = sources.data<int32_t>()[i];
      if (source == 0) return;
      const size_t operand = std::ranges::upper_bound(firsts, source) - firsts.begin() - 1;
      if (double* slopes = slopesOf(operand)) slopes[source - firsts[operand]] += incoming;
    });
  }

  Gradient& owner_;
  NodeId id_;
  const Node& node_;
  const OpDef& def_;
  const std::vector<TensorId>& ids_;
  const TensorDecl& result_;
  const Slopes incoming_;
  std::vector<Slopes>& slopes_;
  std::vector<Tensor> operands_;
};

Gradient::Gradient(const LinkedBlock& block, const std::vector<Range>& ranges,
                   const Options& options, Edition edition)
    : block_(block),
      ranges_(ranges),
      evaluator_(options, edition),
      environment_{.buffers = BufferPool(options.max_memory), .edition = edition},
      varies_(block.tensors.size(), false) {
  for (const TensorId input : block.inputs) varies_[input] = true;
  for (const NodeId id : block.order) {
    const LinkedNode& node = block.nodes[id];
    const bool varies = std::ranges::any_of(node.inputs, [&](TensorId x) { return varies_[x]; });
    for (const TensorId output : node.outputs)
      varies_[output] = varies && !block.tensor(output).is_variable;
  }
}

std::vector<Slopes> Gradient::of(TensorId tensor, int64_t element,
                                 const std::vector<Tensor>& values, double share) {
  std::vector<Slopes> slopes(block_.tensors.size());
  if (varies_[tensor]) {
    slopes[tensor].resize(values[tensor].size());
    slopes[tensor][element] = 1;
  }
  for (size_t position = block_.order.size(); position-- > 0;) {
    const NodeId id = block_.order[position];
    const std::vector<TensorId>& outputs = block_.nodes[id].outputs;
    if (outputs.size() == 1 && !slopes[outputs[0]].empty())
      Step(*this, id, values, slopes).run(share);
  }
  std::vector<Slopes> by_input;
  by_input.reserve(block_.inputs.size());
  for (const TensorId input : block_.inputs) by_input.push_back(std::move(slopes[input]));
  return by_input;
}

}  // namespace assay
