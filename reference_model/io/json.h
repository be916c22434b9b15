#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "io/file.h"
#include "tosa_assay/diagnostic.h"

namespace assay {

/// For reading: finding a key is fast. For writing: keys stay in the order given.
using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;

/// Throws a CannotRun with the line and column of a mistake, or if the text is past the limits on
/// size and nesting. It does not name the file: see withFileName.
Json parseJson(ByteSpan bytes);
Json readJsonFile(const Path& path);
/// Indented text with a final newline. Bytes that are not UTF-8 are replaced.
std::string formatJson(const OrderedJson& value);
/// The text with each byte that is not UTF-8 replaced, as formatJson() does it.
std::string asInJson(std::string_view text);

/// The "diagnostics" list of a report.
OrderedJson toJson(const std::vector<Diagnostic>& diagnostics);

}  // namespace assay
