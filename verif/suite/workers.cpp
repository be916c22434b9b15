#include "suite/workers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <list>
#include <sstream>
#include <utility>

#include "core/text.h"

namespace assay {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kTickMilliseconds = 50;

[[noreturn]] void refuseWithErrno(std::string_view action) {
  throw CannotRun(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

bool writeAll(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(written);
  }
  return true;
}

/// A fork of this process that sends lines of text. It gets a SIGTERM when we die.
class Child {
 public:
  /// `body` is given the fork's end of the connection.
  explicit Child(const std::function<void(int connection)>& body) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      refuseWithErrno("connect to a worker");
    const pid_t parent = getpid();
    id_ = fork();
    if (id_ == 0) {
      close(ends[0]);
      endWithParent();
      if (getppid() == parent) runWithoutUnwinding(body, ends[1]);
      _exit(kExitCannotRun);
    }
    close(ends[1]);
    connection_ = ends[0];
    if (id_ > 0) return;
    close(connection_);
    refuseWithErrno("start a worker");
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ > 0 && kill(id_, SIGKILL) == 0) awaitEnd();
    close(connection_);
  }

  int connection() const { return connection_; }

  /// Waits for more text, and adds each line that it completes. Returns false once the child has
  /// closed its end.
  bool readLines(std::vector<std::string>& lines) {
    std::array<char, 4096> buffer{};
    const ssize_t length = read(connection_, buffer.data(), buffer.size());
    if (length <= 0) return length < 0 && errno == EINTR;
    for (const char c : std::string_view(buffer.data(), length)) {
      open_line_ += c;
      if (c == '\n') lines.push_back(std::exchange(open_line_, {}));
    }
    return true;
  }

  /// Such as "was ended by signal 9 (Killed)"; empty if it exited with 0.
  std::string awaitEnd() {
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
    id_ = 0;
    if (WIFSIGNALED(status)) {
      return fmt::format("was ended by signal {} ({})", WTERMSIG(status),
                         strsignal(WTERMSIG(status)));
    }
    return status == 0 ? "" : fmt::format("exited with code {}", WEXITSTATUS(status));
  }

 private:
  /// An exception would take the fork back into the parent's code.
  static void runWithoutUnwinding(const std::function<void(int)>& body, int connection) noexcept {
    body(connection);
  }

  pid_t id_ = 0;
  int connection_ = -1;
  std::string open_line_;
};

[[noreturn]] void removeOwnFolderAndEnd(int /*signal*/ = 0) {
  execlp("rm", "rm", "-rf", "--", std::getenv("TMPDIR"), nullptr);
  _exit(kExitCannotRun);
}

/// What a worker does: it is sent positions in `cases`, and answers each with a line.
void work(int connection, const Path& folder, std::span<const PendingCase> cases,
          const std::function<CaseResult(const PendingCase&)>& run) {
  // In a session of its own, it outlives a kill of the whole group for long enough to tidy up.
  setsid();
  setenv("TMPDIR", folder.c_str(), 1);
  std::signal(SIGTERM, removeOwnFolderAndEnd);
  std::signal(SIGPIPE, SIG_IGN);
  for (const int fault : {SIGABRT, SIGSEGV}) std::signal(fault, SIG_DFL);
  // A library that is loaded for a case may print.
  dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
  size_t position = 0;
  while (recv(connection, &position, sizeof position, MSG_WAITALL) == sizeof position &&
         writeAll(connection, formatResultLine(run(cases[position])))) {
  }
  removeOwnFolderAndEnd();
}

class Worker {
 public:
  Worker(std::span<const PendingCase> cases,
         const std::function<CaseResult(const PendingCase&)>& run)
      : cases_(cases),
        child_([&](int connection) { work(connection, folder_.path(), cases, run); }) {}

  int connection() const { return child_.connection(); }
  /// Whether it can take another case.
  bool isSound() const { return is_sound_; }

  /// If it has died meanwhile, that shows when its answer is awaited.
  void start(size_t position) {
    current_ = &cases_[position];
    start_ = Clock::now();
    send(connection(), &position, sizeof position, MSG_NOSIGNAL);
  }

