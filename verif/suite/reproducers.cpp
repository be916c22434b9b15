#include "suite/reproducers.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <set>

#include "core/text.h"
#include "io/command_files.h"
#include "suite/fingerprint.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

std::string writerOf(const std::string& name) { return "suite " + hashOfText(name); }

Path folderIn(const Path& root, const std::string& name) {
  return name == "." ? root : root / name;
}

bool isInside(const Path& path, const Path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Adds the files under `folder` to `files`, by their paths from `base`.
void listFiles(const Path& base, const Path& folder, std::map<Path, Path>& files) {
  std::error_code error;
  for (const Path& path : fs::recursive_directory_iterator(folder, error)) {
    if (isFile(path)) files[path.lexically_relative(base)] = path;
  }
}

/// The deepest folders come first, so that one that they leave empty goes too.
void removeUnlessKept(const Path& root, const Path& folder, const std::set<Path>& kept) {
  std::error_code error;
  const std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_directory(error) && !entry.is_symlink(error)) removeUnlessKept(root, entry, kept);
  }
  if (entries.empty() || kept.contains(folder)) return;
  OutputFiles nothing(writerOf(folder.lexically_relative(root)));
  nothing.replaceFolder(folder);
  nothing.commit();
  // Another shard may be about to write below it.
  const auto next = kept.upper_bound(folder);
  if (folder != root && (next == kept.end() || !isInside(*next, folder))) rmdir(folder.c_str());
}

}  // namespace

ReproducerFolder reproducersOf(const SuiteRequest& request, const std::string& name) {
  if (request.reproducers.empty()) return {};
  return {folderIn(request.reproducers, name), writerOf(name)};
}

void prepareReproducers(const SuiteRequest& request, std::span<const std::string> names) {
  if (request.reproducers.empty()) return;
  const Path root = resolvePath(request.reproducers);
  for (const Path& read : {request.root, request.dumps}) {
    if (read.empty()) continue;
    const Path folder = fs::canonical(read);
    const auto lands_there = [&](const std::string& name) {
      return isInside(folderIn(root, name), folder);
    };
    if (std::ranges::none_of(names, lands_there)) continue;
    refuseFile(request.reproducers,
               fmt::format("the reproducers would lie in {}, and a later run would read them",
                           quote(read.native())));
  }
  std::error_code error;
  fs::create_directories(root, error);
  if (error || access(root.c_str(), W_OK | X_OK) != 0) {
    refuseFile(request.reproducers,
               "cannot write to this folder: " + (error ? error.message() : std::strerror(errno)));
  }
}

Path writeCaseCopy(const ReproducerFolder& folder, const Path& original, const Path& staged,
                   CaseStatus status, const CaseResult& result) {
  std::map<Path, Path> sources;
  listFiles(staged, staged, sources);
  listFiles(original, original / "expected", sources);
  if (isFile(original / "flags")) sources["flags"] = original / "flags";
  // The staged descriptor no longer says what is expected, so the status is always written.
  sources.erase("expected/status");
  sources.erase("failure.txt");

  Path copy = folder.path / "case";
  OutputFiles files(folder.writer);
  files.replaceFolder(folder.path);
  for (const auto& [name, source] : sources) files.add(copy / name, {readFile(source).bytes});
  files.add(copy / "expected/status", {bytesOf(nameOf(status)), bytesOf("\n")});
  files.add(copy / "failure.txt",
            {bytesOf(fmt::format("{}: {}\n{}", result.cause, result.message, result.details))});
  files.commit();
  return copy;
}

bool lacksReproducers(const SuiteRequest& request, const std::string& name,
                      const CaseResult& result) {
  if (request.reproducers.empty() || result.failures.empty()) return false;
  return std::ranges::none_of(result.failures, [&](const CaseFailure& failure) {
    const Path test = failure.reproducer;
    std::error_code error;
    return fs::is_directory(test, error) &&
           fs::equivalent(test.parent_path(), reproducersOf(request, name).path, error);
  });
}

void removeStaleReproducers(const SuiteRequest& request, std::span<const std::string> names,
                            std::span<const CaseResult> results) {
  if (request.reproducers.empty()) return;
  const Path root = fs::canonical(request.reproducers);
  std::set<Path> kept;
  for (const std::string& name : names) kept.insert(folderIn(root, name));
  for (const CaseResult& result : results) {
    if (result.failures.empty()) kept.erase(folderIn(root, result.name));
  }
  removeUnlessKept(root, root, kept);
  // The workers have written the rest, of which this process knows nothing.
  if (CommandFiles* command = CommandFiles::current()) command->noteWritten(root);
}

}  // namespace assay
