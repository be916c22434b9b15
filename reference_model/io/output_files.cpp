// The class OutputFiles of io/file.h.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <list>

#include "core/text.h"
#include "io/command_files.h"
#include "io/existing_files.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

using Write = std::function<void(const OutputFiles::Sink&)>;

constexpr const char* kWriterAttribute = "user.tosa-assay.writer";

void fill(OpenFile& file, const Write& write) {
  write([&](ByteSpan bytes) { file.write(bytes); });
}

void writeToStream(const Path& path, const Write& write) {
  // /dev/stdout may lead to a file that already holds a log, which opening it anew would lose.
  // O_NONBLOCK makes a pipe that nobody reads an error, where it would be a wait without end.
  std::FILE* stream = standardStreamAt(path);
  if (stream != nullptr) std::fflush(stream);
  OpenFile file(stream != nullptr ? fcntl(fileno(stream), F_DUPFD_CLOEXEC, 0)
                                  : open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK),
                path);
  if (stream == nullptr) fcntl(file.number(), F_SETFL, O_WRONLY);
  fill(file, write);
  file.close();
}

/// Only the superuser can give a file away, but a member can keep its group.
void keepOwnerAndMode(const Path& path, const FileStatus& earlier) {
  const bool keeps_group = chown(path.c_str(), earlier.st_uid, earlier.st_gid) == 0 ||
                           chown(path.c_str(), -1, earlier.st_gid) == 0;
  // Another group gets no more than everybody had.
  const mode_t for_group = keeps_group ? S_IRWXG : (earlier.st_mode & S_IRWXO) << 3;
  chmod(path.c_str(), earlier.st_mode & (S_IRWXU | for_group | S_IRWXO));
}

