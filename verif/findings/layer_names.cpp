#include "findings/layer_names.h"

#include <nlohmann/json.hpp>

#include "io/json.h"

namespace assay {
namespace {

/// ExecuTorch lists the enclosing modules as pairs of a path and a class. Our parser does not keep
/// their order, but the innermost has the longest path.
std::string innermostModule(const Json& entry) {
  const Json::json_pointer stack("/torch_info/nn_module_stack");
  if (!entry.is_object() || !entry.contains(stack) || !entry[stack].is_structured()) return {};
  std::string path;
  std::string type;
  for (const Json& module : entry[stack]) {
    if (!module.is_array() || module.empty() || !module[0].is_string()) continue;
    if (module[0].get_ref<const std::string&>().size() < path.size()) continue;
    path = module[0].get<std::string>();
    type = module.size() > 1 && module[1].is_string() ? module[1].get<std::string>() : "";
  }
  if (path.empty() || type.empty()) return path;
  return path + " (" + type.substr(type.rfind('.') + 1) + ")";
}

std::string layerInLocation(const std::string& location) {
  if (location.starts_with('{')) {
    try {
      return innermostModule(parseJson(bytesOf(location)));
    } catch (const CannotRun&) {
      return location;
    }
  }
  // MLIR prints loc("name"), loc("file":line:column) or loc(unknown).
  if (!location.starts_with("loc(") || !location.ends_with(')')) return location;
  std::string inner = location.substr(4, location.size() - 5);
  std::erase(inner, '"');
  return inner == "unknown" ? "" : inner;
}

}  // namespace

LayerNames::LayerNames(const Path& debug_info) {
  const Json entries = readJsonFile(debug_info);
  if (!entries.is_array()) refuseFile(debug_info, "this is not the list that ExecuTorch writes");
  const Json::json_pointer name("/tosa_info/node_name");
  for (const Json& entry : entries) {
    if (!entry.is_object() || !entry.contains(name) || !entry[name].is_string()) continue;
    layers_[entry[name].get<std::string>()] = innermostModule(entry);
  }
}

std::string LayerNames::of(const Node& node) const {
  const auto listed = node.outputs.empty() ? layers_.end() : layers_.find(node.outputs.front());
  if (listed != layers_.end() && !listed->second.empty()) return listed->second;
  return layerInLocation(node.location);
}

}  // namespace assay
