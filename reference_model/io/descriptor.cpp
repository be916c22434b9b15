#include "io/descriptor.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/json.h"

namespace assay {
namespace {

/// Null if the key is absent, or its value is null.
const Json* find(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::string stringOf(const Json& value, const std::string& key) {
  if (value.is_string()) return value.get<std::string>();
  throw CannotRun(fmt::format("\"{}\" needs text, but holds a JSON {}", key, value.type_name()));
}

std::vector<std::string> stringsAt(const Json& object, const std::string& key) {
  const Json* list = find(object, key);
  if (list == nullptr) return {};
  if (!list->is_array()) return {stringOf(*list, key)};
  std::vector<std::string> strings;
  for (const Json& item : *list) strings.push_back(stringOf(item, key));
  return strings;
}

bool switchAt(const Json& object, const std::string& key) {
  const Json* value = find(object, key);
  if (value == nullptr) return false;
  if (value->is_boolean()) return value->get<bool>();
  if (value->is_number()) return value->get<double>() != 0;
  throw CannotRun(fmt::format("\"{}\" must be true or false", key));
}

TensorFiles tensorFilesAt(const Json& object, const std::string& prefix) {
  return {stringsAt(object, prefix + "_name"), stringsAt(object, prefix + "_file")};
}

}  // namespace

TestDescriptor parseDescriptor(ByteSpan bytes) {
  const Json root = parseJson(bytes);
  if (!root.is_object()) {
    throw CannotRun(fmt::format("a descriptor is a JSON object, not a JSON {}", root.type_name()));
  }
  TestDescriptor descriptor{.inputs = tensorFilesAt(root, "ifm"),
                            .outputs = tensorFilesAt(root, "ofm"),
                            .variables = tensorFilesAt(root, "variable"),
                            .terminate_early = switchAt(root, "terminate_early")};
  if (const Json* graph = find(root, "tosa_file")) {
    descriptor.tosa_file = stringOf(*graph, "tosa_file");
  }
  if (const Json* requirements = find(root, "test_requirements")) {
    descriptor.bounds_file_required = switchAt(*requirements, "bounds_file_required");
  }
  return descriptor;
}

TestDescriptor readDescriptor(const Path& path) {
  const SharedBytes file = readFile(path);
  TestDescriptor descriptor = withFileName(path, [&] { return parseDescriptor(file.bytes); });
  descriptor.source = path;
  descriptor.folder = path.parent_path();
  return descriptor;
}

std::string formatDescriptor(const TestDescriptor& descriptor) {
  OrderedJson root;
  const auto put = [&](const std::string& prefix, const TensorFiles& lists) {
    root[prefix + "_name"] = lists.names;
    root[prefix + "_file"] = lists.files;
  };
  root["tosa_file"] = descriptor.tosa_file;
  put("ifm", descriptor.inputs);
  put("ofm", descriptor.outputs);
  if (!descriptor.variables.names.empty()) put("variable", descriptor.variables);
  if (descriptor.terminate_early) root["terminate_early"] = true;
  if (descriptor.bounds_file_required) root["test_requirements"]["bounds_file_required"] = true;
  return formatJson(root);
}

}  // namespace assay
