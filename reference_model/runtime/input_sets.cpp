#include "runtime/input_sets.h"

#include <algorithm>

#include "core/text.h"

namespace assay {

std::vector<InputSet> findInputSets(const Path& folder, const TestDescriptor& descriptor) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::directory_iterator entries(folder, error);
  if (error) refuseFile(folder, "cannot read the input sets: " + error.message());

  std::vector<InputSet> sets;
  for (const fs::directory_entry& entry : entries) {
    const Path path = fs::absolute(entry.path());
    if (path.filename().native().starts_with('.')) continue;
    InputSet set{path.filename(), descriptor};
    std::vector<std::string>& files = set.descriptor.inputs.files;
    if (entry.is_directory()) {
      for (std::string& file : files) file = path / Path(file).filename();
    } else if (files.size() == 1 && toLower(path.extension().native()) == ".npy") {
      set.name = path.stem();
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
