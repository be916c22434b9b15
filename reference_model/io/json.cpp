#include "io/json.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.h"

namespace assay {
namespace {

constexpr size_t kMaxBytes = size_t{256} << 20;
constexpr int kMaxNesting = 200;

/// The parser itself does not recurse, but copying or printing a value does.
void requireShallow(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kMaxNesting) {
      throw CannotRun(fmt::format("the JSON is nested more than {} deep", kMaxNesting));
    }
  }
}

OrderedJson toJson(const NamedValue::Value& value) {
  // JSON has no NaN or infinity.
  const auto* real = std::get_if<double>(&value);
  if (real != nullptr && !std::isfinite(*real)) return fmt::format("{}", *real);
  return std::visit([](const auto& held) { return OrderedJson(held); }, value);
}

OrderedJson toJson(const Diagnostic& diagnostic) {
  OrderedJson entry;
  entry["rule"] = diagnostic.rule;
  entry["status"] = nameOf(diagnostic.status());
  entry["check"] = nameOf(diagnostic.kind);
  entry["message"] = diagnostic.message;
  entry["block"] = diagnostic.block;
  if (diagnostic.node >= 0) {
    entry["node"] = diagnostic.node;
    entry["operator"] = diagnostic.op;
    entry["inputs"] = diagnostic.inputs;
    entry["outputs"] = diagnostic.outputs;
  }
  if (!diagnostic.location.empty()) entry["location"] = diagnostic.location;
  if (const std::optional<SourceLine>& source = diagnostic.source)
    entry["source"] = {{"file", source->file}, {"line", source->line}, {"column", source->column}};
  entry["values"] = OrderedJson::object();
  for (const auto& [name, value] : diagnostic.values) entry["values"][name] = toJson(value);
  if (diagnostic.element) {
    entry["element"] = *diagnostic.element;
    entry["failing_elements"] = diagnostic.failing_elements;
  }
  entry["occurrences"] = diagnostic.occurrences;
  return entry;
}

}  // namespace

Json parseJson(ByteSpan bytes) {
  if (bytes.size() > kMaxBytes) {
    throw CannotRun("the file is larger than the limit for JSON, " + formatBytes(kMaxBytes));
  }
  const std::string text = decodeText(bytes);
  if (text.empty()) throw CannotRun("the file is empty");
  requireShallow(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    const std::string_view without_code = message.substr(message.find("] ") + 2);
    throw CannotRun("not valid JSON: " + printable(without_code));
  }
}

Json readJsonFile(const Path& path) {
  const SharedBytes file = readFile(path);
  return withFileName(path, [&] { return parseJson(file.bytes); });
}

std::string formatJson(const OrderedJson& value) {
  return value.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

std::string asInJson(std::string_view text) {
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace))
      .get<std::string>();
}

OrderedJson toJson(const std::vector<Diagnostic>& diagnostics) {
  OrderedJson list = OrderedJson::array();
  for (const Diagnostic& diagnostic : diagnostics) list.push_back(toJson(diagnostic));
  return list;
}

}  // namespace assay
