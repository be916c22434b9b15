// What tuned kernels run on: an instruction set, threads and working memory.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/arithmetic.h"
#include "core/buffer_pool.h"
#include "fast/kernels.h"
#include "fast/workers.h"
#include "tosa_assay/options.h"

namespace assay::fast {

/// Null for the plain set, and for one that this processor lacks.
const Kernels* kernelsOf(KernelSet set);

struct Context {
  Context(const Kernels& set, int threads, std::function<void()> checkpoint)
      : kernels(set), workers(threads, std::move(checkpoint)) {}

  const Kernels& kernels;
  Workers workers;
};

constexpr int64_t roundUp(int64_t value, int64_t multiple) {
  return ceilDivide(value, multiple) * multiple;
}

inline int64_t sizeOf(DType storage) { return static_cast<int64_t>(storageBytes(storage)); }

/// The type of the lanes that hold values of a declared type, or Unknown if none does.
DType laneOf(Mode mode, DType type);
/// The type that kernels take stored elements for: Int8 for everything of one byte.
DType elementTypeOf(DType storage);

/// The working memory of one run of a kernel.
class Workspace {
 public:
  Workspace(Context& context, BufferPool& buffers, std::string_view result_name)
      : kernels(context.kernels),
        workers(context.workers),
        context_(context),
        buffers_(buffers),
        result_name_(result_name) {}

  const BufferPool& buffers() const { return buffers_; }
  /// One that gives its memory back sooner.
  Workspace nested() const { return {context_, buffers_, result_name_}; }

  /// Uninitialised, and followed by a vector's worth of zeros that may be read.
  std::byte* allocate(int64_t bytes);
  /// The same, full of zeros.
  std::byte* allocateZeros(int64_t bytes);

  /// A tensor's elements as type `to`, in place if they have that type.
  const std::byte* elementsOf(const Tensor& tensor, DType to, int32_t offset = 0);
  /// A copy of them in allocated memory.
  std::byte* copyOf(const Tensor& tensor, DType to, int32_t offset = 0);
  /// A bias, as one lane for each of `channels`.
  std::byte* biasOf(const Tensor& bias, DType lane, int64_t channels);

  const Kernels& kernels;
  Workers& workers;

 private:
  Context& context_;
  BufferPool& buffers_;
  std::string_view result_name_;
  std::vector<std::shared_ptr<void>> held_;
};

}  // namespace assay::fast
