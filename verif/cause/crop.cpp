#include "cause/crop.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"
#include "ops/op_def.h"
#include "ops/window.h"

namespace assay {
namespace {

/// Starts from the whole operator. Each step narrows the result and the operands together.
class Planner {
 public:
  Planner(const Operation& whole, const Box& box)
      : whole_(whole),
        plan_{.wanted = box,
              .computed = Box::whole(whole.shape()),
              .pad = whole.node.attributes.pad} {
    for (const Envelope& operand : whole.operands) {
      plan_.operands.push_back(Box::whole(operand.value.shape()));
    }
  }

  CropPlan plan() && {
    const Op op = whole_.op();
    if (whole_.isConvolution() || whole_.isPool()) cropWindow();
    if (whole_.isElementwise() || op == Op::Identity) cropElementwise();
    if (isOf(Family::IndexReduction, op) || isOf(Family::Reduction, op)) cropReduction();
    if (whole_.isMatmul()) cropMatmul();
    if (op == Op::Transpose) cropTranspose();
    if (op == Op::Reshape && !hasScaledResult()) cropReshape();
    if (op == Op::Slice && !hasScaledResult()) cropSlice();
    return std::move(plan_);
  }

 private:
  size_t rank() const { return plan_.wanted.size.size(); }

  /// The axis that scales run along is left whole.
  bool hasScaledResult() const { return isBlockScaled(whole_.type()); }
  bool splitsBlocks(size_t operand, size_t axis) const {
    const Tensor& value = whole_.operand(operand);
    return isBlockScaled(value.type()) && axis + 1 == value.shape().size();
  }

  void cut(size_t axis) {
    plan_.computed.start[axis] = plan_.wanted.start[axis];
    plan_.computed.size[axis] = plan_.wanted.size[axis];
  }

  void read(size_t operand, size_t axis, int64_t start, int64_t end) {
    plan_.operands[operand].start[axis] = start;
    plan_.operands[operand].size[axis] = end - start;
  }

  /// An operand's axis runs along one of the result's, or is broadcast.
  void follow(size_t axis, size_t operand, size_t operand_axis) {
    if (splitsBlocks(operand, operand_axis) || (hasScaledResult() && axis + 1 == rank())) return;
    cut(axis);
    if (whole_.operand(operand).shape()[operand_axis] == 1) return;
    read(operand, operand_axis, plan_.wanted.start[axis], plan_.wanted.end(axis));
  }

  void cropElementwise() {
    for (size_t operand = 0; operand < whole_.operands.size(); ++operand) {
      if (!isData(defOf(whole_.op()).input(operand).role)) continue;
      for (size_t axis = 0; axis < rank(); ++axis) follow(axis, operand, axis);
    }
    if (whole_.op() == Op::Rescale && whole_.node.attributes.per_channel) {
      follow(rank() - 1, 1, 0);
      follow(rank() - 1, 2, 0);
    }
  }

  void cropReduction() {
    const auto reduced = static_cast<size_t>(whole_.node.attributes.axis);
    for (size_t axis = 0; axis < rank(); ++axis) {
      if (isOf(Family::IndexReduction, whole_.op())) {
        follow(axis, 0, axis < reduced ? axis : axis + 1);
      } else if (axis != reduced) {
        follow(axis, 0, axis);
      }
    }
  }

  void cropMatmul() {
    const size_t a_rank = whole_.operand(0).shape().size();
    const size_t b_rank = whole_.operand(1).shape().size();
    // The axes are aligned at the last.
    for (size_t back = 3; back <= rank(); ++back) {
      if (back <= a_rank) follow(rank() - back, 0, a_rank - back);
      if (back <= b_rank) follow(rank() - back, 1, b_rank - back);
    }
    follow(rank() - 2, 0, a_rank - 2);
    follow(rank() - 1, 1, b_rank - (whole_.op() == Op::MatmulT ? 2 : 1));
  }

  void cropTranspose() {
    for (size_t axis = 0; axis < rank(); ++axis)
      follow(axis, 0, whole_.node.attributes.perms[axis]);
  }

  void cropReshape() {
    if (elementCount(plan_.wanted.size) != 1) return;
    const int64_t index = indexOf(plan_.wanted.start, whole_.shape());
    plan_.operands[0] = Box::element(index, whole_.operand(0).shape());
    plan_.computed = plan_.wanted;
    if (rank() > 0) plan_.shapes = {{1, plan_.wanted.size}};
  }

