#include "tools/file_clashes.h"

#include <fmt/format.h>

namespace assay {

void FileRoles::assign(const Path& path, const std::string& role) {
  namespace fs = std::filesystem;
  std::error_code error;
  // A device, such as /dev/null, can take any number of things.
  if (path.empty() || fs::is_other(fs::status(path, error))) return;
  const Path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return;
  const std::string& first = roles_.emplace(real.native(), role).first->second;
  if (first != role) refuseFile(path, fmt::format("this is both {} and {}", first, role));
}

void requireNoFileClash(const TestSettings& settings, const Path& log_file) {
  const TestDescriptor& descriptor = settings.descriptor;
  FileRoles roles;
  roles.assign(descriptor.graphPath(), "the graph");
  roles.assign(descriptor.source, "the descriptor");
  roles.assign(log_file, "the log");
  roles.assign(settings.report, "the report");
  // Whether two outputs may share a file depends on the graph: see outputFileNames.
  for (const std::string& file : descriptor.outputs.files)
    roles.assign(settings.output_dir / file, "an output");
  const std::vector<std::string>& variable_files = descriptor.variables.files;
  for (size_t i = 0; i < variable_files.size(); ++i) {
    roles.assign(descriptor.folder / variable_files[i],
                 fmt::format("entry {} of variable_file", i + 1));
  }
}

}  // namespace assay
