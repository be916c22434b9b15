// Pools, convolutions and FULLY_CONNECTED.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "legacy/upgrades.h"
#include "ops/window.h"

namespace assay {
namespace {

constexpr Rule kBiasLength{"bias-length", CheckKind::ErrorIf,
                           "the bias has {found} entries, but the output has {channels} channels"};
constexpr Rule kPadOverKernel{"pad-over-kernel", CheckKind::ErrorIf,
                              "a pad of {pad} is not less than the kernel's {kernel}"};

enum Input : uint8_t { kInput, kWeight, kBias };

/// A pool or convolution on its way to today's form. A pool has no weight.
struct Windowed {
  TensorDecl input;
  TensorDecl weight;
  Attributes attributes;
};

bool checkList(NodeUpgrade& node, std::string_view name, const std::vector<int64_t>& list,
               size_t length, int64_t lowest) {
  if (!node.checkLength(name, list.size(), length)) return false;
  const int64_t least = std::ranges::min(list);
  return !node.failIf(least < lowest, old_rule::kRange, name, least, lowest, INT32_MAX);
}

/// The ranks, the bias and the channels of a convolution or FULLY_CONNECTED.
bool checkOperands(NodeUpgrade& node, size_t rank, bool is_depthwise = false) {
  // A FULLY_CONNECTED cannot be rewritten without its ranks.
  if (node.hasDynamicShapes() && rank > 2) return true;
  node.checkRank("the input", node.input(kInput), rank);
  node.checkRank("the weight", node.input(kWeight), rank);
  node.checkRank("the bias", node.input(kBias), 1);
  node.checkRank("the output", node.output(), rank);
  if (node.hasFailed() || node.hasDynamicShapes()) return !node.hasFailed();
  const Shape& input = node.input(kInput).shape;
  const Shape& weight = node.input(kWeight).shape;
  const Shape& output = node.output().shape;
  const int64_t channels = is_depthwise ? weight[2] * weight[3] : weight[0];
  node.checkDimension("the batch size", input[0], "the input", output[0], "the output");
  node.checkDimension("the number of input channels", input.back(), "the input",
                      is_depthwise ? weight[2] : weight.back(), "the weight");
  node.checkDimension("the number of output channels", channels, "the weight", output.back(),
                      "the output");
  const int64_t biases = node.input(kBias).shape[0];
  node.failIf(biases != channels && (node.isVersion023() || biases != 1), kBiasLength, biases,
              channels);
  return !node.hasFailed();
}

/// For a convolution of 2021 none of whose windows touches the input, which 1.0 cannot say: one
/// that adds nothing to the bias either.
void keepOnlyBias(NodeUpgrade& node, Windowed& conv) {
  const Shape& output = node.output().shape;
  const size_t axes = output.size() - 2;
  Shape input(output.size(), 1);
  Shape weight(output.size(), 1);
  input.front() = output.front();
  (node.op() == Op::DepthwiseConv2d ? weight.back() : weight.front()) = output.back();
  conv.input = node.filled("no_input", conv.input.type, 0, input);
  conv.weight =
      node.filled("no_weight", conv.weight.type, static_cast<double>(node.old().other_zp), weight);
  conv.attributes.stride = conv.attributes.dilation = Shape(axes, 1);
  conv.attributes.pad.assign(2 * axes, 0);
  for (size_t axis = 0; axis < axes; ++axis)
    conv.attributes.pad[2 * axis + 1] = output[axis + 1] - 1;
}

/// In 2021 the last stride need not end at the edge. What no window reaches is taken off the
/// padding, and then off the input.
void makeStridesExact(NodeUpgrade& node, Windowed& op) {
  Attributes& a = op.attributes;
  const bool is_pool = node.inputs().size() == 1;
  const size_t axes = op.input.shape.size() - 2;
  checkList(node, "stride", a.stride, axes, 1);
  checkList(node, "padding", a.pad, 2 * axes, 0);
  is_pool ? checkList(node, "kernel", a.kernel, axes, 1)
          : checkList(node, "dilation", a.dilation, axes, 1);
  if (node.hasFailed()) return;

  const Shape kernel = kernelSizeOf(node.op(), a, op.weight.shape);
  Shape output = op.input.shape;
  if (!is_pool) output.back() = node.output().shape.back();
  Shape kept = op.input.shape;
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t before = a.pad[2 * axis];
    int64_t& after = a.pad[2 * axis + 1];
    const int64_t larger = std::max(before, after);
    node.failIf(is_pool && larger >= kernel[axis], kPadOverKernel, larger, kernel[axis]);
    const int64_t reach = (kernel[axis] - 1) * (is_pool ? 1 : a.dilation[axis]) + 1;
    const int64_t span = kept[axis + 1] + before + after - reach;
    const int64_t steps = floorDivide(span, a.stride[axis]);
    output[axis + 1] = steps + 1;
    after -= span - steps * a.stride[axis];
    kept[axis + 1] += std::min<int64_t>(after, 0);
    after = std::max<int64_t>(after, 0);
  }
  if (node.hasFailed() || !node.checkOutputShape("the window", output) || !node.checkNotEmpty())
    return;
  if (std::ranges::min(kept) < 1) return keepOnlyBias(node, op);
  op.input = node.slice("reached", op.input, Shape(kept.size(), 0), kept);
}

/// A convolution may skip its padding or multiply it, which differ only for a weight that is not
/// finite. The old models multiply, so that stored results have NaN there.
void multiplyPadding(NodeUpgrade& node, Windowed& conv) {
  std::vector<int64_t>& pad = conv.attributes.pad;
  Shape shape = conv.input.shape;
  const Tensor& weight = conv.weight.value;
  if (!weight || !isFloat(weight.type()) || pad.size() != 2 * (shape.size() - 2) ||
      std::ranges::min(pad) < 0 || std::ranges::max(pad) == 0 || elementCount(shape) == 0)
    return;
  node.charge(weight.bytes().size());
  if (std::ranges::all_of(realsOf(weight), [](double w) { return std::isfinite(w); })) return;
  std::vector<int64_t> padding(2 * shape.size(), 0);
  for (size_t i = 0; i < pad.size(); ++i) {
    shape[i / 2 + 1] += pad[i];
    padding[i + 2] = std::exchange(pad[i], 0);
  }
  conv.input = node.add(
      "padded", Op::Pad,
      {conv.input, node.shape("padding", padding), node.filled("pad_const", conv.input.type, 0)},
      conv.input.type, shape);
}

/// Spreads the kernel out, with the zero point in the gaps.
void dilateWeight(NodeUpgrade& node, Windowed& conv, const Shape& dilation) {
  const Shape& w = node.input(kWeight).shape;
  const int64_t rows = w[1] > 1 ? dilation[0] : 1;
  const int64_t columns = w[2] > 1 ? dilation[1] : 1;
  if (rows == 1 && columns == 1) return;
  TensorDecl& weight = conv.weight;
  if (weight.type == DType::Int4) {
    if (!weight.value) {
      throw CannotRun("TOSA 1.0 has no way to dilate the INT4 weight " + quote(weight.name) +
                      " of a TRANSPOSE_CONV2D, as it is no constant");
    }
    node.checkZeroPoint("weight_zp", weight.type, node.old().other_zp);
    weight = node.widen("weight", weight, DType::Int8);
  }
  if (std::max(w[1] * rows, w[2] * columns) > INT32_MAX) {
    throw CannotRun("the dilated weight " + quote(weight.name) + " is too large for TOSA 1.0");
  }
  weight = node.reshape("taps", weight, {w[0], w[1], 1, w[2], 1, w[3]});
  weight =
      node.add("spaced_taps", Op::Pad,
               {weight, node.shape("gaps", {0, 0, 0, 0, 0, rows - 1, 0, 0, 0, columns - 1, 0, 0}),
                node.filled("gap", weight.type, static_cast<double>(node.old().other_zp))},
               weight.type, {w[0], w[1], rows, w[2], columns, w[3]});
  weight = node.reshape("spaced_weight", weight, {w[0], w[1] * rows, w[2] * columns, w[3]});
  weight = node.slice("dilated_weight", weight, {0, 0, 0, 0},
                      {w[0], (w[1] - 1) * rows + 1, (w[2] - 1) * columns + 1, w[3]});
}

/// In 2021 the two pads crop the start, and the output may end anywhere. 1.0 crops less than a
/// kernel, so the part of the input that adds to nothing is sliced off.
void fitTransposedOutput(NodeUpgrade& node, Windowed& conv) {
  Attributes& a = conv.attributes;
  // The specification has no dilation here, but Arm's files do.
  const Shape dilation = a.dilation.empty() ? Shape{1, 1} : a.dilation;
  checkList(node, "stride", a.stride, 2, 1);
  checkList(node, "outpad", a.pad, 2, 0);
  checkList(node, "dilation", dilation, 2, 1);
  if (node.hasFailed() || !node.checkNotEmpty()) return;
  dilateWeight(node, conv, dilation);

  const Shape crops = std::exchange(a.pad, {});
  a.dilation.clear();
  Shape start(4, 0);
  Shape kept = conv.input.shape;
  for (const size_t axis : {1U, 2U}) {
    const int64_t kernel = conv.weight.shape[axis];
    const int64_t stride = a.stride[axis - 1];
    // Drops input positions until the pad is above -kernel, and returns their number.
    const auto drop = [&](int64_t pad) {
      const int64_t count = pad > -kernel ? 0 : (-pad - kernel) / stride + 1;
      kept[axis] -= count;
      a.pad.push_back(pad + count * stride);
      return count;
    };
    start[axis] = drop(-crops[axis - 1]);
    drop(node.output().shape[axis] - (kept[axis] - 1) * stride - kernel - a.pad.back());
  }
  if (std::ranges::min(kept) < 1) return keepOnlyBias(node, conv);
  conv.input = node.slice("reached", conv.input, start, kept);
}

/// The result is declared with `shape`.
TensorDecl addConvolution(NodeUpgrade& node, Op op, Windowed conv, const Shape& shape) {
  const DType type = node.output().type;
  // 1.0 gives Fp32 only for Fp32.
  if (type == DType::Fp32) {
    conv.input = node.widen("wide_input", conv.input, type);
    conv.weight = node.widen("wide_weight", conv.weight, type);
  }
  // Only the last MLIR in the old form names an accumulator.
  if (conv.attributes.acc_type == DType::Unknown) conv.attributes.acc_type = type;
  return node.add("sums", op,
                  {conv.input, conv.weight, node.operand(kBias),
                   node.zeroPoint("input_zp", conv.input.type, node.old().input_zp),
                   node.zeroPoint("weight_zp", conv.weight.type, node.old().other_zp)},
                  type, shape, conv.attributes);
}

Shape asImage(const Shape& matrix) { return {matrix[0], 1, 1, matrix[1]}; }

}  // namespace

