// What happens when a signal ends a program. A signal belongs to the whole process, so this is the
// one place that keeps state outside an object.
#pragma once

#include <list>
#include <string>

#include "io/file.h"

namespace assay {

/// For main(). From now on SIGINT, SIGTERM and SIGHUP remove every TemporaryPath before they end
/// the process, and reading a mapped file that was cut short ends it with exit code 3.
void handleInterrupts();
bool areInterruptsHandled();

/// While one lives, those signals wait. One thread at a time has them, and may nest them.
class InterruptsDeferred {
 public:
  InterruptsDeferred();
  InterruptsDeferred(const InterruptsDeferred&) = delete;
  InterruptsDeferred& operator=(const InterruptsDeferred&) = delete;
  ~InterruptsDeferred();
};

/// Something for the signal handler to do, for as long as this object lives. A forked child does
/// none of its parent's.
class OnInterrupt {
 public:
  enum class Action : uint8_t {
    RemoveTree,
    RemoveIfEmpty,
    Print,
    PrintIfFaultIn,  ///< Only for a SIGBUS within `range`.
  };
  struct Entry {
    Action action;
    /// The path, or the message.
    std::string text;
    ByteSpan range;
    int process;
  };

  OnInterrupt(Action action, std::string text, ByteSpan range = {});
  OnInterrupt(const OnInterrupt&) = delete;
  OnInterrupt& operator=(const OnInterrupt&) = delete;
  ~OnInterrupt();

 protected:
  /// Holds the entry, unless the signal handler's list does.
  std::list<Entry> own_;
  std::list<Entry>::iterator entry_;
};

/// A file or a folder that is removed when this object dies, or when a signal ends the process.
/// Create the file and this object under one InterruptsDeferred.
class TemporaryPath : OnInterrupt {
 public:
  explicit TemporaryPath(const Path& path, Action action = Action::RemoveTree)
      : OnInterrupt(action, path) {}
  ~TemporaryPath();

  Path path() const { return entry_->text; }
};

}  // namespace assay
