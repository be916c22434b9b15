#pragma once

#include <cstdio>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "io/interrupts.h"
#include "io/open_file.h"

namespace assay {

/// What one command has read, has written, and is going to write. readFile(), mapFile() and
/// OutputFiles keep it up to date, so that no command can forget a file.
class CommandFiles {
 public:
  /// While it lives, this thread's reads and writes are those of the given command, or of none.
  class Scope {
   public:
    explicit Scope(CommandFiles* files);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    CommandFiles* outer_;
  };

  /// Null outside a Scope.
  static CommandFiles* current();

  void noteRead(const Path& path, const FileStatus& status, bool is_mapped);
  std::vector<Path> pathsRead() const;
  bool hasRead(const FileStatus& status) const;
  /// Refuses if a file that is used in place has been written to since.
  void requireUnchanged() const;

  /// `target` must come from resolvePath(), here and in the next three.
  void noteWritten(const Path& target);
  bool hasWritten(const Path& target) const { return written_.contains(target); }
  bool expectsReport(const Path& target) const { return reports_.contains(target); }
  /// That of the earlier report that expectReport() has removed there.
  std::optional<FileStatus> statusOfRemoved(const Path& target) const;

  /// To be called before the work starts. An earlier report there is removed at once, so that it
  /// cannot outlast a run that fails, however that ends. Refuses what a report must not replace.
  void expectReport(const Path& path);
  /// A file or folder that a good run writes, and that noteOnEarlierOutputs() names otherwise.
  void expectOutput(const Path& path);
  /// A line that names the expected outputs that exist but were not written, or nothing.
  std::string noteOnEarlierOutputs() const;
  /// Has a signal print that line, as it stands now.
  void renewNoteOnInterrupt();

 private:
  using FileId = std::pair<dev_t, ino_t>;

  std::map<FileId, Path> read_;
  std::map<FileId, std::pair<Path, FileStatus>> mapped_;
  std::set<Path> written_;
  std::map<Path, std::optional<FileStatus>> reports_;
  /// The name that the user knows, by resolved path. Only those that existed already.
  std::map<Path, Path> earlier_outputs_;
  std::optional<OnInterrupt> note_on_interrupt_;
};

// These act on the current command, if there is one.

/// For a file that is read by other means than readFile() and mapFile(), such as a library, and
/// for a folder whose files other processes read.
void noteRead(const Path& path);
void expectOutputs(std::span<const Path> paths);
/// For a file that grows during the run, such as a log or a journal, and that no other result may
/// replace. Refuses what a report must not replace.
void claimGrowingFile(const Path& path);

using LogFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
/// Claims a file, empties it, and opens it for writing.
LogFile openLog(const Path& path);

}  // namespace assay
