#include "core/buffer_pool.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include <mutex>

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
    requireRoom(bytes, used_, tensor_name);
    const int64_t size = (bytes / kAlignment + 1) * kAlignment;
    void* data = suitsArena(size) ? arena_.take(size) : std::aligned_alloc(kAlignment, size);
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

  void requireRoom(int64_t bytes, int64_t beside, std::string_view tensor_name) const {
    if (bytes <= limit_ - beside) return;
    refuse(bytes, tensor_name,
           fmt::format("{}and the limit is {} (--max_memory)",
                       beside > 0 ? "other tensors hold " + formatBytes(beside) + ", " : "",
                       formatBytes(limit_)));
  }

  void reserve(int64_t bytes, std::string_view tensor_name) {
    const std::lock_guard lock(mutex_);
    requireRoom(bytes, used_, tensor_name);
    used_ += bytes;
  }

  void release(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    used_ -= bytes;
  }

  int64_t room() {
    const std::lock_guard lock(mutex_);
    return limit_ - used_;
  }

 private:
  std::mutex mutex_;
  Arena arena_;
  int64_t limit_;
  int64_t used_ = 0;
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

std::shared_ptr<void> BufferPool::reserve(int64_t bytes, std::string_view tensor_name) {
  store_->reserve(bytes, tensor_name);
  return {nullptr, [store = store_, bytes](void*) { store->release(bytes); }};
}

int64_t BufferPool::room() const { return store_->room(); }

}  // namespace assay
