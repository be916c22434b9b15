#include "fast/workers.h"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <set>
#include <thread>

#include "tests/support/test_support.h"

namespace assay::fast {
namespace {

TEST_CASE("workers: do each task once, and no worker two at a time") {
  Workers workers(4);
  for (int64_t tasks = 0; tasks < 200; ++tasks) {
    std::vector<int> done(tasks);
    std::vector<int64_t> by_worker(3);
    workers.run(tasks, 3, [&](int64_t task, int worker) {
      ++done[task];
      ++by_worker.at(worker);
    });
    CHECK(std::ranges::count(done, 1) == tasks);
    CHECK(by_worker[0] + by_worker[1] + by_worker[2] == tasks);
  }
}

TEST_CASE("workers: tasks run at the same time") {
  std::atomic<int> started = 0;
  std::atomic<int> met = 0;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  Workers(2).run(2, 2, [&](int64_t, int) {
    ++started;
    while (started < 2 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    met += started == 2 ? 1 : 0;
  });
  CHECK(met == 2);
}

// A helper that misses the end just as it falls asleep would be waited for without end.
TEST_CASE("workers: end, whether their helpers are starting, busy or falling asleep") {
  for (int round = 0; round < 3000; ++round) {
    std::atomic<int> done = 0;
    Workers workers(3 + round % 4);
    workers.run(4, 4, [&](int64_t, int) { ++done; });
    for (int pause = 0; pause < round % 16; ++pause) std::this_thread::yield();
    REQUIRE(done == 4);
  }
}

TEST_CASE("workers: threads leave most of a limited address space to tensors") {
  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  const rlimit limited{std::min(rlim_t{4} << 30, usual.rlim_cur), usual.rlim_max};
  setrlimit(RLIMIT_AS, &limited);
  rlimit in_force{};
  getrlimit(RLIMIT_AS, &in_force);
  const int count = Workers(128).countFor(INT64_MAX);
  setrlimit(RLIMIT_AS, &usual);
  // An emulator ignores the request, and then nothing limits the threads.
  const bool is_limited = in_force.rlim_cur == limited.rlim_cur;
  CHECK((count <= 16) == is_limited);
}

TEST_CASE("workers: a checkpoint that throws ends the job, once every started task is done") {
  struct Cancelled {};
  for (const int threads : {1, 4}) {
    Workers workers(threads, [] { throw Cancelled(); });
    std::atomic<int> running = 0;
    const auto work = [&](int64_t, int) {
      ++running;
      std::this_thread::yield();
      --running;
    };
    CHECK_THROWS_AS(workers.run(int64_t{1} << 50, threads, work), Cancelled);
    CHECK(running == 0);
  }
}

#if defined(__GLIBC__)
TEST_CASE("workers: the caller does all tasks when no thread can start") {
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  pthread_setattr_default_np(&impossible);
  Workers workers(4);
  std::multiset<int> used;
  workers.run(50, 4, [&](int64_t, int worker) { used.insert(worker); });
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
  pthread_attr_destroy(&impossible);

  CHECK(used.count(0) == 50);
  CHECK(workers.countFor(INT64_MAX) == 1);
}
#endif

}  // namespace
}  // namespace assay::fast
