// A supervisor process stands between us and the child. It adopts the child's orphans, so it can
// end even those that left the process group, and it outlives us long enough to do so.
#include "system/child_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstring>
#include <sstream>
#include <utility>

#include "core/text.h"

namespace assay {
namespace {

constexpr off_t kKeptLog = 16 << 10;
/// The log starts again past this size, so that a program that never stops talking fills no memory.
constexpr off_t kMaxLog = 16 << 20;
constexpr timespec kTick{.tv_nsec = 20'000'000};

void resetSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ, SIGABRT, SIGSEGV})
    std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

/// An exception would take a fork back into the code of its parent.
[[noreturn]] void runAndExit(const std::function<void(int)>& child, int socket) noexcept {
  setpgid(0, 0);
  resetSignals();
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  dup2(nothing, STDOUT_FILENO);
  child(socket);
  _exit(0);
}

/// Returns whether there were any.
bool killChildren() {
  std::array<char, 4096> list{};
  const int file = open("/proc/thread-self/children", O_RDONLY);
  const ssize_t length = read(file, list.data(), list.size());
  close(file);
  bool has_killed = false;
  const char* end = list.data() + std::max<ssize_t>(length, 0);
  for (const char* next = list.data(); next < end; ++next) {
    pid_t child = 0;
    next = std::from_chars(next, end, child).ptr;
    // A number with no space after it has been cut short, and may be a stranger's.
    if (next < end && child > 0 && kill(child, SIGKILL) == 0) has_killed = true;
  }
  return has_killed;
}

std::string tailOf(int log) {
  const off_t size = std::max<off_t>(lseek(log, 0, SEEK_END), 0);
  std::string tail(std::min(size, kKeptLog), '\0');
  tail.resize(std::max<ssize_t>(pread(log, tail.data(), tail.size(), size - std::ssize(tail)), 0));
  return tail;
}

}  // namespace

std::string describe(const ProcessEnd& end) {
  if (end.kind == ProcessEnd::Kind::TimedOut) return "did not finish in time";
  if (end.kind == ProcessEnd::Kind::Exited) return fmt::format("exited with code {}", end.code);
  return fmt::format("was ended by signal {} ({})", end.code, strsignal(end.code));
}

void Connection::send(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t sent = ::send(socket_, text.data(), text.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) text.remove_prefix(sent);
  }
}

void Connection::finishSending() const { shutdown(socket_, SHUT_WR); }

bool Connection::readLines(std::vector<std::string>& lines) {
  std::array<char, 4096> buffer{};
  const ssize_t length = read(socket_, buffer.data(), buffer.size());
  if (length <= 0) return length < 0 && errno == EINTR;
  for (const char c : std::string_view(buffer.data(), length)) {
    if (c == '\n') {
      lines.push_back(std::exchange(open_line_, {}));
    } else {
      open_line_ += c;
    }
  }
  return true;
}

struct ChildProcess::Report {
  int start_error = 0;
  int wait_status = 0;
  bool has_ended = false;
  bool has_timed_out = false;
};

ChildProcess::ChildProcess(std::vector<std::string> words, Streams streams,
                           const ScratchFolder& folder, double timeout_seconds)
    : name_(quote(words.at(0))) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t k = 0; k < words.size(); ++k) arguments[k] = words[k].data();
  if (streams == Streams::Logged) {
    log_ = memfd_create("stderr", MFD_CLOEXEC);
    fcntl(log_, F_SETFL, O_APPEND);
  }
  const auto become_program = [&](int socket) {
    const bool has_streams = streams == Streams::Logged ? dup2(log_, STDERR_FILENO) >= 0
                                                        : dup2(socket, STDIN_FILENO) >= 0 &&
                                                              dup2(socket, STDOUT_FILENO) >= 0;
    if (has_streams) execvp(arguments.front(), arguments.data());
    report_->start_error = errno;
  };
  start(become_program, folder.path(), timeout_seconds);
}

