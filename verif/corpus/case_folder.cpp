#include "corpus/case_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/model_command.h"
#include "compare/command_words.h"
#include "core/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> kStatusNames{"VALID", "UNPREDICTABLE", "ERROR",
                                                       "REFUSED"};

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

/// The lines that are not blank, without white space at their ends. None if there is no such file.
std::vector<std::string> linesOf(const Path& path) {
  std::error_code error;
  if (!fs::exists(fs::symlink_status(path, error))) return {};
  const SharedBytes file = mapFile(path);
  std::istringstream text(withFileName(path, [&] { return decodeText(file.bytes); }));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text >> std::ws, line);) {
    lines.push_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  }
  return lines;
}

std::optional<double> readToleranceFile(const Path& path) {
  const std::string text = join(linesOf(path), " ");
  if (text.empty()) return std::nullopt;
  char* end = nullptr;
  const double limit = std::strtod(text.c_str(), &end);
  if (*end == '\0' && std::isfinite(limit) && limit >= 0) return limit;
  refuseFile(path, quote(text) + " is no number from 0 up");
}

/// Null if there is nothing at that place.
const Json* at(const Json& root, const char* pointer) {
  const Json::json_pointer place(pointer);
  return root.contains(place) && !root[place].is_null() ? &root[place] : nullptr;
}

std::optional<CaseStatus> describedStatusOf(const Json& descriptor) {
  // Releases before 1.0 give the exit code too.
  const Json* code = at(descriptor, "/expected_return_code");
  if (code != nullptr && (*code == 1 || *code == 2)) return code->get<CaseStatus>();
  const Json* fails = at(descriptor, "/expected_failure");
  if (fails == nullptr) return std::nullopt;
  if (!fails->is_boolean()) throw CannotRun("\"expected_failure\" must be true or false");
  return fails->get<bool>() ? CaseStatus::Error : CaseStatus::Valid;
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

bool isFile(const Path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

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

std::string_view nameOf(CaseStatus status) { return kStatusNames[static_cast<size_t>(status)]; }

std::optional<CaseStatus> readStatusFile(const Path& folder) {
  const Path path = folder / "expected/status";
  const std::string word = join(linesOf(path), " ");
  if (word.empty() && !isFile(path)) return std::nullopt;
  const auto* const found = std::ranges::find(kStatusNames, toUpper(word));
  if (found != kStatusNames.end()) return static_cast<CaseStatus>(found - kStatusNames.begin());
  refuseFile(path,
             fmt::format("{} is none of VALID, UNPREDICTABLE, ERROR and REFUSED", quote(word)));
}

std::vector<std::string> readFlagsFile(const Path& folder) {
  const std::string line = join(linesOf(folder / "flags"), " ");
  if (line.empty()) return {};
  return withFileName(folder / "flags", [&] { return splitCommand(line); });
}

std::vector<std::string> readMentionsFile(const Path& folder) {
  return linesOf(folder / "expected/mentions");
}

CaseFolder readCase(const Path& folder, const Options& options) {
  const Path path = folder / "desc.json";
  CaseFolder test{folder, testSettingsOf(path, readFlagsFile(folder), options)};
  const Json descriptor = readJsonFile(path);
  test.described_status = withFileName(path, [&] { return describedStatusOf(descriptor); });
  readComplianceEntries(descriptor, test);
  if (const Json* tags = at(descriptor, "/tag")) {
    for (const Json& tag : *tags) {
      if (tag.is_string()) test.tags.push_back(tag.get<std::string>());
    }
  }
  test.tolerance = readToleranceFile(test.expectedFolder() / "tolerance");

  const auto has_file = [&](const std::string& file) { return isFile(folder / file); };
  const Json* data_gen = at(descriptor, "/meta/data_gen");
  if (data_gen != nullptr && !std::ranges::all_of(test.descriptor().inputs.files, has_file)) {
    test.data_gen = data_gen->dump();
  }
  return test;
}

}  // namespace assay
