#include "io/existing_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "io/command_files.h"
#include "io/descriptor.h"
#include "io/open_file.h"

namespace assay {
namespace {

std::set<Path> filesOfTest(const Path& folder) {
  const Path source = folder / "desc.json";
  if (!statusOf(source)) return {};
  std::set<Path> files{source, folder / "flags"};
  // The command does not read this descriptor for its own work.
  const CommandFiles::Scope unrecorded(nullptr);
  try {
    const TestDescriptor test = readDescriptor(source);
    for (const auto& names : {{test.tosa_file}, test.inputs.files, test.variables.files}) {
      for (const std::string& name : names) files.insert(resolvePath(folder / name));
    }
  } catch (const CannotRun&) {
    // A broken descriptor still stands for a test.
    return files;
  }
  return files;
}

}  // namespace

FileKind kindOfFile(const Path& path) {
  std::string opening(4096, '\0');
  opening.resize(std::ifstream(path).read(opening.data(), std::ssize(opening)).gcount());
  if (opening.starts_with("\x93NUMPY")) return FileKind::Npy;
  if (opening.size() >= 8 && opening.substr(4, 4) == "TOSA") return FileKind::Graph;
  // This leaves the same of JSON in any spacing and encoding, with or without quotes at its keys.
  std::erase_if(opening, [](unsigned char c) { return c == '"' || c <= ' ' || c > '~'; });
  const auto has = [&](std::string_view part) { return opening.find(part) != std::string::npos; };
  if (opening.starts_with('<'))
    return has("<testsuites>") || has("<title>tosa-assay") ? FileKind::Report : FileKind::Other;
  if (!opening.starts_with('{')) return FileKind::Other;
  if (has(",tosa_file:") || has("{tosa_file:")) return FileKind::Descriptor;
  if (opening.starts_with("{verdict:") || opening.starts_with("{status:") ||
      (opening.starts_with("{tosa_version:") && has(",not_measured:")) ||
      has(":{name:tosa_assaydiff,"))
    return FileKind::Report;
  return has("regions:[") || has("blocks:[") ? FileKind::Graph : FileKind::Other;
}

std::string_view nameOf(FileKind kind) {
  constexpr std::array kNames{"a file", "a report", "a graph", "a test's descriptor",
                              "a .npy file"};
  return kNames.at(static_cast<size_t>(kind));
}

bool haveSameContent(const Path& one, const Path& other) {
  const CommandFiles::Scope unrecorded(nullptr);
  return mapFile(one).text() == mapFile(other).text();
}

std::FILE* standardStreamAt(const Path& path) {
  const std::optional<FileStatus> file = statusOf(path);
  for (std::FILE* stream : {stdout, stderr}) {
    FileStatus open_file{};
    if (file && fstat(fileno(stream), &open_file) == 0 && isSameFile(open_file, *file))
      return stream;
  }
  return nullptr;
}

bool isStream(const Path& path) {
  std::error_code error;
  return std::filesystem::is_other(path, error) || standardStreamAt(path) != nullptr;
}

void requireWritable(const Path& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error) || !path.has_filename())
    refuseFile(path, "cannot write: this is a folder");
  if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno != ENOENT)
    refuseWithErrno(path, "write");
}

Path TestFinder::testOf(const Path& file) {
  for (Path below = file; below.has_relative_path(); below = below.parent_path()) {
    const auto [test, is_new] = files_of_tests_.try_emplace(below.parent_path());
    auto& [folder, files] = *test;
    if (is_new) files = filesOfTest(folder);
    if (files.contains(file) || (!files.empty() && below.filename() == "expected")) return folder;
  }
  return {};
}

}  // namespace assay
