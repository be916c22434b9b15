// A supervisor process stands between us and the program. It adopts the program's orphans, so it
// can end even those that left the process group, and it outlives us long enough to do so. As we
// may have threads when we fork it, it must not allocate or take a lock.
#include "compare/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <csignal>
#include <system_error>

#include "core/text.h"

namespace assay {
namespace {

constexpr size_t kKeptLog = 16 << 10;
/// The log starts again past this size, so that a program that never stops talking fills no disk.
constexpr off_t kLargestLog = 16 << 20;
constexpr timespec kTick{.tv_nsec = 20'000'000};

struct Job {
  char* const* arguments;
  const char* folder;
  const char* log;
  double timeout_seconds;
  pid_t caller;
};

/// What the supervisor tells us, in memory that both share.
struct Outcome {
  int start_error = 0;
  int wait_status = 0;
  bool has_ended = false;
  bool has_timed_out = false;
};

[[noreturn]] void startProgram(const Job& job, int log, Outcome& outcome) {
  setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const int nothing = open("/dev/null", O_RDWR);
  dup2(log, STDERR_FILENO);
  dup2(nothing, STDIN_FILENO);
  dup2(nothing, STDOUT_FILENO);
  execvp(job.arguments[0], job.arguments);
  outcome.start_error = errno;
  _exit(1);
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

/// Leaves the program unreaped, so that its number cannot pass to another process.
void awaitEnd(const Job& job, pid_t program, int log, Outcome& outcome) {
  const auto start = std::chrono::steady_clock::now();
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, SIGTERM);
  while (getppid() == job.caller && sigtimedwait(&awaited, nullptr, &kTick) != SIGTERM) {
    siginfo_t info{};
    waitid(P_PID, program, &info, WEXITED | WNOHANG | WNOWAIT);
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    outcome.has_ended = info.si_pid != 0;
    if (outcome.has_ended) return;
    outcome.has_timed_out = job.timeout_seconds > 0 && spent.count() > job.timeout_seconds;
    if (outcome.has_timed_out) return;
    if (lseek(log, 0, SEEK_END) > kLargestLog && ftruncate(log, 0) != 0) return;
  }
}

[[noreturn]] void supervise(const Job& job, Outcome& outcome) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);

  const int log = open(job.log, O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
  const pid_t program = log < 0 ? -1 : fork();
  if (program == 0) startProgram(job, log, outcome);
  if (program < 0) {
    outcome.start_error = errno;
    _exit(1);
  }
  awaitEnd(job, program, log, outcome);
  kill(program, SIGKILL);
  kill(-program, SIGKILL);
  waitpid(program, &outcome.wait_status, 0);
  while (waitpid(-program, nullptr, 0) > 0) continue;
  while (killChildren()) waitpid(-1, nullptr, 0);
  if (getppid() != job.caller) execlp("rm", "rm", "-rf", "--", job.folder, nullptr);
  _exit(0);
}

Outcome runSupervised(const Job& job) {
  void* shared =
      mmap(nullptr, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return {.start_error = errno};
  Outcome& outcome = *new (shared) Outcome;
  const pid_t supervisor = fork();
  if (supervisor == 0) supervise(job, outcome);
  if (supervisor < 0) outcome.start_error = errno;
  while (supervisor > 0 && waitpid(supervisor, nullptr, 0) < 0 && errno == EINTR) continue;
  const Outcome copy = outcome;
  munmap(shared, sizeof(Outcome));
  return copy;
}

std::string tailOf(const Path& log) {
  std::error_code error;
  // The program may have cleared the folder.
  if (!std::filesystem::is_regular_file(log, error)) return {};
  const SharedBytes file = mapFile(log);
  const std::string_view text = file.text();
  return std::string(text.substr(text.size() - std::min(text.size(), kKeptLog)));
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const Path base = std::filesystem::temp_directory_path(error);
  if (error) throw CannotRun("TMPDIR is no folder: " + error.message());
  std::string name = std::filesystem::absolute(base) / "tosa-assay-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) refuseFile(base, std::generic_category().message(errno));
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ProcessEnd runProcess(std::vector<std::string> words, double timeout_seconds,
                      const ScratchFolder& folder) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t k = 0; k < words.size(); ++k) arguments[k] = words[k].data();
  const Path log = folder.path() / ".stderr";
  const Outcome outcome = runSupervised(
      {arguments.data(), folder.path().c_str(), log.c_str(), timeout_seconds, getpid()});

  if (outcome.start_error != 0) {
    throw CannotRun(fmt::format("cannot start {}: {}", quote(words.front()),
                                std::generic_category().message(outcome.start_error)));
  }
  if (outcome.has_timed_out) return {ProcessEnd::Kind::TimedOut, 0, tailOf(log)};
  if (!outcome.has_ended) throw CannotRun(quote(words.front()) + " was interrupted");
  const int status = outcome.wait_status;
  if (WIFSIGNALED(status)) return {ProcessEnd::Kind::Signalled, WTERMSIG(status), tailOf(log)};
  return {ProcessEnd::Kind::Exited, WEXITSTATUS(status), tailOf(log)};
}

}  // namespace assay
