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

/// What a kernel works out from its weights and biases, which it keeps from run to run.
struct Prepared {
  std::vector<std::shared_ptr<void>> blocks;
  int64_t bytes = 0;
  /// Whether an earlier run has filled the blocks.
  bool is_filled = false;
  /// Whether there was room for all of them.
  bool is_whole = true;
  /// How many this run has asked for.
  size_t taken = 0;
};

/// The working memory of one run of a kernel.
class Workspace {
 public:
  /// `prepared` is null if nothing is to be kept.
  Workspace(Context& context, BufferPool& buffers, std::string_view result_name, Prepared* prepared)
      : kernels(context.kernels),
        workers(context.workers),
        context_(context),
        buffers_(buffers),
        result_name_(result_name),
        prepared_(prepared) {}

  const BufferPool& buffers() const { return buffers_; }
  /// One that gives its memory back sooner.
  Workspace nested() const { return {context_, buffers_, result_name_, prepared_}; }

  /// Uninitialised, and followed by a vector's worth of zeros that may be read.
  std::byte* allocate(int64_t bytes);
  /// The same, full of zeros.
  std::byte* allocateZeros(int64_t bytes);

  /// Like allocate(), for what follows from the weights and biases alone. Later runs get the same
  /// memory, if they ask in the same order. Null if it is not to be kept.
  std::byte* keep(int64_t bytes);
  /// Whether an earlier run has filled all of that, so that the weights are not needed.
  bool isPrepared() const { return prepared_ != nullptr && prepared_->is_filled; }

  /// A tensor's elements as type `to`, in place if they have that type.
  const std::byte* elementsOf(const Tensor& tensor, DType to, int32_t offset = 0);
  /// The same, so placed that whole vectors may be read from each row of `columns` elements.
  const std::byte* vectorsOf(const Tensor& tensor, DType to, int64_t columns);
  /// A copy of them in allocated memory.
  std::byte* copyOf(const Tensor& tensor, DType to, int32_t offset = 0);
  /// A bias, as one lane for each of `channels`.
  std::byte* biasOf(const Tensor& bias, DType lane, int64_t channels);

  const Kernels& kernels;
  Workers& workers;

 private:
  std::shared_ptr<void> paddedBlock(int64_t bytes);

  Context& context_;
  BufferPool& buffers_;
  std::string_view result_name_;
  Prepared* prepared_;
  std::vector<std::shared_ptr<void>> held_;
};

}  // namespace assay::fast
