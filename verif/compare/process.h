// Running a program that may crash, hang or leave children behind.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/file.h"

namespace assay {

/// A new folder under $TMPDIR, which is removed with all its content.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  /// Absolute.
  const Path& path() const { return path_; }

 private:
  Path path_;
};

struct ProcessEnd {
  enum class Kind : uint8_t { Exited, Signalled, TimedOut };

  Kind kind = Kind::Exited;
  /// The exit code, or the signal.
  int code = 0;
  /// The last 16 KiB of its standard error.
  std::string log;
};

/// Runs a program with no shell, no input and no standard output. A timeout of 0 stands for none.
/// Every process that it has started is gone when this returns. If we are killed first, they and
/// the folder go then. Throws a CannotRun if the program cannot be started.
ProcessEnd runProcess(std::vector<std::string> words, double timeout_seconds,
                      const ScratchFolder& folder);

}  // namespace assay
