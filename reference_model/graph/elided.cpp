#include "graph/elided.h"

#include <fmt/format.h>

#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {

std::string describeElided(const TensorDecl& tensor) {
  return fmt::format(
      "the values of {}{} are elided, or are past the limit on splats, so the graph can only be "
      "validated: use inspect or --validate_only",
      quote(tensor.name), tensor.source ? " (" + formatPosition(*tensor.source) + ")" : "");
}

void requireWeights(const Graph& graph) {
  for (const Block& block : graph.blocks) {
    for (const TensorDecl& tensor : block.tensors) {
      if (tensor.is_elided) throw CannotRun(describeElided(tensor));
    }
  }
}

}  // namespace assay
