#include "io/packed_data.h"

#include <cstring>

#include "core/arithmetic.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr int64_t kInt48Bytes = 6;

int64_t packedBits(DType type) { return type == DType::Bool ? 8 : bitWidth(type); }

bool needsConverting(DType type) {
  return type == DType::Bool || type == DType::Int4 || type == DType::Int48;
}

}  // namespace

int64_t packedSize(DType type, int64_t element_count) {
  const int64_t bits = saturatingMultiply(element_count, packedBits(type));
  return bits == INT64_MAX ? INT64_MAX : ceilDivide(bits, 8);
}

Tensor unpackTensor(DType type, const Shape& shape, const SharedBytes& packed) {
  const std::byte* bytes = packed.bytes.data();
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes) % storageBytes(type) == 0;
  if (!needsConverting(type) && is_aligned && !packed.bytes.empty()) {
    return {type, type, shape, std::shared_ptr<void>(packed.owner, const_cast<std::byte*>(bytes))};
  }
  Tensor tensor = Tensor::zeros(type, shape);
  const int64_t width = packedBits(type);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes + i * width / 8, ceilDivide(width, 8));
    setBits(tensor, i, bits >> (i * width % 8));
  }
  return tensor;
}

std::string packTensor(const Tensor& tensor) {
  const Tensor stored = withStorage(tensor, tensor.type());
  if (stored.type() != DType::Int4 && stored.type() != DType::Int48) {
    return std::string(SharedBytes{.bytes = stored.bytes()}.text());
  }
  std::string packed(packedSize(stored.type(), stored.size()), '\0');
  for (int64_t i = 0; i < stored.size(); ++i) {
    const uint64_t bits = bitsAt(stored, i);
    if (stored.type() == DType::Int48) {
      std::memcpy(&packed[i * kInt48Bytes], &bits, kInt48Bytes);
    } else {
      packed[i / 2] = static_cast<char>(packed[i / 2] | bits << (i % 2 * 4));
    }
  }
  return packed;
}

}  // namespace assay
