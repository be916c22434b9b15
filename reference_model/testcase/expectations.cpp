#include "testcase/expectations.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/text.h"
#include "io/json.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> kStatusNames{"VALID", "UNPREDICTABLE", "ERROR",
                                                       "REFUSED"};

std::optional<double> readTolerance(const Path& path) {
  const std::string text = join(readLines(path), " ");
  if (text.empty()) return std::nullopt;
  char* end = nullptr;
  const double limit = std::strtod(text.c_str(), &end);
  if (*end == '\0' && std::isfinite(limit) && limit >= 0) return limit;
  refuseFile(path, quote(text) + " is no number from 0 up");
}

std::optional<CaseStatus> readStatus(const Path& path) {
  const std::string word = join(readLines(path), " ");
  if (word.empty() && !isFile(path)) return std::nullopt;
  const auto* const found = std::ranges::find(kStatusNames, toUpper(word));
  if (found != kStatusNames.end()) return static_cast<CaseStatus>(found - kStatusNames.begin());
  refuseFile(path,
             fmt::format("{} is none of VALID, UNPREDICTABLE, ERROR and REFUSED", quote(word)));
}

void readDescribedStatus(const Path& path, Expectations& expected) {
  const Json descriptor = readJsonFile(path);
  if (!descriptor.is_object()) return;
  // Releases before 1.0 give the exit code too.
  const Json code = descriptor.value("expected_return_code", Json());
  const Json fails = descriptor.value("expected_failure", Json());
  if (code == 1 || code == 2) {
    expected.status = code.get<CaseStatus>();
  } else if (fails.is_boolean()) {
    expected.status = fails.get<bool>() ? CaseStatus::Error : CaseStatus::Valid;
  } else if (!fails.is_null()) {
    refuseFile(path, "\"expected_failure\" must be true or false");
  }
  expected.is_any_failure = expected.status == CaseStatus::Error;
}

bool holdsArrays(const Path& folder) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == ".npy") return true;
  }
  return false;
}

}  // namespace

std::string_view nameOf(CaseStatus status) { return kStatusNames[static_cast<size_t>(status)]; }

Expectations readExpectations(const Path& test_folder) {
  const Path folder = test_folder / "expected";
  Expectations expected{.folder = folder,
                        .status = readStatus(folder / "status"),
                        .tolerance = readTolerance(folder / "tolerance"),
                        .mentions = readLines(folder / "mentions")};
  if (!expected.status) readDescribedStatus(test_folder / "desc.json", expected);
  if (!expected.status && holdsArrays(folder)) expected.status = CaseStatus::Valid;
  return expected;
}

std::vector<std::string> readLines(const Path& path) {
  std::error_code error;
  if (!fs::exists(fs::symlink_status(path, error))) return {};
  const SharedBytes file = readFile(path);
  std::istringstream text(withFileName(path, [&] { return decodeText(file.bytes); }));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text >> std::ws, line);) {
    lines.push_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  }
  return lines;
}

bool isFile(const Path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

}  // namespace assay
