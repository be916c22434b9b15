// Choosing the sizes of the dimensions that an edge leaves open.
#include "generate/edge_layout.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>

#include "core/shape.h"
#include "generate/node_draft.h"
#include "ops/level.h"

namespace assay::generate {
namespace {

using enum Dimension;
using Dimensions = std::vector<Dimension>;
using Sizes = ByDimension<int64_t>;

/// Open dimensions shrink until a node has at most so many elements in a tensor, or so many
/// products.
constexpr int64_t kWorkBudget = 4096;
constexpr int64_t kMaxResizedLength = 16383;
/// An FFT's error bounds under local_bound cost its area times its longer side.
constexpr int64_t kMaxFourierLength = 1024;
constexpr std::array kImageAxes{Batch, Rows, Columns, Channels};

/// Sets the axes to lengths within their limits, as equal as can be, whose product is `count`.
bool factor(int64_t count, std::span<const Dimension> axes, const Sizes& limits, Sizes& sizes) {
  int64_t room = 1;
  for (const Dimension axis : axes) room = saturatingMultiply(room, limits[axis]);
  if (count > room) return false;
  if (axes.size() == 1) {
    sizes[axes[0]] = count;
    return true;
  }
  std::vector<int64_t> divisors;
  for (int64_t small = 1; small * small <= count; ++small) {
    if (count % small == 0) divisors.insert(divisors.end(), {small, count / small});
  }
  // Those for which all axes could be about as long come first.
  const auto imbalance = [&](int64_t divisor) {
    int64_t power = 1;
    for (size_t i = 0; i < axes.size(); ++i) power = saturatingMultiply(power, divisor);
    return std::max(power, count) / std::min(power, count);
  };
  std::ranges::stable_sort(divisors, {}, imbalance);
  return std::ranges::any_of(divisors, [&](int64_t divisor) {
    if (divisor > limits[axes[0]] || !factor(count / divisor, axes.subspan(1), limits, sizes))
      return false;
    sizes[axes[0]] = divisor;
    return true;
  });
}

int64_t effortOf(const NodeText& node) {
  const Work work = workOf(node);
  int64_t effort = std::max(work.multiply_accumulates, work.result_elements);
  if (isOf(Family::Pool, node.op))
    effort = saturatingMultiply(effort, elementCount(node.attributes.kernel));
  for (const TensorText& operand : node.inputs)
    effort = std::max(effort, elementCount(operand.shape));
  return effort;
}

/// Such a case has so many elements that it can afford only one product for each.
bool isBulky(const std::vector<EdgeLength>& lengths) {
  return countsElements(lengths.front().dimension) || lengths.size() > 2;
}

class SizeChooser {
 public:
  SizeChooser(const NodeText& sample, const Selection& selection)
      : sample_(sample),
        def_(defOf(sample.op)),
        chip_(selection.chip),
        level_(limitsOf(selection.level.value_or(Level::EightK))),
        limits_(chip_.limits) {
    for (size_t direction = 0; direction < 3; ++direction) {
      cap(along(KernelDepth, direction), level_.max_kernel);
      cap(along(StrideDepth, direction), level_.max_stride);
      // A dilation needs two taps, and the kernel of a pool is longer than its padding.
      cap(along(DilationDepth, direction), level_.max_kernel / 2);
      cap(along(PadDepth, direction), level_.max_kernel - (def_.sumsProducts() ? 0 : 1));
    }
    for (const Dimension axis : {Rows, Columns}) {
      if (def_.family == Family::Resize) cap(axis, kMaxResizedLength);
      if (def_.family == Family::Fourier) cap(axis, kMaxFourierLength);
    }
    const bool takes_any_rank = def_.input(0).max_rank == kMaxRank;
    for (; takes_any_rank && std::ssize(axes_) > chip_.max_rank; axes_ = axes_.subspan(1))
      cap(axes_.front(), 1);
  }

