#include "cause/crop.h"

#include <algorithm>
#include <utility>

#include "cause/datapath.h"
#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"
#include "ops/window.h"

namespace assay {
namespace {

/// Starts from the whole operator. Each step narrows the result and the operands together.
class Planner {
 public:
  Planner(const Operation& whole, const Box& box)
      : whole_(whole), def_(whole.def()), plan_(planNoCrop(whole, box)) {}

  CropPlan plan() && {
    switch (def_.family) {
      case Family::Elementwise:
      case Family::Identity: cropElementwise(); break;
      case Family::Convolution:
      case Family::Pool: whole_.hasWindow() ? cropWindow() : cropAroundPixels(); break;
      case Family::Resize: cropAroundPixels(); break;
      case Family::MatrixProduct: cropMatmul(); break;
      case Family::Reduction:
      case Family::IndexReduction: cropReduction(); break;
      case Family::DataLayout: cropLayout(); break;
      case Family::GatherScatter: cropGatherScatter(); break;
      default: break;
    }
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
      const Role role = whole_.roleOf(operand);
      for (size_t axis = 0; isData(role) && axis < rank(); ++axis) follow(axis, operand, axis);
      const bool is_scale = role == Role::Multiplier || role == Role::Shift;
      if (is_scale && whole_.node.attributes.per_channel) follow(rank() - 1, operand, 0);
    }
  }

  /// Batches and channels do not mix, wherever the operator takes its pixels from.
  void cropAroundPixels() {
    follow(0, 0, 0);
    follow(rank() - 1, 0, rank() - 1);
  }

  void cropGatherScatter() {
    for (size_t operand = 0; operand < whole_.operands.size(); ++operand) {
      const Role role = whole_.roleOf(operand);
      if (isData(role) || role == Role::Indices) follow(0, operand, 0);
      if (isData(role)) follow(rank() - 1, operand, rank() - 1);
    }
  }

  void cropLayout() {
    if (hasAttribute(def_.op, "perms")) cropTranspose();
    // One that works along an axis leaves the others alone.
    for (size_t axis = 0; hasAttribute(def_.op, "axis") && axis < rank(); ++axis) {
      if (std::cmp_equal(axis, whole_.node.attributes.axis)) continue;
      for (size_t operand = 0; operand < whole_.operands.size(); ++operand)
        follow(axis, operand, axis);
    }
    if (def_.op == Op::Reshape && !hasScaledResult()) cropReshape();
    if (def_.op == Op::Slice && !hasScaledResult()) cropSlice();
  }

  void cropReduction() {
    const auto reduced = static_cast<size_t>(whole_.node.attributes.axis);
    for (size_t axis = 0; axis < rank(); ++axis) {
      if (def_.family == Family::IndexReduction) {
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
    follow(rank() - 1, 1, summedWeightAxis(whole_) + 1 == b_rank ? b_rank - 2 : b_rank - 1);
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
    const Window::Axes axes = whole_.windowAxes();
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
    if (def_.family == Family::Pool) return follow(channel, 0, channel);
    if (def_.window.kind == WindowDef::Kind::Depthwise) return cropDepthwiseChannels();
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
  const OpDef& def_;
  CropPlan plan_;
};

}  // namespace

CropPlan planCrop(const Operation& whole, const Box& box) { return Planner(whole, box).plan(); }

CropPlan planNoCrop(const Operation& whole, const Box& box) {
  CropPlan plan{
      .wanted = box, .computed = Box::whole(whole.shape()), .pad = whole.node.attributes.pad};
  for (const Envelope& operand : whole.operands)
    plan.operands.push_back(Box::whole(operand.value.shape()));
  return plan;
}

void applyPlan(Operation& part, const CropPlan& plan) {
  part.node.attributes.pad = plan.pad;
  for (const auto& [index, shape] : plan.shapes)
    part.operands[index] = {tensorOfIntegers(DType::Shape, {std::ssize(shape)}, shape)};
  part.outputs[part.slot].shape = plan.computed.size;
  part.kept = plan.wanted.within(plan.computed);
}

Operation crop(const Operation& whole, const CropPlan& plan) {
  Operation part = whole;
  for (size_t i = 0; i < part.operands.size(); ++i)
    part.operands[i] = slice(whole.operands[i], plan.operands[i]);
  applyPlan(part, plan);
  part.result = slice(whole.result, plan.wanted);
  return part;
}

}  // namespace assay
