#include "suite/case_folder.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "system/shell_words.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

/// `above` holds the folders on the way here, so that a link back to one of them is not followed.
void collectCases(const Path& folder, const Path& name, std::vector<Path>& above,
                  std::vector<std::string>& cases) {
  std::error_code error;
  std::vector<Path> subfolders;
  bool is_case = isFile(folder / "expected/status");
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string file = entry->path().filename();
    std::error_code ignored;
    is_case = is_case || file == "desc.json";
    if (!file.starts_with('.') && entry->is_directory(ignored)) subfolders.emplace_back(file);
  }
  if (is_case || error) cases.push_back(name.empty() ? "." : name.native());

  above.push_back(folder);
  for (const Path& subfolder : subfolders) {
    const Path path = folder / subfolder;
    const auto is_same = [&](const Path& other) { return fs::equivalent(other, path, error); };
    if (is_case && subfolder == "expected") continue;
    if (fs::is_symlink(path, error) && std::ranges::any_of(above, is_same)) continue;
    collectCases(path, name / subfolder, above, cases);
  }
  above.pop_back();
}

/// Null if there is nothing at that place.
const Json* at(const Json& root, const char* pointer) {
  const Json::json_pointer place(pointer);
  return root.contains(place) && !root[place].is_null() ? &root[place] : nullptr;
}

void readComplianceEntries(const Json& descriptor, CaseFolder& test) {
  const Json* entries = at(descriptor, "/meta/compliance/tensors");
  if (entries == nullptr) return;
  for (const auto& [name, entry] : entries->items()) {
    try {
      test.compliance.emplace(name, parseComplianceEntry(entry));
    } catch (const CannotRun&) {
      // Such as an entry of another release. The output is then judged by its operator's own rule.
      continue;
    }
  }
}

}  // namespace

std::vector<std::string> findCases(const Path& root) {
  std::error_code error;
  const fs::directory_iterator readable(root, error);
  if (error) refuseFile(root, "cannot list this folder: " + error.message());
  std::vector<Path> above;
  std::vector<std::string> cases;
  collectCases(root, {}, above, cases);
  std::sort(cases.begin(), cases.end());
  return cases;
}

std::vector<std::string> readFlagsFile(const Path& folder) {
  const std::string line = join(readLines(folder / "flags"), " ");
  if (line.empty()) return {};
  return withFileName(folder / "flags", [&] { return splitCommand(line); });
}

CaseFolder readCase(const Path& folder, const FlagParser& parse_flags, const Options& options) {
  const Path path = folder / "desc.json";
  CaseFolder test{folder, parse_flags(path, readFlagsFile(folder), options)};
  const Json descriptor = readJsonFile(path);
  readComplianceEntries(descriptor, test);
  if (const Json* tags = at(descriptor, "/tag")) {
    for (const Json& tag : *tags) {
      if (tag.is_string()) test.tags.push_back(tag.get<std::string>());
    }
  }
  const Json* tested = at(descriptor, "/test_details/operator");
  test.is_generated_graph = tested != nullptr && *tested == "GRAPH";

  const auto has_file = [&](const std::string& file) { return isFile(folder / file); };
  const Json* data_gen = at(descriptor, "/meta/data_gen");
  if (data_gen != nullptr && !std::ranges::all_of(test.descriptor().inputs.files, has_file)) {
    test.data_gen = data_gen->dump();
  }
  return test;
}

}  // namespace assay
