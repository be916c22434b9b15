// A simulated device for the tests of causes: it runs a small random network, with one operator's
// result replaced.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "cause/errata_evaluator.h"
#include "cause/explain.h"
#include "core/elements.h"
#include "core/shape.h"
#include "diff/diff.h"
#include "tests/support/random_graph.h"
#include "tests/support/test_support.h"

namespace assay::test {

/// Values stay well within their types' ranges, so that a fault in any operator shows.
class LiveNetwork {
 public:
  LiveNetwork(uint64_t seed, DType type) : random(seed), type_(type) {
    const Shape shape{1, random.between(7, 9), random.between(7, 9), random.between(5, 10)};
    Value x = random.input(elements(type, shape, 127));
    x = clamp(requantize(convolve(Op::Conv2d, x, random.between(18, 22))));
    x = pool(Op::MaxPool2d, requantize(convolve(Op::DepthwiseConv2d, x, 0)));
    x = pool(Op::AvgPool2d, isFloat(type) ? gate(x) : lookUp(x));
    random.output(requantize(multiply(x)));
    graph = random.graph();
  }

  std::vector<Tensor> otherInputs() { return {elements(type_, random.inputs()[0].shape(), 127)}; }

  RandomGraph random;
  Graph graph;

 private:
  using Value = RandomGraph::Value;

  DType sumType() const { return isFloat(type_) ? type_ : DType::Int32; }

  /// Floats are 127 times smaller, and use all their bits.
  Tensor elements(DType type, const Shape& shape, int64_t limit) {
    constexpr int64_t kSteps = 1 << 20;
    std::vector<double> values(elementCount(shape));
    for (double& value : values) {
      value = isFloat(type) ? static_cast<double>(random.between(-limit * kSteps, limit * kSteps)) /
                                  (127.0 * kSteps)
                            : static_cast<double>(random.between(-limit, limit));
    }
    return isFloat(type) ? reals(type, shape, values)
                         : ints(type, shape, {values.begin(), values.end()});
  }
  Value constant(DType type, const Shape& shape, int64_t limit) {
    return random.constant(elements(type, shape, limit));
  }
  Value zeroPoint(DType type) {
    const int64_t value =
        type == DType::Int8 ? random.between(2, 20) * random.pick({-1, -1, 1}) : 0;
    return random.constant(filled(type, {1}, static_cast<double>(value)));
  }

  /// A 3x3 window. Returns the result's shape.
  Shape placeWindow(const Value& x, int64_t channels, Attributes& attributes, bool may_stride) {
    Shape shape{1, 0, 0, channels};
    for (const int axis : {1, 2}) {
      const int64_t stride = may_stride ? random.between(1, 2) : 1;
      const int64_t after = stride == 1 ? random.between(0, 1) : x.shape[axis] % 2;
      attributes.stride.push_back(stride);
      attributes.pad.insert(attributes.pad.end(), {1, after});
      shape[axis] = (x.shape[axis] + after - 2) / stride + 1;
    }
    return shape;
  }

  Value convolve(Op op, const Value& x, int64_t channels) {
    const int64_t depth = x.shape[3];
    const int64_t multiplier = random.between(1, 2);
    const bool is_dense = op == Op::Conv2d;
    Attributes attributes{.dilation = {1, 1},
                          .acc_type = isFloat(type_) ? DType::Fp32 : DType::Int32};
    const Shape shape =
        placeWindow(x, is_dense ? channels : depth * multiplier, attributes, is_dense);
    const Shape weights = is_dense ? Shape{channels, 3, 3, depth} : Shape{3, 3, depth, multiplier};
    return random.add(op,
                      {x, constant(type_, weights, is_dense ? 50 : 127),
                       constant(sumType(), {shape[3]}, isFloat(type_) ? 127 : 5000),
                       zeroPoint(type_), zeroPoint(type_)},
                      sumType(), shape, attributes);
  }

  Value requantize(const Value& x) {
    if (isFloat(type_)) return x;
    // Short multipliers give ties, and a shift just past 31 makes double rounding matter.
    Shape multipliers(x.shape.back());
    const bool is_short = random.oneIn(2);
    for (int64_t& multiplier : multipliers) {
      multiplier = is_short ? random.between(2, 3) << 29 : random.between(1 << 30, INT32_MAX);
    }
    const Shape length{x.shape.back()};
    const Attributes attributes{
        .scale32 = true,
        .rounding_mode = random.pick({RoundingMode::SingleRound, RoundingMode::DoubleRound}),
        .per_channel = true};
    return random.add(
        Op::Rescale,
        {x, random.constant(ints(DType::Int32, length, multipliers)),
         random.constant(filled(DType::Int8, length, 38)), zeroPoint(x.type), zeroPoint(type_)},
        type_, x.shape, attributes);
  }

  Value clamp(const Value& x) {
    const double unit = isFloat(type_) ? 1.0 / 32 : 1;
    return random.add(Op::Clamp, {x}, type_, x.shape,
                      {.min_val = -100 * unit, .max_val = 120 * unit});
  }

  Value pool(Op op, const Value& x) {
    Attributes attributes{.kernel = {3, 3},
                          .acc_type = isFloat(type_) ? DType::Fp32 : DType::Int32};
    const Shape shape = placeWindow(x, x.shape[3], attributes, false);
    if (op == Op::MaxPool2d) return random.add(op, {x}, type_, shape, attributes);
    return random.add(op, {x, zeroPoint(type_), zeroPoint(type_)}, type_, shape, attributes);
  }