  void cropSlice() {
    const Shape corner = integersOf(whole_.operand(1));
    plan_.operands[0] = plan_.computed = plan_.wanted;
    for (size_t axis = 0; axis < rank(); ++axis) plan_.operands[0].start[axis] += corner[axis];
    plan_.shapes = {{1, Shape(rank(), 0)}, {2, plan_.wanted.size}};
  }

  void cropWindow() {
    const Window::Axes axes =
        windowAxesOf(whole_.op(), whole_.node.attributes, whole_.operand(0).shape(), whole_.shape(),
                     whole_.isPool() ? Shape() : whole_.operand(1).shape());
    const size_t channel = rank() - 1;
    follow(0, 0, 0);
    for (size_t axis = 1; axis < channel; ++axis) {
      const WindowAxis& window = axes[axes.size() - (channel - axis)];
      const auto crop_axis =
          window.is_transposed ? &Planner::cropTransposedAxis : &Planner::cropWindowAxis;
      // Windows that meet no input cannot stand alone, as no tensor is empty.
      if ((this->*crop_axis)(axis, window, plan_.wanted)) {
        cut(axis);
      } else {
        (this->*crop_axis)(axis, window, plan_.computed);
      }
    }
    if (whole_.isPool()) return follow(channel, 0, channel);
    if (whole_.op() == Op::DepthwiseConv2d) return cropDepthwiseChannels();
    follow(channel, 1, 0);
    follow(channel, 2, 0);
  }

  /// These two crop the input to what a box of the result reads, unless that is nothing.
  bool cropWindowAxis(size_t axis, const WindowAxis& window, const Box& box) {
    const int64_t start = box.start[axis] * window.stride - window.pad_before;
    const int64_t end =
        start + (box.size[axis] - 1) * window.stride + (window.kernel - 1) * window.dilation + 1;
    const int64_t first = std::max<int64_t>(start, 0);
    const int64_t last = std::min(end, window.input);
    if (first >= last) return false;
    read(0, axis, first, last);
    plan_.pad[2 * axis - 2] = first - start;
    plan_.pad[2 * axis - 1] = end - last;
    return true;
  }

  bool cropTransposedAxis(size_t axis, const WindowAxis& window, const Box& box) {
    const int64_t start = box.start[axis] - window.pad_before;
    const int64_t end = start + box.size[axis];
    const int64_t lowest =
        std::max<int64_t>(ceilDivide(start - window.kernel + 1, window.stride), 0);
    const int64_t highest = std::min(floorDivide(end - 1, window.stride), window.input - 1);
    if (lowest > highest) return false;
    read(0, axis, lowest, highest + 1);
    plan_.pad[2 * axis - 2] = lowest * window.stride - start;
    plan_.pad[2 * axis - 1] = end - (highest * window.stride + window.kernel);
    return true;
  }

  /// Each input channel makes `multiplier` neighbouring output channels.
  void cropDepthwiseChannels() {
    const int64_t multiplier = whole_.operand(1).dim(3);
    const int64_t first = plan_.wanted.start[3] / multiplier;
    const int64_t last = ceilDivide(plan_.wanted.end(3), multiplier);
    read(0, 3, first, last);
    read(1, 2, first, last);
    if (last - first == 1) {
      cut(3);
      read(1, 3, plan_.wanted.start[3] - first * multiplier,
           plan_.wanted.end(3) - first * multiplier);
    } else {
      plan_.computed.start[3] = first * multiplier;
      plan_.computed.size[3] = (last - first) * multiplier;
    }
    if (whole_.operand(2).size() > 1) read(2, 0, plan_.computed.start[3], plan_.computed.end(3));
  }

  const Operation& whole_;
  CropPlan plan_;
};

}  // namespace

CropPlan planCrop(const Operation& whole, const Box& box) { return Planner(whole, box).plan(); }

Operation crop(const Operation& whole, const CropPlan& plan) {
  Operation part = whole;
  part.node.attributes.pad = plan.pad;
  for (size_t i = 0; i < part.operands.size(); ++i) {
    part.operands[i] = slice(whole.operands[i], plan.operands[i]);
  }
  for (const auto& [index, shape] : plan.shapes) part.setOperand(index, shape);
  part.outputs[part.slot].shape = plan.computed.size;
  part.kept = plan.wanted.within(plan.computed);
  part.result = slice(whole.result, plan.wanted);
  return part;
}

}  // namespace assay
