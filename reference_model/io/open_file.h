// The system calls that reading and writing share.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string_view>

#include "io/file.h"

namespace assay {

using FileStatus = struct stat;

inline constexpr std::string_view kChangedFile = "the file changed while it was in use";

/// Throws a CannotRun that says "<path>: cannot <action>: <what errno says>".
[[noreturn]] void refuseWithErrno(const Path& path, std::string_view action);

/// Follows symbolic links. Nothing if there is no such file.
std::optional<FileStatus> statusOf(const Path& path);
bool isSameFile(const FileStatus& one, const FileStatus& other);
/// Whether a file was written to between two looks at it.
bool hasChanged(const FileStatus& before, const FileStatus& after);

/// The absolute path without symbolic links at which writing to `path` would arrive. The file need
/// not exist.
Path resolvePath(const Path& path);

/// A file descriptor that is closed with the object.
class OpenFile {
 public:
  /// Refuses with "cannot <action>" if open(2) fails.
  OpenFile(const Path& path, int flags, std::string_view action);
  /// Takes over a descriptor that is to be written to, or refuses if it is negative.
  OpenFile(int number, Path path);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  int number() const { return number_; }
  const Path& path() const { return path_; }
  FileStatus status() const;
  void write(ByteSpan bytes) const;
  /// After writing, since a network file system may report a full disk only here.
  void close();

 private:
  Path path_;
  int number_;
};

}  // namespace assay
