#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace assay::fast {

/// The calling thread and its helpers, which start when they are first of use.
class Workers {
 public:
  /// 0 stands for the number of cores that the process may use. The calling thread passes
  /// the `checkpoint` before each of its tasks. If that throws, so does run(), once all are at
  /// rest.
  explicit Workers(int threads, std::function<void()> checkpoint = {});
  ~Workers();

  /// How many workers a job of about so many processor cycles can keep busy.
  int countFor(int64_t cycles);

  /// Does tasks 0 to `tasks` - 1 on at most `workers` threads, and returns when all are done. Calls
  /// with the same `worker` never overlap. `work` must not throw.
  using Work = std::function<void(int64_t task, int worker)>;
  void run(int64_t tasks, int workers, const Work& work);

 private:
  class Pool;
  void dropForkedPool();
  /// The system is asked only when a job is large enough for a second thread.
  int threads();

  int wanted_threads_;
  int threads_ = 0;
  std::function<void()> checkpoint_;
  std::unique_ptr<Pool> pool_;
};

}  // namespace assay::fast
