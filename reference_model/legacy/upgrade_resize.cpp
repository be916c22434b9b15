// RESIZE. In 2021, output position o samples the input at o * stride + offset, in fixed point for
// integers and in fp32 for floats.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "legacy/upgrades.h"

namespace assay {
namespace {

constexpr Rule kMode{"mode", CheckKind::ErrorIf,
                     "mode {mode} cannot take {input_type} to {output_type}"};
constexpr Rule kImageSize{"image-size", CheckKind::ErrorIf,
                          "the {axis} goes from {input} to {output}, but both must be below 16384"};
constexpr Rule kFloatStride{
    "float-stride", CheckKind::ErrorIf,
    "stride_fp along the {axis} is {stride}, but must be above 0 and at most the input's {input}"};
constexpr Rule kPosition{"sample-position", CheckKind::Require,
                         "along the {axis} the samples lie from {first} to {last}, but must be "
                         "from -1 to below {input}"};

constexpr std::array<std::string_view, 2> kAxisNames{"height", "width"};
constexpr int64_t kMaxShift = 11;

/// The samples along one axis. A double holds each position exactly.
struct Samples {
  int64_t input;
  int64_t count;
  double stride;
  double offset;
  bool is_float;

  double exactlyAt(int64_t index) const { return static_cast<double>(index) * stride + offset; }
  double at(int64_t index) const {
    if (!is_float) return exactlyAt(index);
    return static_cast<float>(index) * static_cast<float>(stride) + static_cast<float>(offset);
  }
};
using Grid = std::array<Samples, 2>;

void checkRange(NodeUpgrade& node, std::string_view name, int64_t value, IntegerRange range) {
  node.failIf(!range.contains(value), old_rule::kRange, name, value, range.lowest, range.highest);
}

bool checkImages(NodeUpgrade& node) {
  const TensorDecl& input = node.input();
  const TensorDecl& output = node.output();
  const std::vector<int64_t>& size = node.old().size;
  if (!node.checkRank("the input", input, 4) || !node.checkLength("output_size", size.size(), 2) ||
      !node.checkOutputShape("output_size", {input.shape[0], size[0], size[1], input.shape[3]}))
    return false;
  for (const size_t axis : {1U, 2U}) {
    node.failIf(std::max(input.shape[axis], output.shape[axis]) >= 16384, kImageSize,
                kAxisNames[axis - 1], input.shape[axis], output.shape[axis]);
  }
  const ResizeMode mode = node.node().attributes.mode;
  const ResizeMode integer_mode =
      input.type == output.type ? ResizeMode::Nearest : ResizeMode::Bilinear;
  node.failIf(isFloat(input.type) ? mode == ResizeMode::Unknown : mode != integer_mode, kMode,
              nameOf(mode), input.type, output.type);
  return !node.hasFailed();
}

/// Meaningless if the node has failed afterwards.
Samples checkedSamples(NodeUpgrade& node, size_t axis) {
  const OldAttributes& old = node.old();
  Samples samples{.input = node.input().shape[axis + 1],
                  .count = old.size[axis],
                  .is_float = isFloat(node.input().type)};
  if (samples.is_float) {
    samples.stride = old.stride_fp[axis];
    samples.offset = old.offset_fp[axis];
    node.failIf(!(samples.stride > 0 && samples.stride <= static_cast<double>(samples.input)),
                kFloatStride, kAxisNames[axis], samples.stride, samples.input);
    return samples;
  }
  const int64_t unit = int64_t{1} << old.shift;
  const int64_t stride = node.node().attributes.stride[axis];
  checkRange(node, "stride", stride, {1, 16 * unit - 1});
  checkRange(node, "offset", old.offset[axis], {1 - 16 * unit, 16 * unit - 1});
  samples.stride = static_cast<double>(stride) / static_cast<double>(unit);
  samples.offset = static_cast<double>(old.offset[axis]) / static_cast<double>(unit);
  return samples;
}

std::optional<Grid> checkedGrid(NodeUpgrade& node) {
  const OldAttributes& old = node.old();
  if (isFloat(node.input().type)) {
    checkRange(node, "shift", old.shift, {0, 0});
    node.checkLength("stride_fp", old.stride_fp.size(), 2);
    node.checkLength("offset_fp", old.offset_fp.size(), 2);
  } else {
    checkRange(node, "shift", old.shift, {1, kMaxShift});
    node.checkLength("stride", node.node().attributes.stride.size(), 2);
    node.checkLength("offset", old.offset.size(), 2);
  }
  if (node.hasFailed()) return std::nullopt;
  const Grid grid{checkedSamples(node, 0), checkedSamples(node, 1)};
  if (node.hasFailed() || !node.checkNotEmpty()) return std::nullopt;
  for (const size_t axis : {0U, 1U}) {
    const Samples& samples = grid[axis];
    const double first = samples.at(0);
    const double last = samples.at(samples.count - 1);
    node.failIf(!(first >= -1 && last < static_cast<double>(samples.input)), kPosition,
                kAxisNames[axis], first, last, samples.input);
  }
  return node.hasFailed() ? std::nullopt : std::optional(grid);
}

/// Whether today's RESIZE, with that numerator, samples at the same positions.
bool fitsUnit(const Samples& samples, double unit) {
  const auto fits = [&](double value) {
    return value < 16 && value * unit == std::floor(value * unit);
  };
  // A float has 24 bits for a position and its fraction.
  const double largest = samples.exactlyAt(samples.count - 1) + 1;
  return fits(samples.stride) && fits(samples.offset) && largest * unit <= 0x1p24;
}

void finishAsResize(NodeUpgrade& node, const Grid& grid, int64_t unit) {
  const auto scaled = [&](double value) {
    return static_cast<int64_t>(value * static_cast<double>(unit));
  };
  Shape kept = node.input().shape;
  std::vector<int64_t> scale;
  std::vector<int64_t> offset;
  std::vector<int64_t> border;
  for (const size_t axis : {0U, 1U}) {
    const Samples& samples = grid[axis];
    const int64_t last = scaled(samples.exactlyAt(samples.count - 1));
    int64_t& length = kept[axis + 1];
    // A border leaves out at most 16 positions, so any more are sliced off.
    if (last - (length - 1) * unit < -16 * unit) length = floorDivide(last, unit) + 2;
    scale.insert(scale.end(), {unit, scaled(samples.stride)});
    offset.push_back(scaled(samples.offset));
    border.push_back(last - (length - 1) * unit);
  }
  node.finish(
      Op::Resize,
      {node.slice("reached", node.operand(), {0, 0, 0, 0}, kept), node.shape("scale", scale),
       node.shape("offset", offset), node.shape("border", border)},
      {.mode = node.node().attributes.mode});
}

/// One neighbour of each sample along an axis, with its weight if that is not 1.
struct Neighbours {
  std::vector<int64_t> indices;
  std::vector<double> weights;
};

std::vector<Neighbours> neighboursOf(const Samples& samples, ResizeMode mode) {
  std::vector<Neighbours> sides(mode == ResizeMode::Nearest ? 1 : 2);
  for (int64_t i = 0; i < samples.count; ++i) {
    const auto position = static_cast<float>(samples.at(i));
    const float distance = position - std::floor(position);
    const auto below = static_cast<int64_t>(std::floor(position));
    const std::array indices{std::max<int64_t>(below, 0), std::min(below + 1, samples.input - 1)};
    if (mode == ResizeMode::Nearest) {
      sides[0].indices.push_back(indices[distance >= 0.5F ? 1 : 0]);
      continue;
    }
    for (const size_t side : {0U, 1U}) {
      sides[side].indices.push_back(indices[side]);
      sides[side].weights.push_back(side == 0 ? 1 - distance : distance);
    }
  }
  return sides;
}

/// Picks and weighs along the middle axis of a tensor of rank 3.
TensorDecl sample(NodeUpgrade& node, const std::string& role, const TensorDecl& values,
                  const Neighbours& side) {
  const int64_t count = std::ssize(side.indices);
  const Shape shape{values.shape[0], count, values.shape[2]};
  node.charge(2 * sizeof(float) * side.indices.size());
  const TensorDecl indices =
      node.constant(role + "_indices", tensorOfIntegers(DType::Int32, {1, count}, side.indices));
  TensorDecl picked =
      node.add(role, Op::Gather, {values, node.tile(role + "_all_indices", indices, {shape[0], 1})},
               values.type, shape);
  if (side.weights.empty()) return picked;
  return node.add(
      role + "_weighted", Op::Mul,
      {picked,
       node.constant(role + "_weights", tensorOfReals(values.type, {1, count, 1}, side.weights)),
       node.filled(role + "_shift", DType::Int8, 0)},
      values.type, shape);
}

/// No ratio gives the positions of most float strides, so the neighbours are gathered by index.
/// They are weighed and summed in the order of the old specification.
void finishAsGathers(NodeUpgrade& node, const Grid& grid) {
  const ResizeMode mode = node.node().attributes.mode;
  const Shape& in = node.input().shape;
  const TensorDecl image = node.reshape("rows", node.operand(), {in[0], in[1], in[2] * in[3]});
  const std::vector<Neighbours> rows = neighboursOf(grid[0], mode);
  const std::vector<Neighbours> columns = neighboursOf(grid[1], mode);
  std::optional<TensorDecl> sum;
  for (size_t y = 0; y < rows.size(); ++y) {
    const TensorDecl pixels = node.reshape(fmt::format("y{}_pixels", y),
                                           sample(node, fmt::format("y{}", y), image, rows[y]),
                                           {in[0] * grid[0].count, in[2], in[3]});
    for (size_t x = 0; x < columns.size(); ++x) {
      const std::string role = fmt::format("y{}_x{}", y, x);
      const TensorDecl term = sample(node, role, pixels, columns[x]);
      sum = sum ? node.add(role + "_sum", Op::Add, {*sum, term}, term.type, term.shape) : term;
    }
  }
  node.reshape("image", *sum, node.output().shape);
  node.finishWithLast();
}

void upgradeResizeOf023(NodeUpgrade& node) {
  const std::optional<Grid> grid = checkImages(node) ? checkedGrid(node) : std::nullopt;
  if (!grid) return;
  if (!isFloat(node.input().type))
    return finishAsResize(node, *grid, int64_t{1} << node.old().shift);
  for (int64_t unit = 1; unit <= 1 << kMaxShift; unit *= 2) {
    const auto fits = [&](const Samples& s) { return fitsUnit(s, static_cast<double>(unit)); };
    if (std::ranges::all_of(*grid, fits)) return finishAsResize(node, *grid, unit);
  }
  finishAsGathers(node, *grid);
}

}  // namespace

void upgradeResize(NodeUpgrade& node) {
  if (node.isVersion023()) return upgradeResizeOf023(node);
  const OldAttributes& old = node.old();
  // Today such a numerator would also fail a check of level NONE, which then had no checks.
  for (size_t i = 0; i < std::min<size_t>(old.values.size(), 4); i += 2)
    checkRange(node, "a numerator of the scale", old.values[i], {1, 1 << kMaxShift});
  // With the pseudocode's rounding, narrow floats get the bits that were stored at the time.
  Attributes attributes = node.node().attributes;
  attributes.rounds_each_step = attributes.mode == ResizeMode::Bilinear &&
                                isFloat(node.input().type) && node.input().type != DType::Fp32;
  node.finish(Op::Resize,
              {node.operand(), node.shape("scale", old.values), node.shape("offset", old.offset),
               node.shape("border", old.border)},
              attributes);
}

std::vector<const Rule*> oldResizeRules() {
  return {&kMode, &kImageSize, &kFloatStride, &kPosition};
}

}  // namespace assay