bool isBelow(const Path& path, const Path& folder) {
  return !folder.empty() && path != folder &&
         std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

class OutputFiles::State {
 public:
  explicit State(std::string writer) : writer_(std::move(writer)) {
    if (getentropy(&tag_, sizeof tag_) != 0) tag_ = reinterpret_cast<uintptr_t>(this) ^ getpid();
  }
  ~State() {
    pending_.clear();
    while (!new_folders_.empty()) new_folders_.pop_back();
  }

  void replaceFolder(const Path& folder, LeftoverRule rule) {
    assert(!writer_.empty() && folder_.empty() && pending_.empty());
    if (!isStream(folder)) folder_ = resolvePath(folder);
    rule_ = std::move(rule);
  }

  void allowReplacing(const Path& path) {
    if (!isStream(path)) asked_for_.insert(targetOf(path));
  }

  void add(const Path& path, const Write& write) {
    std::optional<FileStatus> earlier = statusOf(path);
    if (earlier && isStream(path)) return writeToStream(path, write);
    const Path target = targetOf(path);
    if (earlier || !path.has_filename()) requireWritable(path);
    const CommandFiles* command = CommandFiles::current();
    if (!earlier && command != nullptr) earlier = command->statusOfRemoved(target);

    Pending file{path, writeTemporary(path, target, earlier, write)};
    const auto [other, is_new] = pending_.try_emplace(target, std::move(file));
    // NOLINTNEXTLINE(bugprone-use-after-move): try_emplace moves only if it inserts
    if (!is_new && !haveSameContent(other->second.temporary->path(), file.temporary->path()))
      refuseFile(path, "two different results would go to this file");
  }

  void commit() {
    CommandFiles* command = CommandFiles::current();
    if (command != nullptr) command->requireUnchanged();
    for (auto& [target, file] : pending_) {
      const std::string objection = objectionToReplacing(target, file);
      if (objection.empty()) continue;
      if (!haveSameContent(target, file.temporary->path())) refuseFile(file.name, objection);
      file.temporary.reset();
    }
    std::vector<Path> stale;
    if (!folder_.empty()) findStale(folder_, stale);

    const InterruptsDeferred all_or_none;
    for (const auto& [target, file] : pending_) {
      if (file.temporary && rename(file.temporary->path().c_str(), target.c_str()) != 0)
        refuseWithErrno(file.name, "write");
      if (command != nullptr) command->noteWritten(target);
    }
    for (const Path& path : stale) {
      if (std::remove(path.c_str()) != 0 && errno != ENOTEMPTY && errno != EEXIST)
        refuseWithErrno(path, "remove this result of an earlier run");
    }
    if (command != nullptr) {
      if (!folder_.empty()) command->noteWritten(folder_);
      command->renewNoteOnInterrupt();
    }
    pending_.clear();
  }

 private:
  struct Pending {
    /// As the user knows it.
    Path name;
    /// Null if the file that is there already will do.
    std::unique_ptr<TemporaryPath> temporary;
  };

  /// As resolvePath(), but quick for the many files of one folder.
  Path targetOf(const Path& path) {
    std::error_code error;
    if (fs::is_symlink(path, error) || path.native().find('\0') != std::string::npos)
      return resolvePath(path);
    if (!last_folder_ || last_folder_->first != path.parent_path())
      last_folder_ = {path.parent_path(), resolvePath(path.parent_path())};
    return last_folder_->second / path.filename();
  }

  void makeFolder(const Path& folder, const Path& for_file) {
    if (statusOf(folder)) return;
    makeFolder(folder.parent_path(), for_file);
    if (mkdir(folder.c_str(), ACCESSPERMS) != 0) {
      if (errno == EEXIST) return;
      refuseWithErrno(for_file, "make its folder");
    }
    // Another process may be about to write to a folder that it has just found. So only the folder
    // that is wholly ours is taken back.
    if (folder != folder_ && !isBelow(folder, folder_)) return;
    new_folders_.emplace_back(folder, OnInterrupt::Action::RemoveIfEmpty);
    mark(folder, folder);
  }

  std::unique_ptr<TemporaryPath> writeTemporary(const Path& path, const Path& target,
                                                const std::optional<FileStatus>& earlier,
                                                const Write& write) {
    const Path name =
        target.parent_path() / fmt::format(".tosa-assay-{:x}-{}.part", tag_, temporary_count_++);
    std::optional<InterruptsDeferred> until_registered(std::in_place);
    makeFolder(target.parent_path(), path);
    // What replaces a private file is private from its first byte.
    const mode_t mode = earlier ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    OpenFile file(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), path);
    auto temporary = std::make_unique<TemporaryPath>(name);
    until_registered.reset();

    fill(file, write);
    file.close();
    if (!asked_for_.contains(target)) mark(name, target);
    if (earlier) keepOwnerAndMode(name, *earlier);
    return temporary;
  }

  /// It names the place and the time of writing, so that it no longer fits a file that the user has
  /// moved or changed.
  std::string markFor(const Path& file, const Path& target) const {
    const FileStatus status = statusOf(file).value_or(FileStatus());
    const timespec time = S_ISDIR(status.st_mode) ? timespec() : status.st_mtim;
    const Path name = isBelow(target, folder_) ? target.lexically_relative(folder_) : Path();
    return fmt::format("{}\n{}\n{}.{}", writer_, name.native(), time.tv_sec, time.tv_nsec);
  }

  /// A file system without extended attributes leaves the file unmarked, as if it were the user's.
  void mark(const Path& file, const Path& target) const {
    if (writer_.empty()) return;
    const std::string text = markFor(file, target);
    setxattr(file.c_str(), kWriterAttribute, text.data(), text.size(), 0);
  }

  bool isOurs(const Path& path) const {
    if (writer_.empty()) return false;
    const std::string expected = markFor(path, path);
    std::string found(expected.size(), '\0');
    return getxattr(path.c_str(), kWriterAttribute, found.data(), found.size()) ==
               std::ssize(found) &&
           found == expected;
  }

  /// Empty if there is none.
  std::string objectionToReplacing(const Path& target, const Pending& file) {
    const std::optional<FileStatus> status = statusOf(target);
    if (!status) return {};
    requireWritable(file.name);
    const CommandFiles* command = CommandFiles::current();
    // Every front end has a command. Without one, the caller is setting up files of its own.
    if (command == nullptr) return {};
    if (command->hasWritten(target)) return "two different results would go to this file";
    const FileKind kind = kindOfFile(target);
    const bool is_asked_for = asked_for_.contains(target);
    if (is_asked_for && kind == FileKind::Npy) return {};
    if (command->hasRead(*status)) return "will not replace a file that is read";
    if (isOurs(target)) return {};

    const Path test = tests_.testOf(target);
    if (isBelow(test, folder_) &&
        (!rule_ || rule_(target.lexically_relative(folder_)) == Leftover::Remove))
      return {};
    // An empty file is what a script leaves to reserve the name of an output.
    if (!test.empty() && !(is_asked_for && status->st_size == 0)) {
      return fmt::format("will not replace a file of the test in {}; remove it, or write elsewhere",
                         printable(test.native()));
    }
    // The user has named the file and knows what it is for, unless it lies in a replaced folder.
    const bool is_data = kind != FileKind::Other && kind != FileKind::Report;
    if (is_data && (kind != kindOfFile(file.temporary->path()) ||
                    (kind == FileKind::Graph && target.parent_path() == folder_)))
      return fmt::format("will not replace {}", nameOf(kind));
    return {};
  }

  /// Appends what is to be removed, each folder after its content.
  void findStale(const Path& folder, std::vector<Path>& stale) {
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      const Path& path = entry.path();
      const bool is_link = entry.is_symlink(error);
      if (pending_.contains(path) || path.extension() == ".part") continue;
      if (is_link && statusOf(path) && pending_.contains(resolvePath(path))) continue;
      const Leftover fate = isOurs(path) ? Leftover::Remove
                            : rule_      ? rule_(path.lexically_relative(folder_))
                                         : Leftover::Keep;
      if (!is_link && entry.is_directory(error)) {
        const auto next = pending_.upper_bound(path);
        const bool is_written = next != pending_.end() && isBelow(next->first, path);
        if (fate != Leftover::Keep || is_written) findStale(path, stale);
        if (fate != Leftover::Keep && !is_written) stale.push_back(path);
      } else if (fate != Leftover::Keep && !isInUse(path)) {
        if (fate == Leftover::Refuse) {
          refuseFile(path,
                     "this would pass for a result of this run, and may be somebody's own file; "
                     "remove it, or write elsewhere");
        }
        requireWritable(path);
        stale.push_back(path);
      }
    }
  }

  bool isInUse(const Path& path) {
    const CommandFiles* command = CommandFiles::current();
    const std::optional<FileStatus> status = statusOf(path);
    if (command != nullptr && status && (command->hasRead(*status) || command->hasWritten(path)))
      return true;
    const Path test = tests_.testOf(path);
    return !test.empty() && !isBelow(test, folder_) && !isOurs(test / "desc.json");
  }

  std::string writer_;
  /// The folder that is replaced, if any.
  Path folder_;
  LeftoverRule rule_;
  std::set<Path> asked_for_;
  TestFinder tests_;
  /// By resolved path.
  std::map<Path, Pending> pending_;
  std::list<TemporaryPath> new_folders_;
  std::optional<std::pair<Path, Path>> last_folder_;
  /// Random, since process numbers repeat among the containers and hosts that may share a folder.
  uint64_t tag_ = 0;
  int64_t temporary_count_ = 0;
};

OutputFiles::OutputFiles(std::string writer) : state_(std::make_unique<State>(std::move(writer))) {}

OutputFiles::~OutputFiles() = default;

void OutputFiles::replaceFolder(const Path& folder, LeftoverRule rule) {
  state_->replaceFolder(folder, std::move(rule));
}

void OutputFiles::allowReplacing(const Path& path) { state_->allowReplacing(path); }

void OutputFiles::add(const Path& path, std::initializer_list<ByteSpan> parts) {
  addInPieces(path, [&](const Sink& sink) { std::ranges::for_each(parts, sink); });
}

void OutputFiles::addInPieces(const Path& path, const Write& write) { state_->add(path, write); }

void OutputFiles::commit() { state_->commit(); }

void writeFile(const Path& path, std::string_view content) {
  OutputFiles files;
  files.add(path, {bytesOf(content)});
  files.commit();
}

}  // namespace assay
