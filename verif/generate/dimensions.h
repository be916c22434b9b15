// The sizes of a node that hardware counts, tiles or limits.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/op_def.h"
#include "samples/node_text.h"

namespace assay::generate {

/// Each property of a window has three enumerators, in the order depth, rows, columns.
enum class Dimension : uint8_t {
  Batch,
  Depth,
  Rows,
  Columns,
  Channels,
  /// The axis that a convolution or a matrix product sums over.
  InputChannels,
  KernelDepth,
  KernelRows,
  KernelColumns,
  /// The axis that a reduction runs along.
  Reduced,

  // These are settings: a register holds each, but no loop runs over it.
  StrideDepth,
  StrideRows,
  StrideColumns,
  DilationDepth,
  DilationRows,
  DilationColumns,
  PadDepth,
  PadRows,
  PadColumns,
  /// The result's channels for each input channel of a depthwise convolution.
  Multiplier,
  /// Where a SLICE starts to read, or where a PAD or CONCAT puts an operand.
  Offset,

  InputElements,
  WeightElements,
  OutputElements,
};
inline constexpr size_t kDimensionCount = static_cast<size_t>(Dimension::OutputElements) + 1;

constexpr bool isSetting(Dimension dimension) {
  return dimension >= Dimension::StrideDepth && dimension <= Dimension::Offset;
}
constexpr bool countsElements(Dimension dimension) { return dimension >= Dimension::InputElements; }
/// From the first of three enumerators to that of a direction: 0 for depth, up to 2 for columns.
constexpr Dimension along(Dimension first, size_t direction) {
  return static_cast<Dimension>(static_cast<size_t>(first) + direction);
}
/// Such as "kernel_rows".
std::string_view nameOf(Dimension dimension);

/// A value for each dimension.
template <class T>
class ByDimension {
 public:
  ByDimension() = default;
  explicit ByDimension(const T& value) { values_.fill(value); }

  T& operator[](Dimension dimension) { return values_[static_cast<size_t>(dimension)]; }
  const T& operator[](Dimension dimension) const { return values_[static_cast<size_t>(dimension)]; }

 private:
  std::array<T, kDimensionCount> values_{};
};

/// The dimensions that a node of the operator has.
std::vector<Dimension> dimensionsOf(const OpDef& def);

/// One length of a node. A dimension may have several, as the rows of the input and of the result.
struct Extent {
  /// As the tensor: the first result. As the axis: all elements, in row-major order.
  static constexpr int kResult = -1;
  static constexpr int kFlat = -1;

  /// A tensor's axis, whose elements tell one position from another.
  struct Place {
    /// The index of an operand, or kResult.
    int tensor;
    int axis;
  };

  Dimension dimension;
  int64_t length;
  /// A setting has none.
  std::optional<Place> place;
};

/// All lengths of a node, which may be in error. Of those of one dimension, the first is the one
/// that coverage counts.
std::vector<Extent> extentsOf(const samples::NodeText& node);
std::optional<Extent> extentOf(const samples::NodeText& node, Dimension dimension);

/// The nodes of all blocks with their types, shapes and attributes. Only shape operands have
/// values. A node is left out if its operator or one of its tensors is unknown.
std::vector<samples::NodeText> outlinesOf(const Graph& graph);
samples::NodeText outlineOf(const Node& node, const std::vector<const TensorDecl*>& inputs,
                            const std::vector<const TensorDecl*>& outputs);

/// What it takes to simulate some VALID nodes once.
struct Work {
  /// Of convolutions and matrix products, with the taps that fall on padding.
  int64_t multiply_accumulates = 0;
  int64_t result_elements = 0;

  Work& operator+=(const Work& other);
};
Work workOf(const samples::NodeText& node);

/// The bits that an element takes in a device's memory.
int storedBits(DType type);

}  // namespace assay::generate
