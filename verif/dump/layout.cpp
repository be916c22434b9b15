#include "dump/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "core/arithmetic.h"
#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

using Family = LayoutName::Family;

/// The axes of a rank-4 tensor once its channels are split.
enum Axis : uint8_t { Batch, Row, Column, Block, Lane };

constexpr int64_t kMaxLanes = 1024;
constexpr int64_t kEthosLanes = 16;
constexpr int64_t kNvdlaAtomBytes = 32;
/// Strides may leave this many elements unused beyond what the widest block could.
constexpr int64_t kMaxSlack = int64_t{1} << 26;

bool takesNumbers(Family family, size_t count) {
  switch (family) {
    case Family::Nhcwb16: return count == 0 || count == 2;
    case Family::Nc1hwc0: return count == 1;
    case Family::Nvdla: return count <= 1 || count == 3;
    case Family::Strides: return count > 0;
    default: return count == 0;
  }
}

[[noreturn]] void refuseLayout(std::string_view text) {
  throw CannotRun(
      fmt::format("the layout is nhwc, nchw, nhcwb16[:ROW,BRICK], nc1hwc0:LANES, "
                  "nvdla[:ATOM[,LINE,SURFACE]] or strides:A,B,..., with numbers above 0, not {}",
                  quote(text)));
}

int64_t elementsIn(int64_t bytes, int element_bits) {
  if (bytes * 8 % element_bits == 0) return bytes * 8 / element_bits;
  throw CannotRun(fmt::format("the layout's {} bytes are no whole number of {}-bit elements", bytes,
                              element_bits));
}

/// The axes that have more than one position, by rising stride.
std::vector<int> innermostFirst(const Shape& dims, const Shape& strides) {
  std::vector<int> axes(dims.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::erase_if(axes, [&](int axis) { return dims[axis] <= 1; });
  std::ranges::sort(axes, {}, [&](int axis) { return strides[axis]; });
  return axes;
}

Shape withRank(Shape shape, size_t rank, int64_t filler) {
  shape.insert(shape.begin(), rank - shape.size(), filler);
  return shape;
}

}  // namespace

bool LayoutName::appliesTo(const Shape& shape) const {
  if (family == Family::Nhwc) return true;
  if (family == Family::Strides) return shape.size() == numbers.size();
  return shape.size() == 4 || (any_rank && shape.size() < 4);
}

LayoutName layoutOf(const DumpOptions& options) {
  LayoutName name = parseLayout(options.layout);
  name.any_rank = options.any_rank;
  return name;
}

LayoutName parseLayout(std::string_view text) {
  if (text.empty()) return {};
  constexpr std::array<std::string_view, 6> kFamilies{"nhwc",    "nchw",  "nhcwb16",
                                                      "nc1hwc0", "nvdla", "strides"};
  size_t at = text.find(':');
  const auto* const found = std::ranges::find(kFamilies, toLower(text.substr(0, at)));
  if (found == kFamilies.end()) refuseLayout(text);
  LayoutName name{static_cast<Family>(found - kFamilies.begin())};
  while (at != std::string_view::npos) {
    const size_t start = at + 1;
    at = text.find(',', start);
    name.numbers.push_back(parseAddress(text.substr(start, at - start)).value_or(0));
    if (name.numbers.back() == 0) refuseLayout(text);
  }
  if (!takesNumbers(name.family, name.numbers.size())) refuseLayout(text);
  return name;
}

Layout::Layout(const LayoutName& name, Shape shape, int element_bits) : shape_(std::move(shape)) {
  const bool is_for_images = name.family != Family::Nhwc && name.family != Family::Strides;
  if (is_for_images && name.appliesTo(shape_)) shape_ = withRank(shape_, 4, 1);
  dims_ = shape_;
  if (elementCount(shape_) > kMaxAddress / kMaxLanes) {
    throw CannotRun("no dump can hold a tensor of shape " + formatShape(shape_));
  }
  std::vector<int> all_axes(shape_.size());
  std::iota(all_axes.begin(), all_axes.end(), 0);
  const std::vector<int64_t>& numbers = name.numbers;
  const bool applies = name.appliesTo(shape_) && elementCount(shape_) > 0;
  switch (applies ? name.family : Family::Nhwc) {
    case Family::Nhwc: storeInOrder(all_axes); break;
    case Family::Nchw: storeInOrder({0, 3, 1, 2}); break;
    case Family::Nhcwb16:
      splitChannels(kEthosLanes);
      storeInOrder({Batch, Row, Block, Column, Lane});
      if (!numbers.empty()) useStrides(numbers, {Row, Block}, element_bits);
      break;
    case Family::Nc1hwc0:
      splitChannels(numbers[0]);
      storeInOrder({Batch, Block, Row, Column, Lane});
      break;
    case Family::Nvdla:
      splitChannels(elementsIn(numbers.empty() ? kNvdlaAtomBytes : numbers[0], element_bits));
      storeInOrder({Batch, Block, Row, Column, Lane});
      if (numbers.size() == 3) useStrides({numbers[1], numbers[2]}, {Row, Block}, element_bits);
      break;
    case Family::Strides:
      storeInOrder(all_axes);
      useStrides(numbers, all_axes, element_bits);
      break;
  }
}

