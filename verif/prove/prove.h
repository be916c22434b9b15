// A verdict on a graph for all its inputs at once.
#pragma once

#include <functional>
#include <vector>

#include "prove/proof.h"
#include "testcase/input_range.h"

namespace assay {

struct ProofRequest {
  /// The level, the target and the limits. The mode is always Normal.
  Options model;
  /// An input that has none spans its type, or for a float the finite values.
  std::vector<InputRange> ranges;
  /// The seconds after which the checks that are left stay open.
  double timeout = 30;
  /// If not 0, every integer sum must also fit an accumulator of this width.
  int accumulator_bits = 0;
  /// Called often while checks are open, with the seconds so far.
  std::function<void(double)> on_progress;
};

/// Throws a CannotRun if the request does not suit the graph, or the graph has dynamic shapes.
Proof prove(const Graph& graph, const ProofRequest& request);

}  // namespace assay
