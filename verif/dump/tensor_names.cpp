#include "dump/tensor_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <nlohmann/json.hpp>

#include "core/block_scaled.h"
#include "core/text.h"
#include "dump/c_array.h"
#include "dump/location_names.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/tensor_file_name.h"
#include "ops/control_flow.h"
#include "tools/tensor_dump.h"

namespace assay {
namespace {

/// A number in the one spelling that a path has for it.
std::optional<int64_t> parseCount(std::string_view text) {
  const std::optional<int64_t> count = parseAddress(text);
  return count && std::to_string(*count) == text ? count : std::nullopt;
}

bool isUtf8(const std::string& text) {
  const auto written = [&](Json::error_handler_t bad_bytes) {
    return Json(text).dump(-1, ' ', false, bad_bytes);
  };
  return written(Json::error_handler_t::ignore) == written(Json::error_handler_t::replace);
}

}  // namespace

TensorNames::TensorNames(const Graph& graph, FileAliases aliases)
    : scopes_(graph.blocks.size()), aliases_(std::move(aliases)) {
  if (graph.blocks.empty()) throw CannotRun("the graph has no block");
  DumpNames names;
  for (size_t block = 0; block < scopes_.size(); ++block) {
    Scope& scope = scopes_[block];
    std::vector<Diagnostic> flaws;
    scope.linked = linkBlock(graph.blocks[block], flaws);
    scope.node_times.resize(scope.linked.nodes.size());
    for (int64_t time = 0; const NodeId node : scope.linked.order) scope.node_times[node] = time++;
    for (TensorId id = 0; id < std::ssize(scope.linked.tensors); ++id) {
      const std::string& name = scope.linked.tensor(id).name;
      scope.stems.push_back(names.pathOf({&scope.linked, {}}, id));
      scope.by_stem[scope.stems.back()].push_back(id);
      scope.by_stem[fmt::format("{}~{}", scope.stems.back(), id)].push_back(id);
      scope.by_sanitized_name[sanitizedName(name)].push_back(id);
      scope.by_lower_case[toLower(sanitizedName(name))].push_back(id);
      has_scales_ = has_scales_ || assay::isBlockScaled(scope.linked.tensor(id).type);
    }
  }
  addFolders(graph);
  addIdentifiers();
  addLocations();
}

void TensorNames::addIdentifiers() {
  const LinkedBlock& block = scopes_[0].linked;
  for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
    identifiers_.push_back(identifierOf(block.tensor(id).name));
    by_identifier_[identifiers_.back()].push_back(id);
  }
  // Where "a.b" and "a-b" come to the same, each is also known with its position after it.
  const auto is_taken = [&](const std::string& name) { return by_identifier_.contains(name); };
  for (TensorId id = 0; std::string & identifier : identifiers_) {
    const TensorId own = id++;
    if (by_identifier_[identifier].size() == 1 && !is_taken("g_" + identifier)) continue;
    identifier += fmt::format("_{}", own);
    while (is_taken(identifier) || is_taken("g_" + identifier)) identifier += '_';
    by_identifier_[identifier] = {own};
  }
}

void TensorNames::addLocations() {
  for (const auto& [name, id] : tensorsByLocation(scopes_[0].linked)) {
    by_location_[sanitizedName(name)].push_back(id);
  }
}

void TensorNames::addFolders(const Graph& graph) {
  std::unordered_map<std::string_view, int> block_ids;
  for (int id = 0; const Block& block : graph.blocks) block_ids.emplace(block.name, id++);
  for (Scope& scope : scopes_) {
    for (const NodeId id : scope.linked.order) {
      const Node& node = scope.linked.node(id);
      const std::vector<TensorId>& results = scope.linked.nodes[id].outputs;
      if (!isControlFlow(node.op) || !scope.linked.nodes[id].resolved) continue;
      const std::string stem =
          results.empty() ? fmt::format("~node{}", id) : scope.stems[results[0]];
      for (size_t role = 0; role < std::min<size_t>(2, node.attributes.blocks.size()); ++role) {
        const auto callee = block_ids.find(node.attributes.blocks[role]);
        if (callee == block_ids.end()) continue;
        scope.folders[fmt::format("{}.{}", stem, roleOfBlock(node.op, role))] = {
            callee->second, scope.node_times[id], static_cast<int>(role),
            hasAttribute(node.op, "body_graph")};
      }
    }
  }
}

