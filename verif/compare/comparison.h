// Comparing a backend with the reference on one set of inputs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compare/backend_runner.h"
#include "compare/fault.h"

namespace assay {

/// The modes differ in how they look first. What they find is traced in the same way.
enum class CompareMode : uint8_t {
  Recursive,     ///< A run of the graph up to each operator.
  Intermediate,  ///< One run with every result exposed.
  Graph,         ///< That run, and one with every operator isolated.
};

std::string_view nameOf(CompareMode mode);
/// In any letter case. Throws a CannotRun if there is no such mode.
CompareMode compareModeNamed(std::string_view name);

struct Comparison {
  /// At most one for each tensor.
  std::vector<BackendFault> faults;
  /// The state of every tensor, from all the runs together. The origins are those of the faults.
  std::vector<TensorFinding> tensors;
  /// Sentences for the user.
  std::vector<std::string> advice;
};

Comparison compareBackend(BackendRunner& runner, CompareMode mode);

}  // namespace assay
