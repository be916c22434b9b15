#include "graph/graph.h"

#include <fmt/format.h>

namespace assay {

std::string formatVersion(const Version& version) {
  // Writers of 1.0 files often leave the draft flag at its default, which is on.
  const bool is_draft = version.draft && !(version.major == 1 && version.minor == 0);
  return fmt::format("{}.{}.{}{}", version.major, version.minor, version.patch,
                     is_draft ? " draft" : "");
}

const std::string& variableNameOf(const TensorDecl& tensor) {
  return tensor.variable_name.empty() ? tensor.name : tensor.variable_name;
}

}  // namespace assay