TensorDecl TensorNames::declarationOf(const NamedTensor& tensor) const {
  const TensorDecl& whole = scopes_[tensor.block].linked.tensor(tensor.tensor);
  if (!tensor.is_scales) return {whole.name, valueTypeOf(whole.type), whole.shape};
  return {whole.name + std::string(kScaleSuffix), DType::Fp8UE8M0, scaleShapeOf(whole.shape)};
}

bool TensorNames::isBlockScaled(const DumpedTensor& tensor) const {
  return assay::isBlockScaled(scopes_[tensor.block].linked.tensor(tensor.tensor).type);
}

std::optional<NamedTensor> TensorNames::match(const std::string& name, NameStyle style) const {
  if (auto scales = matchScales(name, style)) return scales;
  return matchWhole(name, style);
}

std::optional<NamedTensor> TensorNames::matchOwnName(const std::string& name) const {
  if (!scopes_[0].by_stem.contains(name)) return std::nullopt;
  return matchStem({}, name);
}

std::optional<NamedTensor> TensorNames::matchGraphName(const std::string& name) const {
  const TensorId id = scopes_[0].linked.find(name);
  return id == kNone ? std::nullopt : std::optional(tensorIn({}, id));
}

std::optional<NamedTensor> TensorNames::matchAlias(const std::string& name) const {
  const auto alias = aliases_.find(name);
  if (alias == aliases_.end()) return std::nullopt;
  if (auto tensor = match(alias->second, NameStyle::Exact)) return tensor;
  const std::vector<TensorDecl>& tensors = scopes_[0].linked.block->tensors;
  const auto variable = std::ranges::find(tensors, alias->second, variableNameOf);
  if (variable == tensors.end()) return std::nullopt;
  return tensorIn({}, static_cast<TensorId>(variable - tensors.begin()));
}

std::optional<NamedTensor> TensorNames::matchLocation(const std::string& name) const {
  const auto found = by_location_.find(sanitizedName(name));
  if (found == by_location_.end() || found->second.size() > 1) return std::nullopt;
  NamedTensor tensor = tensorIn({}, found->second[0]);
  tensor.is_by_location = true;
  return isBlockScaled(tensor) ? std::nullopt : std::optional(std::move(tensor));
}

std::string TensorNames::nameToWrite(const std::string& key, NameStyle style) const {
  const bool is_nested = key.find('/') != std::string::npos;
  const std::optional<NamedTensor> tensor = is_nested ? matchNested(key) : matchOwnName(key);
  assert(tensor);
  const std::string& own = scopes_[tensor->block].linked.tensor(tensor->tensor).name;
  if (style == NameStyle::Identifier) {
    return is_nested ? identifierOf(key) : identifiers_[tensor->tensor];
  }
  const auto stands_for_it = [&](const std::string& name) {
    const std::optional<NamedTensor> alias = matchAlias(name);
    const std::optional<NamedTensor> found = match(name, style);
    return found && found->key == key && found->rivals.empty() && (!alias || alias->key == key);
  };
  // Exact names go into JSON, and safetensors keeps this one for itself.
  const auto is_writable = [&](const std::string& name) {
    return style != NameStyle::Exact || (name != "__metadata__" && isUtf8(name));
  };
  for (const std::string& name : {style == NameStyle::Exact && !is_nested ? own : key, key}) {
    if (is_writable(name) && stands_for_it(name)) return name;
  }
  return fmt::format("{}~{}", key, tensor->tensor);
}

std::optional<NamedTensor> TensorNames::matchScales(const std::string& name,
                                                    NameStyle style) const {
  const size_t at = has_scales_ ? toLower(name).rfind(kScaleSuffix) : std::string::npos;
  // An identifier may go on, as in g_NAME_scale_data.
  const bool is_last = at + kScaleSuffix.size() == name.size();
  if (at == std::string::npos || (!is_last && style != NameStyle::Identifier)) return std::nullopt;
  std::optional<NamedTensor> tensor =
      matchWhole(std::string(name).erase(at, kScaleSuffix.size()), style);
  if (!tensor || !isBlockScaled(*tensor)) return std::nullopt;
  tensor->key += kScaleSuffix;
  tensor->rivals.clear();
  tensor->is_scales = true;
  return tensor;
}

std::optional<NamedTensor> TensorNames::matchWhole(const std::string& name, NameStyle style) const {
  if (style == NameStyle::Identifier) return matchIdentifier(name);
  const TensorId same_name = scopes_[0].linked.find(name);
  if (same_name != kNone && (style == NameStyle::Exact || sanitizedName(name) != name)) {
    return tensorIn({}, same_name);
  }
  if (auto nested = matchNested(name)) return nested;
  if (auto named = matchStem({}, name)) return named;
  return matchPosition(name);
}

