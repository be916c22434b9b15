#include "io/packed_data.h"

#include <cstring>

#include "core/arithmetic.h"
#include "core/elements.h"

namespace assay {
namespace {

int64_t packedBits(DType type) { return type == DType::Bool ? 8 : bitWidth(type); }

bool isPacked(DType type) {
  return static_cast<size_t>(packedBits(type)) != 8 * storageBytes(type);
}

/// Weights come in these, so they do not go through setBits().
void unpackSmallFloats(const std::byte* bytes, int64_t width, Tensor& tensor) {
  unsigned pending = 0;
  int64_t pending_bits = 0;
  for (uint8_t& code : std::span(tensor.mutableData<uint8_t>(), tensor.size())) {
    if (pending_bits < width) {
      pending |= std::to_integer<unsigned>(*bytes++) << pending_bits;
      pending_bits += 8;
    }
    code = static_cast<uint8_t>(pending & ((1U << width) - 1));
    pending >>= width;
    pending_bits -= width;
  }
}

}  // namespace

int64_t packedSize(DType type, int64_t element_count) {
  const int64_t bits = saturatingMultiply(element_count, packedBits(type));
  return bits == INT64_MAX ? INT64_MAX : ceilDivide(bits, 8);
}

Tensor unpackTensor(DType type, const Shape& shape, const SharedBytes& packed) {
  const std::byte* bytes = packed.bytes.data();
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes) % storageBytes(type) == 0;
  if (type != DType::Bool && !isPacked(type) && is_aligned && !packed.bytes.empty()) {
    return {type, type, shape, std::shared_ptr<void>(packed.owner, const_cast<std::byte*>(bytes))};
  }
  Tensor tensor = Tensor::zeros(type, shape);
  const int64_t width = packedBits(type);
  if (isFloat(type) && width < 8) {
    unpackSmallFloats(bytes, width, tensor);
    return tensor;
  }
  for (int64_t i = 0; i < tensor.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes + i * width / 8, ceilDivide(width, 8));
    setBits(tensor, i, bits >> (i * width % 8));
  }
  return tensor;
}

std::string packTensor(const Tensor& tensor) {
  const Tensor stored = withStorage(tensor, tensor.type());
  if (!isPacked(stored.type())) {
    return std::string(SharedBytes{.bytes = stored.bytes()}.text());
  }
  std::string packed(packedSize(stored.type(), stored.size()), '\0');
  const int64_t width = packedBits(stored.type());
  for (int64_t i = 0; i < stored.size(); ++i) {
    uint64_t bits = bitsAt(stored, i) << (i * width % 8);
    for (int64_t at = i * width / 8; bits != 0; ++at, bits >>= 8) {
      packed[at] = static_cast<char>(packed[at] | bits);
    }
  }
  return packed;
}

}  // namespace assay
