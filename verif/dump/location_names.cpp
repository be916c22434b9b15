#include "dump/location_names.h"

#include <iomanip>
#include <set>
#include <sstream>

namespace assay {
namespace {

/// MLIR prints loc("name"), loc("name"("file":0:0)) or loc(fused["a", "b"]).
std::vector<std::string> namesIn(const std::string& location) {
  if (location.empty()) return {};
  if (!location.starts_with("loc(")) return {location};
  std::vector<std::string> names;
  std::istringstream text(location);
  while (text.ignore(std::ssize(location), '"') && !text.eof()) {
    std::string name;
    text.unget() >> std::quoted(name);
    const bool is_file = text.peek() == ':';
    if (!is_file) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

std::map<std::string, TensorId> tensorsByLocation(const LinkedBlock& block) {
  // For each name, the results that no operator of the same name has used so far.
  std::map<std::string, std::set<TensorId>> unused;
  for (const NodeId id : block.order) {
    const LinkedNode& node = block.nodes[id];
    if (!node.resolved || node.inputs.empty()) continue;
    for (const std::string& name : namesIn(block.node(id).location)) {
      std::set<TensorId>& results = unused[name];
      for (const TensorId input : node.inputs) results.erase(input);
      results.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  std::map<std::string, TensorId> tensors;
  for (const auto& [name, results] : unused) {
    if (results.size() == 1) tensors.emplace(name, *results.begin());
  }
  return tensors;
}

}  // namespace assay
