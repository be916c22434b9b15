#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "tosa_assay/tensor.h"

namespace assay {

/// The memory that this process may use: the machine's, or less under a limit.
int64_t usableMemory();

/// Hands out memory for tensors and takes it back when their last copy dies, so that later tensors
/// reuse pages that are already mapped. It is thread-safe, and tensors may outlive it.
class BufferPool {
 public:
  /// `limit` caps the bytes in use at one time; 0 stands for usableMemory().
  explicit BufferPool(int64_t limit = 0);

  /// Uninitialised memory, aligned to 64 bytes. Past the limit, throws a CannotRun that names the
  /// tensor for which it was wanted.
  std::shared_ptr<void> allocate(int64_t bytes, std::string_view tensor_name);
  Tensor allocate(DType type, DType storage, Shape shape, std::string_view tensor_name);

  /// Throws that CannotRun if `bytes` alone are past the limit.
  void requireRoom(int64_t bytes, std::string_view tensor_name) const;
  /// Counts memory that is held elsewhere against the limit, until the last copy of the result
  /// dies.
  std::shared_ptr<void> reserve(int64_t bytes, std::string_view tensor_name);
  /// The bytes that are left under the limit, with those that are only cached.
  int64_t room() const;

  /// Holds a value that can be made again, and that takes `bytes` of this pool. It is dropped when
  /// the handle dies, or when an allocation would otherwise be refused.
  using CacheHandle = std::shared_ptr<const std::weak_ptr<void>>;
  CacheHandle cache(std::shared_ptr<void> value, int64_t bytes);
  /// Whether so many more bytes leave ample room, and nothing has had to be dropped.
  bool isWorthCaching(int64_t bytes) const;

 private:
  class Store;
  std::shared_ptr<Store> store_;
};

}  // namespace assay
