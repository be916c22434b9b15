// A chip's tiles, buffers and limits, as the file of --target describes them.
#pragma once

#include <string>
#include <vector>

#include "generate/dimensions.h"
#include "io/file.h"

namespace assay::generate {

/// By default it has no tiles, no buffers and no limits.
struct Chip {
  static constexpr int64_t kNoLimit = INT64_MAX;

  std::vector<std::string> profiles;
  std::vector<std::string> extensions;
  /// Empty for all.
  std::vector<Op> operators;

  /// The lengths at which its work is split. For counts of elements, the bytes of its buffers.
  ByDimension<std::vector<int64_t>> sizes;
  ByDimension<int64_t> limits{kNoLimit};
  int64_t max_rank = kNoLimit;
  int64_t max_tensor_bytes = kNoLimit;

  /// Constants need no operator of the chip's.
  bool has(Op op) const;
  /// Whether it has the operator, and the node keeps to all limits.
  bool admits(const samples::NodeText& node) const;
  bool admits(const samples::TensorText& tensor) const;
  bool admits(const Graph& graph) const;
};

/// Reads a file of schema/target.schema.json. A key that means nothing is refused, since a
/// misspelt limit would let tests pass it.
Chip readChip(const Path& path);

}  // namespace assay::generate
