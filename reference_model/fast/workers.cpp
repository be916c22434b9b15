#include "fast/workers.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <system_error>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>

namespace assay::fast {
namespace {

constexpr int kMostThreads = 256;
/// Waking a thread takes some tens of microseconds.
constexpr int64_t kLeastCyclesPerWorker = 60'000;

int usableCores() {
#if defined(__linux__)
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

/// Each thread reserves addresses for its stack and for a heap of its own, and `ulimit -v` counts
/// them. Three quarters of that limit are left to tensors.
int mostThreads() {
  constexpr rlim_t kAddressesPerThread = rlim_t{8 + 64} << 20;
  rlimit addresses{};
  if (getrlimit(RLIMIT_AS, &addresses) != 0) return kMostThreads;
  return static_cast<int>(
      std::min<rlim_t>(1 + addresses.rlim_cur / 4 / kAddressesPerThread, kMostThreads));
}

/// Holds new threads back until it is known whether all of them could start. Eigen's pool ends only
/// when each of its threads has come to rest in it, so either all enter it or none does. Its
/// Cancel() is no way out: it can miss a thread that is about to sleep.
struct StartingGate {
  std::promise<void> opener;
  std::shared_future<void> opened = opener.get_future().share();
  bool all_started = true;
};

/// Eigen's own environment would throw from a half-built pool.
struct GatedEnvironment : Eigen::StlThreadEnvironment {
  // NOLINTNEXTLINE(readability-identifier-naming): Eigen calls it.
  EnvThread* CreateThread(std::function<void()> body) {
    try {
      return StlThreadEnvironment::CreateThread([&start = *gate, loop = std::move(body)] {
        start.opened.wait();
        if (start.all_started) loop();
      });
    } catch (const std::system_error&) {
      gate->all_started = false;
      return nullptr;
    }
  }

  StartingGate* gate;
};

/// A helper that wakes late finds no task left, and so never touches `work` after its end.
struct Job {
  /// Returns false if none was left.
  bool takeTask(int worker) {
    const int64_t task = next++;
    if (task >= tasks) return false;
    (*work)(task, worker);
    ++done;
    return true;
  }

  /// Lets no further task start, and waits for those that have.
  void finish() {
    const int64_t started = std::min(next.exchange(tasks), tasks);
    while (done < started) std::this_thread::yield();
  }

  const Workers::Work* work;
  int64_t tasks;
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> done = 0;
};

}  // namespace

class Workers::Pool {
 public:
  explicit Pool(int helpers) : threads_(helpers, GatedEnvironment{{}, &gate_}) {
    gate_.opener.set_value();
  }

  bool isComplete() const { return gate_.all_started; }
  /// fork() copies the pool into the new process, but not its threads.
  bool isForked() const { return getpid() != process_; }
  void schedule(std::function<void()> task) { threads_.Schedule(std::move(task)); }

 private:
  pid_t process_ = getpid();
  StartingGate gate_;
  Eigen::ThreadPoolTempl<GatedEnvironment> threads_;
};

Workers::Workers(int threads, std::function<void()> checkpoint)
    : threads_(std::clamp(threads > 0 ? threads : usableCores(), 1, mostThreads())),
      checkpoint_(std::move(checkpoint)) {}

Workers::~Workers() { dropForkedPool(); }

void Workers::dropForkedPool() {
  // Its destructor would wait for the threads.
  if (pool_ && pool_->isForked()) [[maybe_unused]]
    const Pool* abandoned = pool_.release();
}

int Workers::countFor(int64_t cycles) const {
  return static_cast<int>(std::clamp<int64_t>(cycles / kLeastCyclesPerWorker, 1, threads_));
}

void Workers::run(int64_t tasks, int workers, const Work& work) {
  if (workers > 1) dropForkedPool();
  if (workers > 1 && tasks > 1 && threads_ > 1 && !pool_) {
    pool_ = std::make_unique<Pool>(threads_ - 1);
    // A limit on threads or memory is near, so what the threads took is better left to tensors.
    if (!pool_->isComplete()) {
      pool_.reset();
      threads_ = 1;
    }
  }
  const auto helpers = static_cast<int>(std::min<int64_t>(std::min(workers, threads_), tasks) - 1);
  if (helpers <= 0) {
    for (int64_t task = 0; task < tasks; ++task) {
      if (checkpoint_) checkpoint_();
      work(task, 0);
    }
    return;
  }

  const auto job = std::make_shared<Job>();
  job->work = &work;
  job->tasks = tasks;
  for (int worker = 1; worker <= helpers; ++worker) {
    pool_->schedule([job, worker] {
      while (job->takeTask(worker)) continue;
    });
  }
  try {
    do {
      if (checkpoint_) checkpoint_();
    } while (job->takeTask(0));
  } catch (...) {
    job->finish();
    throw;
  }
  job->finish();
}

}  // namespace assay::fast
