#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model.h"

namespace assay {

struct RandomInputs {
  std::vector<Tensor> tensors;
  /// How many draws before this one made the graph UNPREDICTABLE.
  int redraws = 0;
  /// False if this one, the last to be tried, does so too.
  bool is_valid = false;
};

/// Inputs for a validated graph, the same on every host for one seed and run. A draw that makes the
/// graph UNPREDICTABLE is repeated, from ever narrower ranges.
RandomInputs drawInputs(Model& model, uint64_t seed, int run);

/// Whether the graph is VALID on these inputs. Its variables stay as they were.
bool isValidOn(Model& model, std::span<const Tensor> inputs);

}  // namespace assay
