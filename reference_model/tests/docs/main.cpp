// Usage: generate_docs FOLDER [--check]
#include <fmt/core.h>

#include "io/file.h"
#include "tests/docs/pages.h"

namespace assay::docs {
namespace {

constexpr std::string_view kNotice =
    "<!-- Generated from the code by `cmake --build build --target docs`. Do not edit. -->\n";

/// Writes the page, or with `only_check` returns whether the file holds it already.
bool update(const Path& path, const std::string& page, bool only_check) {
  const std::string content = std::string(kNotice) + page;
  if (!only_check) {
    writeFile(path, content);
  } else if (mapFile(path).text() != content) {
    fmt::print(stderr, "{} is stale: build the target `docs`\n", path.string());
    return false;
  }
  return true;
}

}  // namespace
}  // namespace assay::docs

int main(int argc, char** argv) try {
  using namespace assay::docs;
  const bool only_check = argc == 3 && argv[2] == std::string_view("--check");
  if (argc != 2 && !only_check) throw assay::CannotRun("usage: generate_docs FOLDER [--check]");
  const assay::Path folder = argv[1];
  const bool has_operators = update(folder / "operators.md", operatorsPage(), only_check);
  const bool has_rules = update(folder / "rules.md", rulesPage(), only_check);
  return has_operators && has_rules ? 0 : 1;
} catch (const assay::CannotRun& trouble) {
  fmt::print(stderr, "{}\n", trouble.what());
  return assay::kExitCannotRun;
}
