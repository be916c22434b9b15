#include "fast/context.h"

#include <algorithm>
#include <cstring>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace assay::fast {

const Kernels* kernelsOf([[maybe_unused]] KernelSet set) {
#if defined(__x86_64__)
  // Every processor with AVX2 has F16C too.
  if (set == KernelSet::Avx2 && __builtin_cpu_supports("avx2")) return &kAvx2Kernels;
  if (set == KernelSet::Avx512 && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni")) {
    return &kAvx512Kernels;
  }
#elif defined(__aarch64__) && defined(__linux__)
  if (set == KernelSet::Neon && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) return &kNeonKernels;
#endif
  return nullptr;
}

DType laneOf(Mode mode, DType type) {
  switch (type) {
    case DType::Bool:
    case DType::Int8:
    case DType::Int16:
    case DType::Int32: return DType::Int32;
    case DType::Int48: return DType::Fp64;
    case DType::Fp16:
    case DType::Bf16:
    case DType::Fp32: return mode == Mode::Normal ? DType::Fp32 : DType::Fp64;
    default: return DType::Unknown;
  }
}

DType elementTypeOf(DType storage) { return storageBytes(storage) == 1 ? DType::Int8 : storage; }

std::shared_ptr<void> Workspace::paddedBlock(int64_t bytes) {
  std::shared_ptr<void> block = buffers_.allocate(bytes + kMaxVectorBytes, result_name_);
  std::memset(static_cast<std::byte*>(block.get()) + bytes, 0, kMaxVectorBytes);
  return block;
}

std::byte* Workspace::allocate(int64_t bytes) {
  return static_cast<std::byte*>(held_.emplace_back(paddedBlock(bytes)).get());
}

std::byte* Workspace::keep(int64_t bytes) {
  if (prepared_ == nullptr) return nullptr;
  if (!prepared_->is_filled) {
    prepared_->is_whole = prepared_->is_whole && buffers_.isWorthCaching(bytes);
    if (!prepared_->is_whole) return nullptr;
    prepared_->blocks.push_back(paddedBlock(bytes));
    prepared_->bytes += bytes;
  }
  return static_cast<std::byte*>(prepared_->blocks.at(prepared_->taken++).get());
}

std::byte* Workspace::allocateZeros(int64_t bytes) {
  return static_cast<std::byte*>(std::memset(allocate(bytes), 0, bytes));
}

const std::byte* Workspace::elementsOf(const Tensor& tensor, DType to, int32_t offset) {
  if (elementTypeOf(tensor.storage()) == to && offset == 0) return tensor.data<std::byte>();
  return copyOf(tensor, to, offset);
}

const std::byte* Workspace::vectorsOf(const Tensor& tensor, DType to, int64_t columns) {
  const int64_t lanes = kernels.vector_bytes / std::max<int64_t>(sizeOf(to), 4);
  return columns % lanes == 0 ? elementsOf(tensor, to) : copyOf(tensor, to);
}

std::byte* Workspace::copyOf(const Tensor& tensor, DType to, int32_t offset) {
  std::byte* copy = allocate(tensor.size() * sizeOf(to));
  const ConvertKernel convert = kernels.convert(elementTypeOf(tensor.storage()), to);
  convert({tensor.data<std::byte>(), 0, copy, 0, 1, tensor.size()}, offset);
  return copy;
}

std::byte* Workspace::biasOf(const Tensor& bias, DType lane, int64_t channels) {
  if (bias.size() == channels) return copyOf(bias, lane);
  const int64_t size = sizeOf(lane);
  const std::byte* value = elementsOf(bias, lane);
  std::byte* repeated = allocate(channels * size);
  for (int64_t i = 0; i < channels; ++i) std::memcpy(repeated + i * size, value, size);
  return repeated;
}

}  // namespace assay::fast
