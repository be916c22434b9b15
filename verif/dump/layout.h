// The order in which a device keeps a tensor's elements.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "dump/dump_options.h"
#include "tosa_assay/tensor.h"

namespace assay {

/// The value of --layout: a family, and the numbers after its colon.
struct LayoutName {
  enum class Family : uint8_t { Nhwc, Nchw, Nhcwb16, Nc1hwc0, Nvdla, Strides };
  Family family = Family::Nhwc;
  std::vector<int64_t> numbers;
  /// A shape of a lower rank gets ones before it.
  bool any_rank = false;

  /// Tensors of another rank stay row-major.
  bool appliesTo(const Shape& shape) const;
};

LayoutName parseLayout(std::string_view text);
LayoutName layoutOf(const DumpOptions& options);

/// A box of elements that has plain strides on both sides.
struct Slab {
  Shape box;
  int64_t stored_offset = 0;
  Shape stored_strides;
  int64_t tensor_offset = 0;
  Shape tensor_strides;
};

/// Where each element of one shape lies. Offsets, strides and sizes count elements.
class Layout {
 public:
  /// Refuses strides that overlap, split an element, or spread the tensor absurdly wide.
  Layout(const LayoutName& name, Shape shape, int element_bits);

  /// The shape of an array that holds the tensor so, padding included.
  const Shape& storedShape() const { return stored_shape_; }
  int64_t size() const { return size_; }
  /// With explicit strides, a file may end before the gap that follows the last row.
  int64_t leastSize() const { return least_size_; }
  bool isRowMajor() const;

  int64_t offsetOf(const Shape& coordinates) const;
  /// Boxes that cover all elements and no padding, in a tensor with the given strides.
  std::vector<Slab> slabs(const Shape& tensor_strides) const;
  /// What a device writes: the elements and the spare lanes of their blocks, in storage order.
  Slab footprint() const;

  /// Whether both put every element in the same place, and take the same room.
  bool operator==(const Layout& other) const;

 private:
  void storeInOrder(const std::vector<int>& order);
  void useStrides(const std::vector<int64_t>& byte_strides, const std::vector<int>& axes,
                  int element_bits);
  void splitChannels(int64_t lanes);
  /// The distance from an element to its neighbour on each axis of the shape, then to the next
  /// block.
  Shape steps() const;

  Shape shape_;
  /// Lanes in a block of channels; 0 if there are no blocks.
  int64_t lanes_ = 0;
  /// The shape, with its last axis split into blocks and lanes if there are any.
  Shape dims_;
  Shape strides_;
  Shape stored_shape_;
  int64_t size_ = 0;
  int64_t least_size_ = 0;
};

}  // namespace assay
