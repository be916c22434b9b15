#include "graph/graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"

namespace assay {

std::string formatVersion(const Version& version) {
  // Writers of 1.0 files often leave the draft flag at its default, which is on.
  const bool is_draft = version.draft && !(version.major == 1 && version.minor == 0);
  return fmt::format("{}.{}.{}{}", version.major, version.minor, version.patch,
                     is_draft ? " draft" : "");
}

Edition editionOf(const Version& version) {
  return version.major == 1 && version.minor >= 1 ? Edition::Tosa11 : Edition::Tosa10;
}

Version versionOf(Edition edition) {
  return edition == Edition::Tosa11 ? Version{.minor = 1, .draft = true} : Version{};
}

Level effectiveLevel(Level level, const Graph& graph) {
  if (level != Level::Default) return level;
  if (graph.target.level != Level::Default) return graph.target.level;
  return isBefore10(graph.version) ? Level::None : Level::EightK;
}

const std::string& variableNameOf(const TensorDecl& tensor) {
  return tensor.variable_name.empty() ? tensor.name : tensor.variable_name;
}

bool isDynamic(const TensorDecl& tensor) {
  return tensor.unranked || std::ranges::count(tensor.shape, kDynamicDim) > 0;
}

bool isUnresolved(const TensorDecl& tensor, Edition edition) {
  return (edition != Edition::Tosa10 || tensor.may_be_dynamic) && isDynamic(tensor);
}

bool fitsDeclaration(const Shape& shape, const TensorDecl& tensor) {
  const auto fits = [](int64_t dim, int64_t declared) {
    return dim == declared || declared == kDynamicDim;
  };
  return tensor.unranked || std::ranges::equal(shape, tensor.shape, fits);
}

std::string formatDeclaredShape(const TensorDecl& tensor) {
  std::vector<std::string> dims;
  dims.reserve(tensor.shape.size());
  for (const int64_t dim : tensor.shape)
    dims.push_back(dim == kDynamicDim ? "?" : std::to_string(dim));
  return "[" + (tensor.unranked ? "*" : join(dims)) + "]";
}

}  // namespace assay
