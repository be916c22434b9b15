#include "io/packed_data.h"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "core/arithmetic.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr int64_t kInt48Bytes = 6;

int64_t packedBits(DType type) { return type == DType::Bool ? 8 : bitWidth(type); }

bool isPacked(DType type) {
  return static_cast<size_t>(packedBits(type)) != 8 * storageBytes(type);
}

/// For int4, fp6 and fp4, which are stored one to a byte.
void unpackBelowByte(const std::byte* bytes, int64_t width, Tensor& tensor) {
  unsigned pending = 0;
  int64_t pending_bits = 0;
  const unsigned sign = isFloat(tensor.type()) ? 0 : 1U << (width - 1);
  for (uint8_t& code : std::span(tensor.mutableData<uint8_t>(), tensor.size())) {
    if (pending_bits < width) {
      pending |= std::to_integer<unsigned>(*bytes++) << pending_bits;
      pending_bits += 8;
    }
    code = static_cast<uint8_t>(((pending & ((1U << width) - 1)) ^ sign) - sign);
    pending >>= width;
    pending_bits -= width;
  }
}

void packBelowByte(const Tensor& tensor, int64_t width, char* bytes) {
  assert(storageBytes(tensor.storage()) == 1);
  unsigned pending = 0;
  int64_t pending_bits = 0;
  for (const uint8_t code : std::span(tensor.data<uint8_t>(), tensor.size())) {
    pending |= (code & ((1U << width) - 1)) << pending_bits;
    pending_bits += width;
    if (pending_bits < 8) continue;
    *bytes++ = static_cast<char>(pending);
    pending >>= 8;
    pending_bits -= 8;
  }
  if (pending_bits > 0) *bytes = static_cast<char>(pending);
}

}  // namespace

int64_t packedSize(DType type, int64_t element_count) {
  const int64_t bits = saturatingMultiply(element_count, packedBits(type));
  return bits == INT64_MAX ? INT64_MAX : ceilDivide(bits, 8);
}

Tensor unpackTensor(DType type, const Shape& shape, const SharedBytes& packed) {
  const std::byte* bytes = packed.bytes.data();
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes) % storageBytes(type) == 0;
  // Kernels trust a shape that has been checked, so it must not change with a mapped file.
  const bool needs_copy = type == DType::Bool || (type == DType::Shape && packed.is_mapped);
  if (!needs_copy && !isPacked(type) && is_aligned && !packed.bytes.empty()) {
    return {type, type, shape, std::shared_ptr<void>(packed.owner, const_cast<std::byte*>(bytes))};
  }
  Tensor tensor = Tensor::zeros(type, shape);
  const int64_t width = packedBits(type);
  if (width < 8) {
    unpackBelowByte(bytes, width, tensor);
  } else if (type == DType::Bool) {
    std::transform(bytes, bytes + tensor.size(), tensor.mutableData<uint8_t>(),
                   [](std::byte value) { return value != std::byte{}; });
  } else if (type == DType::Int48) {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      int64_t bits = 0;
      std::memcpy(&bits, bytes + kInt48Bytes * i, kInt48Bytes);
      tensor.mutableData<int64_t>()[i] = signExtend(bits, 48);
    }
  } else {
    std::copy_n(bytes, tensor.bytes().size(), tensor.mutableBytes().begin());
  }
  return tensor;
}

std::string packTensor(const Tensor& tensor) {
  const Tensor stored = withStorage(tensor, tensor.type());
  if (!isPacked(stored.type())) {
    return std::string(SharedBytes{.bytes = stored.bytes()}.text());
  }
  std::string packed(packedSize(stored.type(), stored.size()), '\0');
  if (stored.type() == DType::Int48) {
    for (int64_t i = 0; i < stored.size(); ++i)
      std::memcpy(&packed[kInt48Bytes * i], stored.data<int64_t>() + i, kInt48Bytes);
  } else {
    packBelowByte(stored, packedBits(stored.type()), packed.data());
  }
  return packed;
}

}  // namespace assay
