// The shapes and attributes of a node that is long in one or two dimensions, and thin in the
// others.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "generate/edges.h"
#include "samples/random.h"

namespace assay::generate {

/// What an operator's recipe lays a node out from.
struct EdgeLayout {
  samples::NodeText node;
  /// Those of the result, unless the edge counts the elements of the input.
  const ByDimension<int64_t>& sizes;
  /// The dimensions of the edge, which must keep their sizes.
  const ByDimension<bool>& is_fixed;
  /// Batch, rows, columns and channels, or as many of the last as the chip's rank allows.
  std::span<const Dimension> axes;
  const Chip& chip;
  samples::Random& random;
  /// Nothing else kept to the chip's limits, so the operator should do as little as it can.
  bool is_plain = false;

  Shape& in(size_t index) { return node.inputs[index].shape; }
  Shape& out() { return node.outputs.front().shape; }
  void setList(size_t index, const Shape& list);
  /// The sizes of the axes.
  Shape image() const;
  int64_t lastAxis() const { return std::ssize(axes) - 1; }
  bool fixesInput() const { return is_fixed[Dimension::InputElements]; }
};

/// The sample with those lengths, but no values yet. It does not depend on the seed. There is none
/// if the level or the chip rules it out. A count of elements that no shape within the chip's
/// limits has is moved to the nearest that one has, on the same side of its edge.
std::optional<samples::NodeText> layOut(const samples::NodeText& sample,
                                        std::vector<EdgeLength>& lengths,
                                        const Selection& selection);

/// The layouts that the recipes name.
void layOutElementwise(EdgeLayout& layout);
void layOutWindow(EdgeLayout& layout);
void layOutMatmul(EdgeLayout& layout);
void layOutReduction(EdgeLayout& layout);
void layOutFourier(EdgeLayout& layout);
void layOutConcat(EdgeLayout& layout);
void layOutPad(EdgeLayout& layout);
void layOutReshape(EdgeLayout& layout);
void layOutSlice(EdgeLayout& layout);
void layOutTile(EdgeLayout& layout);
void layOutTranspose(EdgeLayout& layout);
void layOutIndexed(EdgeLayout& layout);
void layOutResize(EdgeLayout& layout);
void layOutCopy(EdgeLayout& layout);

}  // namespace assay::generate