  Value lookUp(const Value& x) {
    return random.add(Op::Table, {x, constant(type_, {256}, 127)}, type_, x.shape);
  }

  Value gate(const Value& x) {
    const Value less = random.add(
        Op::Sub, {x, constant(type_, {1, x.shape[1], 1, x.shape[3]}, 127)}, type_, x.shape);
    const Value shift = random.constant(filled(DType::Int8, {1}, 0));
    return random.add(Op::Mul, {less, constant(type_, x.shape, 30), shift}, type_, x.shape);
  }

  Value multiply(const Value& x) {
    const Shape rows{1, x.shape[1] * x.shape[2], x.shape[3]};
    const Value a =
        random.add(Op::Reshape, {x, random.constant(ints(DType::Shape, {3}, rows))}, type_, rows);
    const DType type = isFloat(type_) ? DType::Fp32 : DType::Int32;
    return random.add(
        Op::Matmul, {a, constant(type_, {1, rows[2], 12}, 127), zeroPoint(type_), zeroPoint(type_)},
        type, {1, rows[1], 12});
  }

  DType type_;
};

/// What an injected fault sees of the operator that it strikes.
struct Strike {
  const Node& node;
  const std::vector<Tensor>& in;
  /// A copy of the right result, to be spoilt.
  DeviceTensor& out;
  /// The dumped tensors so far.
  const std::vector<Tensor>& earlier;
  RandomGraph& random;
};
using Injection = std::function<void(const Strike&)>;

enum class Dumping : uint8_t { Everything, Fused };

class SimulatedDevice : public DeviceRun {
 public:
  /// The fault strikes the first node of each operator in `ops`.
  SimulatedDevice(const Graph& graph, RandomGraph& random, std::vector<Op> ops,
                  const Injection& inject, Dumping dumping = Dumping::Everything,
                  const std::vector<Tensor>& inputs = {})
      : model_(graph, {.threads = 1}), inputs_(inputs.empty() ? random.inputs() : inputs) {
    REQUIRE(model_.status() == GraphStatus::Valid);
    const LinkedBlock& block = model_.traverser().linked();
    std::vector<Tensor> values(block.tensors.size());
    for (size_t i = 0; i < inputs_.size(); ++i) values[block.inputs[i]] = inputs_[i];
    NodeEvaluator kernels({.threads = 1});
    std::vector<Tensor> earlier;
    for (const NodeId id : block.order) {
      const Node& node = block.node(id);
      const TensorId result = block.nodes[id].outputs[0];
      values[result] = block.tensor(result).value;
      if (values[result]) continue;
      std::vector<Tensor> in;
      for (const TensorId input : block.nodes[id].inputs) in.push_back(values[input]);
      DeviceTensor out{kernels.evaluate(block, id, in).outputs[0].clone()};
      if (std::erase(ops, node.op) > 0) inject({node, in, out, earlier, random});
      values[result] = out.values;
      const bool ends_fusion =
          node.op == Op::Clamp || node.op == Op::AvgPool2d || node.op == Op::MaxPool2d;
      if (dumping == Dumping::Fused && !ends_fusion && !block.tensors[result].is_output) continue;
      earlier.push_back(out.values);
      tensors_[node.outputs[0]] = std::move(out);
    }
  }

  bool has(const TensorKey& key) const override { return tensors_.contains(key.path); }
  DeviceTensor load(const TensorKey& key) const override { return tensors_.at(key.path); }

  void forEachOrigin(const std::function<void(const Origin&)>& visit) {
    const DiffOptions options{.model = {.threads = 1}, .on_origin = visit};
    REQUIRE(diffRun(model_, inputs_, *this, options).status == GraphStatus::Valid);
  }

  std::vector<Explanation> explanations() {
    std::vector<Explanation> all;
    Explainer explainer;
    forEachOrigin([&](const Origin& origin) { all.push_back(explainer.explain(origin)); });
    return all;
  }

  /// How many dumped tensors are not what a device with these errata gives.
  int64_t failuresUnder(const Errata& errata) {
    DiffOptions options{.model = {.threads = 1}};
    options.known_faults = std::make_shared<ErrataEvaluator>(errata);
    return std::ranges::count_if(
        diffRun(model_, inputs_, *this, options).tensors, [](const TensorFinding& tensor) {
          return tensor.state == TensorState::Origin || tensor.state == TensorState::Undecidable;
        });
  }

 private:
  Model model_;
  std::vector<Tensor> inputs_;
  std::map<std::string, DeviceTensor> tensors_;
};

/// The explanations for one fault in the first such operator of a random network.
inline std::vector<Explanation> explainFault(uint64_t seed, DType type, std::vector<Op> ops,
                                             const Injection& inject,
                                             Dumping dumping = Dumping::Everything) {
  LiveNetwork network(seed, type);
  return SimulatedDevice(network.graph, network.random, std::move(ops), inject, dumping)
      .explanations();
}

/// Replaces each element by a function of its index and its value.
inline void mapValues(Tensor& tensor, const std::function<double(int64_t, double)>& map) {
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = map(i, realAt(tensor, i));
    isFloat(tensor.type()) ? setReal(tensor, i, value)
                           : setInteger(tensor, i, static_cast<int64_t>(value));
  }
}

}  // namespace assay::test