ChildProcess::ChildProcess(const std::function<void(Connection)>& body, const ScratchFolder& folder)
    : name_("a worker") {
  const auto call_body = [&](int socket) {
    setenv("TMPDIR", folder.path().c_str(), 1);
    body(Connection(socket));
  };
  start(call_body, folder.path(), 0);
}

ChildProcess::~ChildProcess() {
  if (supervisor_ > 0) kill(supervisor_, SIGTERM);
  reapSupervisor();
  for (const int file : {connection_.socket(), log_}) {
    if (file >= 0) close(file);
  }
}

void ChildProcess::start(const std::function<void(int)>& child, const Path& folder,
                         double timeout_seconds) {
  void* shared =
      mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  report_.reset(new (shared) Report, [](Report* report) { munmap(report, sizeof(Report)); });
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw CannotRun(fmt::format("cannot start {}: {}", name_, std::strerror(errno)));
  connection_ = Connection(ends[0]);

  // Signals are blocked before the fork, so that none of our handlers ever runs in the supervisor.
  sigset_t all;
  sigset_t ours;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &ours);
  const pid_t caller = getpid();
  supervisor_ = fork();
  if (supervisor_ != 0) {
    if (supervisor_ < 0) report_->start_error = errno;
    pthread_sigmask(SIG_SETMASK, &ours, nullptr);
    close(ends[1]);
    return;
  }

  close(ends[0]);
  std::signal(SIGCHLD, SIG_DFL);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const pid_t id = fork();
  if (id == 0) runAndExit(child, ends[1]);
  if (id < 0) report_->start_error = errno;
  close(ends[1]);
  if (id > 0) supervise(id, caller, timeout_seconds);
  std::error_code ignored;
  if (getppid() != caller) std::filesystem::remove_all(folder, ignored);
  _exit(0);
}

void ChildProcess::supervise(pid_t child, pid_t caller, double timeout_seconds) {
  const auto start = std::chrono::steady_clock::now();
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, SIGTERM);
  while (getppid() == caller && sigtimedwait(&awaited, nullptr, &kTick) != SIGTERM) {
    // The child stays unreaped for now, so that its number cannot pass to another process.
    siginfo_t info{};
    waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT);
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    report_->has_ended = info.si_pid != 0;
    if (report_->has_ended) break;
    report_->has_timed_out = timeout_seconds > 0 && spent.count() > timeout_seconds;
    if (report_->has_timed_out) break;
    if (lseek(log_, 0, SEEK_END) > kMaxLog && ftruncate(log_, 0) != 0) break;
  }
  kill(child, SIGKILL);
  kill(-child, SIGKILL);
  waitpid(child, &report_->wait_status, 0);
  while (waitpid(-child, nullptr, 0) > 0) continue;
  while (killChildren()) waitpid(-1, nullptr, 0);
}

void ChildProcess::reapSupervisor() {
  while (supervisor_ > 0 && waitpid(supervisor_, nullptr, 0) < 0 && errno == EINTR) continue;
  supervisor_ = 0;
}

ProcessEnd ChildProcess::wait() {
  reapSupervisor();
  if (report_->start_error != 0)
    throw CannotRun(fmt::format("cannot start {}: {}", name_, std::strerror(report_->start_error)));
  if (report_->has_timed_out) return {ProcessEnd::Kind::TimedOut, 0, tailOf(log_)};
  if (!report_->has_ended) throw CannotRun(name_ + " was interrupted");
  const int status = report_->wait_status;
  if (WIFSIGNALED(status)) return {ProcessEnd::Kind::Signalled, WTERMSIG(status), tailOf(log_)};
  return {ProcessEnd::Kind::Exited, WEXITSTATUS(status), tailOf(log_)};
}

Path findProgram(const std::string& name) {
  const auto is_program = [](const Path& path) {
    std::error_code error;
    return std::filesystem::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) return is_program(name) ? name : "";
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path == nullptr ? "/bin:/usr/bin" : search_path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(Path(folder) / name)) return Path(folder) / name;
  }
  return {};
}

}  // namespace assay
