#include "io/interrupts.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

namespace assay {
namespace {

using Action = OnInterrupt::Action;

struct State {
  /// Guards `entries`. A signal handler cannot wait for a mutex.
  std::atomic_flag is_locked;
  std::atomic<int> deferred_signal;
  std::atomic<bool> is_handled;
  std::list<OnInterrupt::Entry> entries;
};

/// It is never destroyed, since a signal may come while the process exits.
State& state() {
  static State& the_state = *new State();
  return the_state;
}

int& nestingOnThisThread() {
  thread_local int depth = 0;
  return depth;
}

/// std::filesystem::remove_all allocates memory, which a signal handler must not.
void removeTree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0 || errno == ENOENT) return;
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 1024> buffer;
  // The wheels are built with glibc 2.28, which has no function for this call.
  for (ssize_t size = 0;
       (size = syscall(SYS_getdents64, folder, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const char* entry = buffer.data() + offset;
      const std::string_view child = entry + offsetof(dirent64, d_name);
      if (child != "." && child != "..") removeTree(folder, child.data());
      offset += reinterpret_cast<const dirent64*>(entry)->d_reclen;
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

void print(const std::string& text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

void carryOut(const OnInterrupt::Entry& entry) {
  if (entry.process != getpid()) return;
  if (entry.action == Action::RemoveTree) removeTree(AT_FDCWD, entry.text.c_str());
  if (entry.action == Action::RemoveIfEmpty) rmdir(entry.text.c_str());
  if (entry.action == Action::Print) print(entry.text);
}

/// The newest entry comes first, so that files go before their folders.
void carryOutAll() { std::for_each(state().entries.rbegin(), state().entries.rend(), carryOut); }

/// If the lock is taken, its holder calls this again.
void endIfInterrupted() {
  const int signal = state().deferred_signal;
  if (signal == 0 || state().is_locked.test_and_set()) return;
  carryOutAll();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void onInterrupt(int signal) {
  state().deferred_signal = signal;
  endIfInterrupted();
}

void onBusError(int signal, siginfo_t* info, void* /*context*/) {
  const InterruptsDeferred lock;
  const auto* address = static_cast<const std::byte*>(info->si_addr);
  for (const OnInterrupt::Entry& entry : state().entries) {
    if (address < entry.range.data() || address >= entry.range.data() + entry.range.size())
      continue;
    print(entry.text);
    carryOutAll();
    _exit(kExitCannotRun);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void handleInterrupts() {
  state().is_handled = true;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the parent had ignored, as nohup does, stays so.
    if (std::signal(signal, onInterrupt) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  struct sigaction action {};
  action.sa_sigaction = onBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

bool areInterruptsHandled() { return state().is_handled; }

InterruptsDeferred::InterruptsDeferred() {
  // Without handlers there is nothing to guard, and a host program that forks could copy the lock
  // while another of its threads holds it.
  if (!areInterruptsHandled() || nestingOnThisThread()++ > 0) return;
  while (state().is_locked.test_and_set()) sched_yield();
}

InterruptsDeferred::~InterruptsDeferred() {
  if (!areInterruptsHandled() || --nestingOnThisThread() > 0) return;
  state().is_locked.clear();
  endIfInterrupted();
}

OnInterrupt::OnInterrupt(Action action, std::string text, ByteSpan range)
    : own_{{action, std::move(text), range, getpid()}}, entry_(own_.begin()) {
  if (!areInterruptsHandled()) return;
  const InterruptsDeferred lock;
  state().entries.splice(state().entries.end(), own_);
}

OnInterrupt::~OnInterrupt() {
  if (!own_.empty()) return;
  const InterruptsDeferred lock;
  state().entries.erase(entry_);
}

TemporaryPath::~TemporaryPath() { carryOut(*entry_); }

}  // namespace assay