NamedTensor TensorNames::tensorIn(NamedTensor place, TensorId id) const {
  const Scope& scope = scopes_[place.block];
  const NodeId producer = scope.linked.tensors[id].producer;
  place.key += scope.stems[id];
  place.tensor = id;
  if (scope.linked.tensor(id).is_variable) {
    place.time.push_back(INT64_MAX);
  } else if (producer == kNone || scope.linked.isConstant(id)) {
    place.time.push_back(-1);
  } else {
    // A COND_IF or WHILE_LOOP has its results after all that its blocks write.
    place.time.insert(place.time.end(), {scope.node_times[producer], INT64_MAX});
  }
  return place;
}

std::optional<NamedTensor> TensorNames::pick(const NamedTensor& place, const Index& index,
                                             const std::string& name) const {
  const auto found = index.find(name);
  if (found == index.end()) return std::nullopt;
  if (found->second.size() == 1) return tensorIn(place, found->second[0]);
  const Scope& scope = scopes_[place.block];
  std::vector<std::string> names;
  for (const TensorId id : found->second) names.push_back(scope.linked.tensor(id).name);
  throw CannotRun(fmt::format(
      "the name is ambiguous: it could stand for {}. Rename it ({} for the first) or give a --map",
      quoteList(names), quote(scope.stems[found->second[0]])));
}

std::optional<NamedTensor> TensorNames::matchStem(const NamedTensor& place,
                                                  const std::string& stem) const {
  const Scope& scope = scopes_[place.block];
  if (auto tensor = pick(place, scope.by_stem, stem)) {
    const auto alike = scope.by_sanitized_name.find(stem);
    if (alike == scope.by_sanitized_name.end()) return tensor;
    for (const TensorId id : alike->second) {
      const bool is_rival = id != tensor->tensor && !scope.linked.isConstant(id);
      if (is_rival) tensor->rivals.push_back(place.key + scope.stems[id]);
    }
    return tensor;
  }
  if (auto tensor = pick(place, scope.by_sanitized_name, sanitizedName(stem))) return tensor;
  return pick(place, scope.by_lower_case, toLower(sanitizedName(stem)));
}

bool TensorNames::enter(NamedTensor& place, std::string_view folder) const {
  const size_t dot = folder.rfind('.');
  const std::optional<int64_t> iteration = parseCount(folder.substr(dot + 1));
  const auto& folders = scopes_[place.block].folders;
  const auto found = folders.find(iteration ? folder.substr(0, dot) : folder);
  if (found == folders.end() || found->second.has_iterations != iteration.has_value()) return false;
  place.key += std::string(folder) + '/';
  place.block = found->second.block;
  place.time.insert(place.time.end(),
                    {found->second.time, iteration.value_or(0), found->second.role});
  return true;
}

std::optional<NamedTensor> TensorNames::matchNested(std::string_view path) const {
  NamedTensor place;
  while (path.find('/') != std::string_view::npos && enter(place, path.substr(0, path.find('/')))) {
    path.remove_prefix(path.find('/') + 1);
  }
  return place.key.empty() ? std::nullopt : matchStem(place, std::string(path));
}

std::optional<NamedTensor> TensorNames::matchPosition(std::string_view name) const {
  const size_t dash = name.find('-');
  const std::string base = toLower(name.substr(0, dash));
  const std::optional<int64_t> position = parseCount(name.substr(dash + 1));
  const std::vector<TensorId>& outputs = scopes_[0].linked.outputs;
  if ((base != "out" && base != "output") || !position || *position >= std::ssize(outputs) ||
      outputs[*position] == kNone) {
    return std::nullopt;
  }
  return tensorIn({}, outputs[*position]);
}

std::optional<NamedTensor> TensorNames::matchIdentifier(std::string_view name) const {
  // TensorFlow Lite Micro's tools write g_NAME_data, and `xxd -i` writes NAME_bin.
  for (const std::string_view prefix : {"", "g_"}) {
    for (const std::string_view suffix : {"", "_data", "_bin"}) {
      if (!name.starts_with(prefix) || !name.substr(prefix.size()).ends_with(suffix)) continue;
      const std::string core(
          name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
      if (auto tensor = pick({}, by_identifier_, core)) return tensor;
    }
  }
  return std::nullopt;
}

}  // namespace assay
