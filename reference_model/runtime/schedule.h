#pragma once

#include <vector>

#include "runtime/graph_state.h"

namespace assay {

struct ScheduledStep : Step {
  /// The tensors that no later step needs. Dropping them hands their buffers back for reuse.
  std::vector<TensorId> released;
  /// Whether it computes from constants alone, and so gives the same in every evaluation.
  bool is_fixed = false;
  /// For such a step: whether only others of its kind read its outputs. If not, those are cached,
  /// as a vector of tensors.
  bool is_interior = false;
  BufferPool::CacheHandle cached_outputs;
  /// If timings are recorded.
  int64_t runs = 0;
  double seconds = 0;
};

/// The order of work in one block, for one observer.
struct Schedule {
  std::vector<ScheduledStep> steps;
  /// By tensor: the value of a constant that no step has to produce, read in place from the file.
  std::vector<Tensor> constants;
  /// By tensor: whether the observer wants it.
  std::vector<bool> is_observed;
  /// By node: whether its checks are settled for good, whatever values it is given.
  std::vector<bool> is_tunable;
  /// Whether an evaluation has shown that the fixed steps fail no check.
  bool may_cache = false;
  /// Whether all that is to be cached is, so that the interior steps need not run.
  bool is_cached = false;
};

/// Throws a CannotRun if any one result is past the memory limit, before anything is computed.
Schedule makeSchedule(GraphState& state, const LinkedBlock& block,
                      const std::vector<NodeFacts>& facts);

}  // namespace assay
