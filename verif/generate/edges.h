// Edges: the lengths at which a chip's tiles, counters and buffers end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cause/operation.h"
#include "core/arithmetic.h"
#include "generate/selection.h"

namespace assay::generate {

/// A length that one dimension is to have.
struct EdgeLength {
  Dimension dimension;
  /// That of the generated case.
  int64_t length;
  /// Another suite's case counts if its length is in this range.
  IntegerRange range;
  /// The position from which a faulty counter is taken to start again at 0.
  int64_t period;
};

struct Edge {
  Row row;
  /// One, or several that are crossed together.
  std::vector<EdgeLength> lengths;
  /// The shapes and attributes of its case. There is none if its tensors would be too large.
  std::optional<samples::NodeText> outline;

  /// Such as "rows=64" or "rows>64,channels>64".
  std::string name() const;
};

/// The edges of each selected operator that walks a tensor, within the limits of the level and of
/// the chip. The operators take turns, and the edges that find the most come first.
std::vector<Edge> edgesOf(const Selection& selection);

/// Whether an evaluated node has the edge's lengths, and values that would give away a counter
/// that wraps there. `extents` are the node's.
bool reaches(const Operation& operation, const std::vector<Extent>& extents, const Edge& edge);

}  // namespace assay::generate
