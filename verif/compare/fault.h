#pragma once

#include <cstdint>
#include <vector>

#include "compare/observation.h"

namespace assay {

/// A fault of the backend, and the run that shows it.
struct BackendFault {
  enum class Evidence : uint8_t {
    Alone,     ///< Its operator fails in isolation.
    Subgraph,  ///< The observation's operators fail together, but not if one is left out.
    Graph,     ///< It showed in the graph, and in no part that was cut out.
    Drift,     ///< No single step is out of bounds, but their sum is.
  };

  TensorId tensor = kNone;
  Evidence evidence = Evidence::Alone;
  /// Faults that one run shows share it.
  std::shared_ptr<const Observation> observation;
};

inline BackendFault faultIn(Observation observation, TensorId tensor,
                            BackendFault::Evidence evidence) {
  return {tensor, evidence, std::make_shared<const Observation>(std::move(observation))};
}

}  // namespace assay
