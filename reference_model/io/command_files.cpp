#include "io/command_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.h"
#include "io/existing_files.h"

namespace assay {
namespace {

CommandFiles*& commandOfThisThread() {
  thread_local CommandFiles* files = nullptr;
  return files;
}

/// For text whose name the user chose, before it is known what else the command reads.
void requireNoTestData(const Path& path) {
  requireWritable(path);
  if (!statusOf(path)) return;
  if (const Path test = TestFinder().testOf(resolvePath(path)); !test.empty())
    refuseFile(path, "will not replace a file of the test in " + printable(test.native()));
  // A log may quote MLIR, so that is known by its name.
  const std::string extension = toLower(path.extension().native());
  const FileKind kind =
      extension == ".mlir" || extension == ".pte" ? FileKind::Graph : kindOfFile(path);
  if (kind != FileKind::Other && kind != FileKind::Report)
    refuseFile(path, fmt::format("will not replace {}", nameOf(kind)));
}

}  // namespace

CommandFiles::Scope::Scope(CommandFiles* files)
    : outer_(std::exchange(commandOfThisThread(), files)) {}

CommandFiles::Scope::~Scope() { commandOfThisThread() = outer_; }

CommandFiles* CommandFiles::current() { return commandOfThisThread(); }

void CommandFiles::noteRead(const Path& path, const FileStatus& status, bool is_mapped) {
  const FileId id(status.st_dev, status.st_ino);
  std::error_code error;
  const Path& absolute = read_[id] = std::filesystem::absolute(path, error);
  if (!is_mapped) return;
  // The first look counts, unless the number has gone to another file since.
  if (auto& known = mapped_[id]; known.first != absolute) known = {absolute, status};
}

std::vector<Path> CommandFiles::pathsRead() const {
  std::vector<Path> paths;
  for (const auto& [id, path] : read_) paths.push_back(path);
  return paths;
}

bool CommandFiles::hasRead(const FileStatus& status) const {
  const auto found = read_.find({status.st_dev, status.st_ino});
  if (found == read_.end()) return false;
  // The number of a file that is gone may have been given to another.
  const std::optional<FileStatus> now = statusOf(found->second);
  return now && isSameFile(*now, status);
}

void CommandFiles::requireUnchanged() const {
  for (const auto& [id, file] : mapped_) {
    const auto& [path, before] = file;
    // A mapping outlives the removal of its file, and a rename over it.
    const std::optional<FileStatus> now = statusOf(path);
    if (now && isSameFile(before, *now) && hasChanged(before, *now) &&
        !hasWritten(resolvePath(path)))
      refuseFile(path, kChangedFile);
  }
}

void CommandFiles::noteWritten(const Path& target) {
  written_.insert(target);
  for (Path path = target; path.has_relative_path() && !earlier_outputs_.empty();
       path = path.parent_path())
    earlier_outputs_.erase(path);
}

std::optional<FileStatus> CommandFiles::statusOfRemoved(const Path& target) const {
  const auto found = reports_.find(target);
  return found == reports_.end() ? std::nullopt : found->second;
}

void CommandFiles::expectReport(const Path& path) {
  if (path.empty() || isStream(path)) return;
  const Path target = resolvePath(path);
  const std::optional<FileStatus> status = statusOf(target);
  if (!reports_.emplace(target, status).second) refuseFile(path, "two reports would go here");
  if (status && hasRead(*status)) refuseFile(path, "will not replace a file that is read");
  requireNoTestData(path);
  if (!status) return;
  if (kindOfFile(target) == FileKind::Report) {
    if (unlink(target.c_str()) != 0) refuseWithErrno(path, "remove the earlier report");
    return;
  }
  for (Path folder = target; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (const std::optional<FileStatus> above = statusOf(folder); above && hasRead(*above))
      refuseFile(path, "will not replace a file in a folder that is read");
  }
}

void CommandFiles::expectOutput(const Path& path) {
  std::error_code error;
  if (statusOf(path) && !isStream(path) && !std::filesystem::is_empty(path, error))
    earlier_outputs_.emplace(resolvePath(path), path.lexically_normal());
}

std::string CommandFiles::noteOnEarlierOutputs() const {
  std::vector<std::string> names;
  for (const auto& [target, path] : earlier_outputs_) {
    const std::optional<FileStatus> status = statusOf(target);
    if (status && !hasRead(*status)) names.push_back(quote(path.native()));
  }
  if (names.empty()) return {};
  return fmt::format("note: from before, and not written by this run: {}\n", join(names));
}

void CommandFiles::renewNoteOnInterrupt() {
  note_on_interrupt_.emplace(OnInterrupt::Action::Print, noteOnEarlierOutputs());
}

void noteRead(const Path& path) {
  const std::optional<FileStatus> status = statusOf(path);
  if (CommandFiles* files = CommandFiles::current(); files != nullptr && status)
    files->noteRead(path, *status, false);
}

void expectOutputs(std::span<const Path> paths) {
  CommandFiles* files = CommandFiles::current();
  if (files == nullptr) return;
  for (const Path& path : paths) files->expectOutput(path);
  files->renewNoteOnInterrupt();
}

void claimGrowingFile(const Path& path) {
  if (isStream(path)) return;
  requireNoTestData(path);
  CommandFiles* files = CommandFiles::current();
  if (files == nullptr) return;
  const Path target = resolvePath(path);
  if (const std::optional<FileStatus> status = statusOf(path); status && files->hasRead(*status))
    refuseFile(path, "will not replace a file that is read");
  if (files->expectsReport(target)) refuseFile(path, "a report would go here too");
  files->noteWritten(target);
}

LogFile openLog(const Path& path) {
  claimGrowingFile(path);
  // A standard stream may lead to a file that holds other text already.
  std::FILE* stream = standardStreamAt(path);
  LogFile log(stream != nullptr ? fdopen(fcntl(fileno(stream), F_DUPFD_CLOEXEC, 0), "w")
                                : std::fopen(path.c_str(), "we"),
              std::fclose);
  if (!log) refuseWithErrno(path, "write");
  return log;
}

}  // namespace assay