  std::optional<NodeText> choose(std::vector<EdgeLength>& lengths) {
    for (const EdgeLength& wanted : lengths) {
      if (!allows(wanted.dimension, wanted.length)) return {};
      is_fixed_[wanted.dimension] = true;
      least_[wanted.dimension] = wanted.length;
      seed_ = 31 * seed_ + kDimensionCount * wanted.length + static_cast<size_t>(wanted.dimension);
    }
    if (countsElements(lengths[0].dimension) && !factorElements(lengths[0])) return {};
    // Each attempt makes other choices. The later ones give up more for the chip's limits.
    constexpr int kAttempts = 12;
    for (int attempt = 0; attempt < 3 * kAttempts; ++attempt, ++seed_) {
      is_plain_ = attempt >= 2 * kAttempts;
      NodeText node = attempt < kAttempts ? thinned(lengths) : layOutWith(least_);
      if (chip_.admits(node) && hasLengths(node, lengths)) return node;
    }
    return {};
  }

 private:
  void cap(Dimension dimension, int64_t most) {
    limits_[dimension] = std::min(limits_[dimension], most);
  }

  bool allows(Dimension dimension, int64_t length) const {
    const bool is_transformed =
        def_.family == Family::Fourier && (dimension == Rows || dimension == Columns);
    return length <= limits_[dimension] &&
           (!is_transformed || std::has_single_bit(static_cast<uint64_t>(length)));
  }

  static bool hasLengths(const NodeText& node, const std::vector<EdgeLength>& lengths) {
    return std::ranges::all_of(lengths, [&](const EdgeLength& wanted) {
      const std::optional<Extent> extent = extentOf(node, wanted.dimension);
      return extent && extent->length == wanted.length;
    });
  }

  /// The axes over which a count of elements is spread, and those that join if the chip's limits
  /// call for it. With these, a sum has one product for each element.
  std::pair<Dimensions, Dimensions> axesFor(Dimension count) const {
    const bool is_depthwise = def_.window.kind == WindowDef::Kind::Depthwise;
    const Dimension channels =
        count == InputElements && def_.sumsProducts() && !is_depthwise ? InputChannels : Channels;
    if (def_.family == Family::Fourier) return {{Batch}, {}};
    if (def_.family == Family::MatrixProduct) {
      if (count == WeightElements) return {{Channels, InputChannels}, {Batch}};
      return {{Rows, channels}, {Batch}};
    }
    if (def_.family == Family::GatherScatter) return {{Channels, Rows}, {Batch}};
    if (count == WeightElements) {
      if (is_depthwise) return {{KernelRows, KernelColumns, Channels}, {}};
      return {{Channels, InputChannels}, {KernelRows, KernelColumns}};
    }
    if (def_.sumsProducts() && !is_depthwise) return {{Rows, Columns}, {channels, Batch}};
    const bool reduces = std::ranges::count(dimensionsOf(def_), Reduced) > 0;
    if (reduces && count == OutputElements) return {{Channels, Columns}, {Batch}};
    return {{Channels, Columns, Rows}, {Batch}};
  }

  bool factorElements(EdgeLength& wanted) {
    constexpr int64_t kMaxMove = 2000;
    auto [axes, further] = axesFor(wanted.dimension);
    const std::span<const Dimension> first = axes;
    further.insert(further.begin(), axes.begin(), axes.end());
    const int64_t way =
        wanted.length == wanted.period + 1 || wanted.range.lowest < wanted.length ? 1 : -1;
    for (int64_t move = 0; move < kMaxMove && move < wanted.length; ++move) {
      const int64_t count = wanted.length + way * move;
      if (!factor(count, first, limits_, least_) && !factor(count, further, limits_, least_))
        continue;
      if (wanted.range.lowest == wanted.range.highest) wanted.range = {count, count};
      wanted.length = count;
      return true;
    }
    return false;
  }

  NodeText layOutWith(const Sizes& sizes) const {
    Random random(seed_);
    EdgeLayout layout{sample_, sizes, is_fixed_, axes_, chip_, random, is_plain_};
    recipeOf(def_.op).lay_out(layout);
    return std::move(layout.node);
  }

