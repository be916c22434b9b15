#include "core/buffer_pool.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <utility>

#include "core/arena.h"
#include "core/arithmetic.h"
#include "core/shape.h"
#include "core/text.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

constexpr int64_t kAlignment = 64;

/// Small graphs are better off without a huge page.
bool suitsArena(int64_t size) { return size >= 32 << 10; }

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

  Block take(int64_t bytes, std::string_view tensor_name) {
    const std::lock_guard lock(mutex_);
    makeRoom(bytes, tensor_name);
    const int64_t size = (bytes / kAlignment + 1) * kAlignment;
    const auto allocate = [&] {
      return suitsArena(size) ? arena_.take(size) : std::aligned_alloc(kAlignment, size);
    };
    void* data = allocate();
    if (data == nullptr && dropCache()) data = allocate();
    if (data == nullptr) refuse(bytes, tensor_name, "which the system refused");
    used_ += size;
    return {data, size};
  }

  void giveBack(Block block) {
    const std::lock_guard lock(mutex_);
    used_ -= block.size;
    if (suitsArena(block.size))
      return arena_.giveBack(static_cast<std::byte*>(block.data), block.size);
    std::free(block.data);
  }

  void requireRoom(int64_t bytes, int64_t beside, std::string_view tensor_name) {
    const std::lock_guard lock(mutex_);
    if (fits(bytes, beside)) return;
    refuse(bytes, tensor_name,
           fmt::format("{}and the limit is {} (--max_memory)",
                       beside > 0 ? "other tensors hold " + formatBytes(beside) + ", " : "",
                       formatBytes(limit())));
  }

  void reserve(int64_t bytes, std::string_view tensor_name) {
    const std::lock_guard lock(mutex_);
    makeRoom(bytes, tensor_name);
    used_ += bytes;
  }

  void release(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    used_ -= bytes;
  }

  int64_t room() {
    const std::lock_guard lock(mutex_);
    return limit() - used_ + cached_bytes_;
  }

  void cache(const void* key, std::shared_ptr<void> value, int64_t bytes) {
    const std::lock_guard lock(mutex_);
    cache_[key] = {std::move(value), bytes};
    cached_bytes_ += bytes;
  }

  void forget(const void* key) {
    const std::lock_guard lock(mutex_);
    if (const auto entry = cache_.extract(key)) cached_bytes_ -= entry.mapped().second;
  }

  bool isWorthCaching(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    return !has_dropped_cache_ && fits(saturatingMultiply(2, saturatingAdd(used_, bytes)), 0);
  }

 private:
  int64_t limit() {
    if (limit_ <= 0) limit_ = usableMemory();
    return limit_;
  }

  bool fits(int64_t bytes, int64_t beside) {
    // Asking the system for its limit takes longer than running a small graph.
    constexpr int64_t kAlwaysUsable = 1 << 20;
    return (limit_ <= 0 && bytes <= kAlwaysUsable - beside) || bytes <= limit() - beside;
  }

  void makeRoom(int64_t bytes, std::string_view tensor_name) {
    if (!fits(bytes, used_)) dropCache();
    requireRoom(bytes, used_, tensor_name);
  }

  /// Returns false if it was empty.
  bool dropCache() {
    if (cache_.empty()) return false;
    has_dropped_cache_ = true;
    cached_bytes_ = 0;
    std::exchange(cache_, {});
    return true;
  }

  /// Recursive, since a value that is dropped gives its blocks back.
  std::recursive_mutex mutex_;
  Arena arena_;
  int64_t limit_;
  int64_t used_ = 0;
  /// Each value and its bytes, by its handle.
  std::map<const void*, std::pair<std::shared_ptr<void>, int64_t>> cache_;
  int64_t cached_bytes_ = 0;
  bool has_dropped_cache_ = false;
};

BufferPool::BufferPool(int64_t limit) : store_(std::make_shared<Store>(limit)) {}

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

std::shared_ptr<void> BufferPool::reserve(int64_t bytes, std::string_view tensor_name) {
  store_->reserve(bytes, tensor_name);
  return {nullptr, [store = store_, bytes](void*) { store->release(bytes); }};
}

int64_t BufferPool::room() const { return store_->room(); }

BufferPool::CacheHandle BufferPool::cache(std::shared_ptr<void> value, int64_t bytes) {
  CacheHandle handle(new std::weak_ptr<void>(value), [store = store_](auto* key) {
    store->forget(key);
    delete key;
  });
  store_->cache(handle.get(), std::move(value), bytes);
  return handle;
}

bool BufferPool::isWorthCaching(int64_t bytes) const { return store_->isWorthCaching(bytes); }

}  // namespace assay
