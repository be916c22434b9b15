#pragma once

#include <cstdint>
#include <vector>

#include "compare/cut_run.h"

namespace assay {

/// A fault of the backend, and the run that shows it.
struct BackendFault {
  enum class Scope : uint8_t {
    Alone,     ///< Its operator fails in isolation.
    Subgraph,  ///< The run's operators fail together, but not if one is left out.
    Graph,     ///< It showed in the graph, and in no part that was cut out.
    Drift,     ///< No single step is out of bounds, but their sum is.
  };

  TensorId tensor = kNone;
  Scope scope = Scope::Alone;
  /// Faults that one run shows share it.
  std::shared_ptr<const CutRun> cut_run;
};

inline BackendFault faultIn(CutRun cut_run, TensorId tensor, BackendFault::Scope scope) {
  return {tensor, scope, std::make_shared<const CutRun>(std::move(cut_run))};
}

}  // namespace assay