  /// What the open dimensions need for a fault at the edge to show.
  Sizes floors(const std::vector<EdgeLength>& lengths) const {
    const EdgeLength& edge = lengths.front();
    Sizes floors = least_;
    const auto raise = [&](Dimension dimension, int64_t length) {
      if (!is_fixed_[dimension])
        floors[dimension] = std::min(std::max(floors[dimension], length), limits_[dimension]);
    };
    // One line of a reduction can have its extreme in one place only.
    constexpr int64_t kLines = 4;
    if (is_fixed_[Reduced]) raise(Channels, kLines);
    // A compiler would take a pool of one tap for a copy.
    if (isBulky(lengths) && def_.family == Family::Pool) raise(KernelColumns, 2);
    if (isBulky(lengths)) return floors;
    // Each setting also meets the ends of tiles, along the axis that it acts on.
    const int64_t tiled_length = std::clamp<int64_t>(512 / edge.length, 2, 131);
    if (is_fixed_[Multiplier]) raise(Channels, tiled_length);
    for (size_t direction = 0; direction < 3; ++direction) {
      const Dimension axis = along(Depth, direction);
      const Dimension kernel = along(KernelDepth, direction);
      // A stripe needs the rows on both sides of it.
      if (is_fixed_[axis]) raise(kernel, 3);
      if (is_fixed_[kernel] && def_.family == Family::Pool) raise(Channels, kLines);
      const bool dilates = is_fixed_[along(DilationDepth, direction)];
      if (dilates || is_fixed_[along(StrideDepth, direction)]) {
        raise(kernel, edge.length < 1024 ? 3 : 2);
        raise(axis, tiled_length);
      }
    }
    return floors;
  }

  NodeText thinned(const std::vector<EdgeLength>& lengths) const {
    const Sizes least = floors(lengths);
    if (isBulky(lengths)) return layOutWith(least);
    // Unequal lengths tell one axis from another. The first in the list shrink first.
    const std::initializer_list<std::pair<Dimension, int64_t>> usual{
        {Batch, seed_ % 3 == 0 ? 2 : 1},
        {KernelDepth, 2},
        {Depth, 2},
        {KernelColumns, 2},
        {KernelRows, 3},
        {Rows, 3},
        {Columns, 5},
        {InputChannels, 2},
        {Channels, 3}};
    Sizes sizes = least;
    for (const auto& [dimension, length] : usual) {
      if (!is_fixed_[dimension])
        sizes[dimension] = std::max(least[dimension], std::min(length, limits_[dimension]));
    }
    for (const int64_t most : {2, 1}) {
      for (const auto& [dimension, length] : usual) {
        if (sizes[dimension] <= std::max(least[dimension], most)) continue;
        if (NodeText node = layOutWith(sizes); effortOf(node) <= kWorkBudget) return node;
        sizes[dimension] = std::max(least[dimension], most);
      }
    }
    return layOutWith(sizes);
  }

  const NodeText& sample_;
  const OpDef& def_;
  const Chip& chip_;
  LevelLimits level_;
  Sizes limits_;
  std::span<const Dimension> axes_ = kImageAxes;
  ByDimension<bool> is_fixed_;
  /// The edge's lengths, and 1 for all else.
  Sizes least_{1};
  uint64_t seed_ = 0;
  bool is_plain_ = false;
};

}  // namespace

void EdgeLayout::setList(size_t index, const Shape& list) {
  node.inputs[index].shape = {std::ssize(list)};
  node.inputs[index].values.assign(list.begin(), list.end());
}

Shape EdgeLayout::image() const {
  Shape shape;
  for (const Dimension axis : axes) shape.push_back(sizes[axis]);
  return shape;
}

std::optional<NodeText> layOut(const NodeText& sample, std::vector<EdgeLength>& lengths,
                               const Selection& selection) {
  return SizeChooser(sample, selection).choose(lengths);
}

}  // namespace assay::generate