  /// The result of its case, if that is over.
  std::optional<CaseResult> collect(bool is_readable, double timeout) {
    std::vector<std::string> lines;
    const std::chrono::duration<double> spent = Clock::now() - start_;
    std::optional<CaseResult> result;
    if (is_readable && !child_.readLines(lines)) {
      result = {Outcome::Errored, "model-crash", "the worker " + child_.awaitEnd()};
    } else if (!is_readable && timeout > 0 && spent.count() > timeout) {
      result = {Outcome::Errored, kModelTimeout,
                fmt::format("the model did not finish in {} s", timeout)};
    }
    is_sound_ = !result;
    if (!lines.empty()) result = parseResultLine(lines.front());
    if (!result) return result;
    result->name = current_->name;
    result->stamp = current_->stamp;
    result->seconds = spent.count();
    return result;
  }

 private:
  std::span<const PendingCase> cases_;
  ScratchFolder folder_;
  Child child_;
  const PendingCase* current_ = nullptr;
  Clock::time_point start_;
  bool is_sound_ = true;
};

[[noreturn]] void becomeDelegate(std::vector<std::string>& words, const std::string& list,
                                 int connection) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t k = 0; k < words.size(); ++k) arguments[k] = words[k].data();
  const int input = memfd_create("cases", MFD_CLOEXEC);
  if (writeAll(input, list) && lseek(input, 0, SEEK_SET) == 0) {
    dup2(input, STDIN_FILENO);
    dup2(connection, STDOUT_FILENO);
    execvp(arguments.front(), arguments.data());
  }
  fmt::print(stderr, "cannot start {}: {}\n", quote(words.front()), std::strerror(errno));
  _exit(kExitCannotRun);
}

}  // namespace

void runInWorkers(std::span<const PendingCase> cases, int jobs, double timeout,
                  const std::function<CaseResult(const PendingCase&)>& run,
                  const ResultSink& sink) {
  std::list<Worker> busy;
  for (size_t next = 0; next < cases.size() || !busy.empty();) {
    while (next < cases.size() && std::ssize(busy) < jobs)
      busy.emplace_back(cases, run).start(next++);
    std::vector<pollfd> awaited;
    for (const Worker& worker : busy) awaited.push_back({worker.connection(), POLLIN, 0});
    if (poll(awaited.data(), awaited.size(), kTickMilliseconds) < 0) {
      if (errno == EINTR) continue;
      refuseWithErrno("wait for the workers");
    }

    auto next_worker = busy.begin();
    for (const pollfd& answer : awaited) {
      const auto worker = next_worker++;
      std::optional<CaseResult> result = worker->collect(answer.revents != 0, timeout);
      if (!result) continue;
      // The result is recorded first: a worker that has gone on has left nothing to be repeated.
      sink(std::move(*result));
      if (worker->isSound() && next < cases.size()) {
        worker->start(next++);
      } else {
        busy.erase(worker);
      }
    }
  }
}

void runInDelegate(std::vector<std::string> words, std::span<const PendingCase> cases,
                   const ResultSink& sink) {
  std::string list;
  for (const PendingCase& test : cases) list += test.stamp + ' ' + test.name + '\0';
  Child delegate([&](int connection) { becomeDelegate(words, list, connection); });
  for (std::vector<std::string> lines; delegate.readLines(lines); lines.clear()) {
    for (const std::string& line : lines) {
      if (std::optional<CaseResult> result = parseResultLine(line)) sink(std::move(*result));
    }
  }
  if (const std::string end = delegate.awaitEnd(); !end.empty()) {
    throw CannotRun(
        fmt::format("{}, which hands the cases to the cluster, {}", quote(words.front()), end));
  }
}

void endWithParent() { prctl(PR_SET_PDEATHSIG, SIGTERM); }

std::vector<PendingCase> parseCaseList(const std::string& text) {
  std::vector<PendingCase> cases;
  std::istringstream list(text);
  for (PendingCase test;
       std::getline(list, test.stamp, ' ') && std::getline(list, test.name, '\0');)
    cases.push_back(test);
  return cases;
}

}  // namespace assay
