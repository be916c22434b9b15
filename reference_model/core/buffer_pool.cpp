#include "core/buffer_pool.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>

#include "core/arithmetic.h"
#include "core/shape.h"
#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

constexpr int64_t kAlignment = 64;

[[noreturn]] void refuse(int64_t bytes, std::string_view tensor_name, const std::string& reason) {
  throw CannotRun(fmt::format("not enough memory: tensor {} needs {}, {}", quote(tensor_name),
                              formatBytes(bytes), reason));
}

}  // namespace

int64_t usableMemory() {
  int64_t memory = saturatingMultiply(sysconf(_SC_PHYS_PAGES), sysconf(_SC_PAGESIZE));
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) {
    memory = std::min(memory, static_cast<int64_t>(address_space.rlim_cur));
  }
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    int64_t container_limit = 0;
    if (std::ifstream(path) >> container_limit) memory = std::min(memory, container_limit);
  }
  // The rest is left for the program itself, its files and the system.
  return memory / 10 * 9;
}

class BufferPool::Store {
 public:
  struct Block {
    void* data;
    int64_t size;
  };

  explicit Store(int64_t limit) : limit_(limit) {}
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store() {
    for (const auto& [size, data] : idle_) std::free(data);
  }

  Block take(int64_t bytes, std::string_view tensor_name) {
    const std::lock_guard lock(mutex_);
    requireRoom(bytes, used_, tensor_name);
    const int64_t size = (bytes / kAlignment + 1) * kAlignment;
    Block block = takeIdle(size);
    if (block.data == nullptr) {
      freeIdle(size);
      block = {std::aligned_alloc(kAlignment, size), size};
    }
    if (block.data == nullptr) refuse(bytes, tensor_name, "which the system refused");
    used_ += block.size;
    peak_ = std::max(peak_, used_);
    return block;
  }

  void giveBack(Block block) {
    const std::lock_guard lock(mutex_);
    used_ -= block.size;
    idle_bytes_ += block.size;
    idle_.emplace(block.size, block.data);
  }

  void requireRoom(int64_t bytes, int64_t beside, std::string_view tensor_name) const {
    if (bytes <= limit_ - beside) return;
    refuse(bytes, tensor_name,
           fmt::format("{}and the limit is {} (--max_memory)",
                       beside > 0 ? "other tensors hold " + formatBytes(beside) + ", " : "",
                       formatBytes(limit_)));
  }

  int64_t peak() {
    const std::lock_guard lock(mutex_);
    return peak_;
  }

 private:
  /// A much larger block is left for a tensor that needs it.
  Block takeIdle(int64_t size) {
    constexpr int64_t kMostWaste = 8;
    const auto fit = idle_.lower_bound(size);
    if (fit == idle_.end() || fit->first / kMostWaste > size || fit->first > limit_ - used_) {
      return {nullptr, 0};
    }
    const Block block{fit->second, fit->first};
    idle_.erase(fit);
    idle_bytes_ -= block.size;
    return block;
  }

  /// Makes up for a new block by freeing idle ones, so that the pool stays within twice its peak.
  void freeIdle(int64_t new_size) {
    const int64_t allowed = std::min(peak_, limit_ - used_ - new_size);
    while (idle_bytes_ > allowed && !idle_.empty()) {
      idle_bytes_ -= idle_.begin()->first;
      std::free(idle_.begin()->second);
      idle_.erase(idle_.begin());
    }
  }

  std::mutex mutex_;
  std::multimap<int64_t, void*> idle_;
  int64_t limit_;
  int64_t idle_bytes_ = 0;
  int64_t used_ = 0;
  int64_t peak_ = 0;
};

BufferPool::BufferPool(int64_t limit)
    : store_(std::make_shared<Store>(limit > 0 ? limit : usableMemory())) {}

std::shared_ptr<void> BufferPool::allocate(int64_t bytes, std::string_view tensor_name) {
  const Store::Block block = store_->take(bytes, tensor_name);
  return {block.data, [store = store_, block](void*) { store->giveBack(block); }};
}

Tensor BufferPool::allocate(DType type, DType storage, Shape shape, std::string_view tensor_name) {
  std::shared_ptr<void> data = allocate(storageSize(storage, shape), tensor_name);
  return {type, storage, std::move(shape), std::move(data)};
}

void BufferPool::requireRoom(int64_t bytes, std::string_view tensor_name) const {
  store_->requireRoom(bytes, 0, tensor_name);
}

int64_t BufferPool::peakBytes() const { return store_->peak(); }

}  // namespace assay
