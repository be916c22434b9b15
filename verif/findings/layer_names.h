// The names that a network's author gave its layers.
#pragma once

#include <string>
#include <unordered_map>

#include "graph/graph.h"
#include "io/file.h"

namespace assay {

class LayerNames {
 public:
  /// Knows only what the nodes' locations say.
  LayerNames() = default;
  /// Also reads the debug.json that ExecuTorch writes.
  explicit LayerNames(const Path& debug_info);

  /// Empty if nothing names it.
  std::string of(const Node& node) const;

 private:
  /// By the name of a node's first result.
  std::unordered_map<std::string, std::string> layers_;
};

}  // namespace assay
