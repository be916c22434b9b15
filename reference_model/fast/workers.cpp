#include "fast/workers.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace assay::fast {
namespace {

constexpr int kMaxThreads = 256;
/// Waking a thread takes some tens of microseconds.
constexpr int64_t kMinCyclesPerWorker = 60'000;
constexpr int kSpins = 200;

int usableCores() {
#if defined(__linux__)
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

/// Each thread reserves addresses for its stack and for a heap of its own, and `ulimit -v` counts
/// them. Three quarters of that limit are left to tensors.
int maxThreads() {
  constexpr rlim_t kAddressesPerThread = rlim_t{8 + 64} << 20;
  rlimit addresses{};
  if (getrlimit(RLIMIT_AS, &addresses) != 0) return kMaxThreads;
  return static_cast<int>(
      std::min<rlim_t>(1 + addresses.rlim_cur / 4 / kAddressesPerThread, kMaxThreads));
}

/// A helper that wakes late finds no task left, and so never touches `work` after its end.
struct Job {
  Job(const Workers::Work* to_do, int64_t count, int most_helpers)
      : work(to_do), tasks(count), helpers(most_helpers) {}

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
  int helpers;
  std::atomic<int> joined = 0;
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> done = 0;
};

}  // namespace

class Workers::Pool {
 public:
  /// It has fewer threads if the system allows no more.
  explicit Pool(int helpers) {
    try {
      while (size() < helpers) threads_.emplace_back([this] { help(); });
    } catch (const std::system_error&) {
    }
  }
  ~Pool() {
    post(nullptr, size());
    for (std::thread& thread : threads_) thread.join();
  }

  int size() const { return static_cast<int>(threads_.size()); }
  /// fork() copies the pool into the new process, but not its threads.
  bool isForked() const { return getpid() != process_; }

  /// A null job ends the threads.
  void post(std::shared_ptr<Job> job, int helpers) {
    {
      const std::lock_guard lock(mutex_);
      job_ = std::move(job);
      ++jobs_posted_;
    }
    for (int i = 0; i < helpers; ++i) wake_.notify_one();
  }

 private:
  void help() {
    for (int64_t seen = 0;;) {
      // The next layer's job is mostly here sooner than a thread could sleep and wake.
      for (int spin = 0; spin < kSpins && jobs_posted_ == seen; ++spin) std::this_thread::yield();
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return jobs_posted_ != seen; });
      seen = jobs_posted_;
      const std::shared_ptr<Job> job = job_;
      lock.unlock();
      if (!job) return;
      const int worker = ++job->joined;
      while (worker <= job->helpers && job->takeTask(worker)) continue;
    }
  }

  pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<Job> job_;
  std::atomic<int64_t> jobs_posted_ = 0;
  std::vector<std::thread> threads_;
};

Workers::Workers(int threads, std::function<void()> checkpoint)
    : wanted_threads_(threads), checkpoint_(std::move(checkpoint)) {}

Workers::~Workers() { dropForkedPool(); }

void Workers::dropForkedPool() {
  // Its destructor would wait for the threads.
  if (pool_ && pool_->isForked()) [[maybe_unused]]
    const Pool* abandoned = pool_.release();
}

int Workers::threads() {
  if (threads_ == 0)
    threads_ = std::clamp(wanted_threads_ > 0 ? wanted_threads_ : usableCores(), 1, maxThreads());
  return threads_;
}

int Workers::countFor(int64_t cycles) {
  const int64_t wanted = cycles / kMinCyclesPerWorker;
  return wanted <= 1 ? 1 : static_cast<int>(std::min<int64_t>(wanted, threads()));
}

void Workers::run(int64_t tasks, int workers, const Work& work) {
  if (workers > 1) dropForkedPool();
  if (workers > 1 && tasks > 1 && threads() > 1 && !pool_) {
    pool_ = std::make_unique<Pool>(threads_ - 1);
    // A limit on threads or memory is near, so what the threads took is better left to tensors.
    if (pool_->size() < threads_ - 1) {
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

  const auto job = std::make_shared<Job>(&work, tasks, helpers);
  pool_->post(job, helpers);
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
