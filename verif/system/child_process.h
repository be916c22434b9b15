// Running a program, or a function in a fork, that may crash, hang or leave children behind.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "system/scratch_folder.h"

namespace assay {

struct ProcessEnd {
  enum class Kind : uint8_t { Exited, Signalled, TimedOut };

  Kind kind = Kind::Exited;
  /// The exit code, or the signal.
  int code = 0;
  /// The last 16 KiB of its standard error.
  std::string log;
};

/// Such as "exited with code 2" or "was ended by signal 9 (Killed)".
std::string describe(const ProcessEnd& end);

/// One end of a socket that carries lines of text.
class Connection {
 public:
  explicit Connection(int socket = -1) : socket_(socket) {}

  int socket() const { return socket_; }
  /// If the other end has gone, that shows when its answer is awaited.
  void send(std::string_view text) const;
  /// Lets the other end read to the end of its input.
  void finishSending() const;
  /// Waits for more text, and adds each line that it completes, without its line break. Returns
  /// false once the other end has closed.
  bool readLines(std::vector<std::string>& lines);

 private:
  int socket_;
  std::string open_line_;
};

/// The child and every process that it has started are gone once wait() or the destructor has
/// returned. If we are killed first, they and the folder go then.
class ChildProcess {
 public:
  enum class Streams : uint8_t {
    Logged,     ///< It has no input or output, and the end of its standard error is kept.
    Connected,  ///< Its input and output are the connection, and its standard error is ours.
  };

  /// Starts a program, with no shell. A timeout of 0 stands for none.
  ChildProcess(std::vector<std::string> words, Streams streams, const ScratchFolder& folder,
               double timeout_seconds = 0);
  /// Calls `body` in a fork of this process, with the folder as its $TMPDIR.
  ChildProcess(const std::function<void(Connection)>& body, const ScratchFolder& folder);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  Connection& connection() { return connection_; }
  /// Throws a CannotRun if the program could not be started.
  ProcessEnd wait();

 private:
  struct Report;

  /// `child` is given its end of the connection.
  void start(const std::function<void(int socket)>& child, const Path& folder,
             double timeout_seconds);
  void supervise(pid_t child, pid_t caller, double timeout_seconds);
  void reapSupervisor();

  std::string name_;
  /// The supervisor fills it in, so it lies in shared memory.
  std::shared_ptr<Report> report_;
  pid_t supervisor_ = 0;
  Connection connection_;
  int log_ = -1;
};

/// The file that would be started by that name. Empty if there is none.
Path findProgram(const std::string& name);

}  // namespace assay