void Layout::splitChannels(int64_t lanes) {
  if (lanes > kMaxLanes) {
    throw CannotRun(fmt::format("a block has at most {} lanes, not {}", kMaxLanes, lanes));
  }
  lanes_ = lanes;
  dims_.back() = ceilDivide(shape_.back(), lanes);
  dims_.push_back(lanes);
}

void Layout::storeInOrder(const std::vector<int>& order) {
  for (const int axis : order) stored_shape_.push_back(dims_[axis]);
  size_ = least_size_ = elementCount(stored_shape_);
  const Shape stored_strides = size_ > 0 ? stridesOf(stored_shape_) : Shape(order.size());
  strides_.resize(dims_.size());
  for (size_t i = 0; i < order.size(); ++i) strides_[order[i]] = stored_strides[i];
}

void Layout::useStrides(const std::vector<int64_t>& byte_strides, const std::vector<int>& axes,
                        int element_bits) {
  int64_t given_span = 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    strides_[axes[i]] = elementsIn(byte_strides[i], element_bits);
    given_span = std::max(given_span, saturatingMultiply(strides_[axes[i]], dims_[axes[i]]));
  }
  if (lanes_ > 0) strides_[Batch] = given_span;

  least_size_ = 1;
  size_ = given_span;
  for (const int axis : innermostFirst(dims_, strides_)) {
    if (strides_[axis] < least_size_) {
      throw CannotRun("the layout's strides make elements overlap in shape " + formatShape(shape_));
    }
    least_size_ = saturatingAdd(least_size_, saturatingMultiply(strides_[axis], dims_[axis] - 1));
    size_ = std::max({size_, least_size_, saturatingMultiply(strides_[axis], dims_[axis])});
  }
  if (size_ > elementCount(shape_) * kMaxLanes + kMaxSlack) {
    throw CannotRun(fmt::format("the layout's strides spread shape {} over {} elements",
                                formatShape(shape_), size_));
  }
  stored_shape_ = {size_};
}

int64_t Layout::offsetOf(const Shape& coordinates) const {
  Shape split = withRank(coordinates, shape_.size(), 0);
  if (lanes_ > 0) {
    const int64_t channel = split.back();
    split.back() = channel / lanes_;
    split.push_back(channel % lanes_);
  }
  return std::inner_product(split.begin(), split.end(), strides_.begin(), int64_t{0});
}

std::vector<Slab> Layout::slabs(const Shape& tensor_strides) const {
  if (size_ == 0) return {};
  Shape split_strides = withRank(tensor_strides, shape_.size(), 0);
  if (lanes_ == 0) return {{shape_, 0, strides_, 0, split_strides}};

  split_strides.push_back(int64_t{split_strides.back()});
  split_strides[Block] *= lanes_;
  const int64_t full_blocks = shape_.back() / lanes_;
  Slab full{dims_, 0, strides_, 0, split_strides};
  full.box[Block] = full_blocks;
  Slab rest{dims_, full_blocks * strides_[Block], strides_, full_blocks * split_strides[Block],
            split_strides};
  rest.box[Block] = 1;
  rest.box[Lane] = shape_.back() % lanes_;

  std::vector<Slab> slabs{full, rest};
  std::erase_if(slabs, [](const Slab& slab) { return elementCount(slab.box) == 0; });
  return slabs;
}

Slab Layout::footprint() const {
  Slab slab;
  for (const int axis : innermostFirst(dims_, strides_)) {
    slab.box.insert(slab.box.begin(), dims_[axis]);
    slab.stored_strides.insert(slab.stored_strides.begin(), strides_[axis]);
  }
  return slab;
}

Shape Layout::steps() const {
  Shape steps;
  Shape unit(shape_.size());
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    unit[axis] = 1;
    steps.push_back(shape_[axis] > 1 ? offsetOf(unit) : 0);
    unit[axis] = 0;
  }
  const bool blocks_lie_apart = lanes_ > 1 && dims_[Block] > 1 && strides_[Block] != lanes_;
  if (blocks_lie_apart) steps.insert(steps.end(), {lanes_, strides_[Block]});
  return steps;
}

bool Layout::operator==(const Layout& other) const {
  return shape_ == other.shape_ && size_ == other.size_ && steps() == other.steps();
}

bool Layout::isRowMajor() const { return *this == Layout({}, shape_, 8); }

}  // namespace assay
