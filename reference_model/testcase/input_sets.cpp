#include "testcase/input_sets.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.h"

namespace assay {
namespace {

/// A set's folder holds its files under their names alone.
void requireDistinctNames(const std::vector<std::string>& files) {
  std::map<Path, Path> by_name;
  for (const std::string& text : files) {
    const Path file = text;
    const Path& first = by_name.emplace(file.filename(), file).first->second;
    if (first.lexically_normal() == file.lexically_normal()) continue;
    throw CannotRun(fmt::format("with --input_sets, {} and {} would be one file",
                                quote(first.native()), quote(file.native())));
  }
}

}  // namespace

std::string nameOfInputSet(const Path& entry) {
  std::error_code error;
  return std::filesystem::is_directory(entry, error) ? entry.filename() : entry.stem();
}

std::vector<InputSet> findInputSets(const Path& folder, const TestDescriptor& descriptor) {
  std::vector<std::string> written = descriptor.outputs.files;
  written.insert(written.end(), descriptor.variables.files.begin(),
                 descriptor.variables.files.end());
  requireDistinctNames(written);
  requireDistinctNames(descriptor.inputs.files);

  namespace fs = std::filesystem;
  std::error_code error;
  fs::directory_iterator entries(folder, error);
  if (error) refuseFile(folder, "cannot read the input sets: " + error.message());

  std::vector<InputSet> sets;
  for (const fs::directory_entry& entry : entries) {
    const Path path = fs::absolute(entry.path());
    if (path.filename().native().starts_with('.')) continue;
    InputSet set{nameOfInputSet(path), descriptor.inputs};
    std::vector<std::string>& files = set.inputs.files;
    if (entry.is_directory()) {
      for (std::string& file : files) file = path / Path(file).filename();
    } else if (files.size() == 1 && toLower(path.extension().native()) == ".npy") {
      files[0] = path;
    } else {
      continue;
    }
    sets.push_back(std::move(set));
  }
  if (sets.empty()) {
    refuseFile(
        folder,
        "there are no input sets: each is a subfolder, or a .npy file if the graph has one input");
  }
  std::sort(sets.begin(), sets.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  const auto twin = std::adjacent_find(
      sets.begin(), sets.end(), [](const auto& a, const auto& b) { return a.name == b.name; });
  if (twin != sets.end()) refuseFile(folder, "two input sets are named " + quote(twin->name));
  return sets;
}

}  // namespace assay