void upgradePool(NodeUpgrade& node) {
  Windowed pool{.input = node.operand(), .attributes = node.node().attributes};
  const DType type = pool.input.type;
  if (node.isVersion023()) {
    if (!node.checkRank("the input", pool.input, 4)) return;
    pool.attributes.acc_type = isFloat(type) ? DType::Fp32 : DType::Int32;
    makeStridesExact(node, pool);
  }
  if (node.op() == Op::MaxPool2d) return node.finish(Op::MaxPool2d, {pool.input}, pool.attributes);
  node.finish(Op::AvgPool2d,
              {pool.input, node.zeroPoint("input_zp", type, node.old().input_zp),
               node.zeroPoint("output_zp", type, node.old().other_zp)},
              pool.attributes);
}

void upgradeConvolution(NodeUpgrade& node) {
  const Op op = node.op();
  if (!checkOperands(node, op == Op::Conv3d ? 5 : 4, op == Op::DepthwiseConv2d)) return;
  Windowed conv{node.operand(kInput), node.operand(kWeight), node.node().attributes};
  if (node.isVersion023()) makeStridesExact(node, conv);
  multiplyPadding(node, conv);
  addConvolution(node, op, conv, node.output().shape);
  node.finishWithLast();
}

void upgradeTransposeConv2d(NodeUpgrade& node) {
  if (!checkOperands(node, 4)) return;
  if (!node.output().unranked && !node.checkOutputShape("output_shape", node.old().size)) return;
  Windowed conv{node.operand(kInput), node.operand(kWeight), node.node().attributes};
  if (node.isVersion023()) fitTransposedOutput(node, conv);
  addConvolution(node, Op::TransposeConv2d, conv, node.output().shape);
  node.finishWithLast();
}

void upgradeFullyConnected(NodeUpgrade& node) {
  if (!checkOperands(node, 2)) return;
  const Windowed conv{
      node.reshape("input", node.operand(kInput), asImage(node.input(kInput).shape)),
      node.reshape("weight", node.operand(kWeight), asImage(node.input(kWeight).shape)),
      {.stride = {1, 1}, .pad = {0, 0, 0, 0}, .dilation = {1, 1}}};
  const TensorDecl sums = addConvolution(node, Op::Conv2d, conv, asImage(node.output().shape));
  // An Int48 result is declared as an image: see BlockUpgrade::lifts_matrices.
  if (sums.type != DType::Int48) node.reshape("matrix", sums, node.output().shape);
  node.finishWithLast();
}

std::vector<const Rule*> oldWindowRules() { return {&kBiasLength, &kPadOverKernel}; }

}  // namespace assay
