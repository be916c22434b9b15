#include "testcase/test_locator.h"

#include "core/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

/// Both descriptors and graphs can be JSON, and only a graph has regions or blocks.
bool isDescriptor(const Path& path) {
  if (toLower(path.extension().native()) != ".json") return false;
  const SharedBytes file = readFile(path);
  const std::string text = withFileName(path, [&] { return decodeText(file.bytes); });
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  return has("\"tosa_file\"") || !(has("regions") || has("blocks"));
}

}  // namespace

TestDescriptor locateTest(const Path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return readDescriptor(path / "desc.json");
  if (isDescriptor(path)) return readDescriptor(path);
  const Path beside = path.parent_path() / "desc.json";
  if (fs::is_regular_file(beside, error)) {
    TestDescriptor descriptor = readDescriptor(beside);
    if (fs::equivalent(descriptor.graphPath(), path, error)) return descriptor;
  }
  return {.folder = path.parent_path(), .tosa_file = path.filename()};
}

Path locateGraph(const Path& path) {
  std::error_code error;
  return fs::is_directory(path, error) || isDescriptor(path) ? locateTest(path).graphPath() : path;
}

void overrideLists(TensorFiles& lists, const TensorFiles& replacement) {
  if (!replacement.names.empty()) lists.names = replacement.names;
  if (!replacement.files.empty()) lists.files = replacement.files;
}

}  // namespace assay
