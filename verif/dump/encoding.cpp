#include "dump/encoding.h"

#include <algorithm>
#include <cstring>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/float_format.h"

namespace assay {
namespace {

bool isInHighHalf(int64_t index, const Encoding& encoding) {
  return (index % 2 == 1) != encoding.high_first;
}

uint64_t storedBitsAt(const std::byte* bytes, int64_t index, const Encoding& encoding) {
  if (encoding.bits == 4) {
    return std::to_integer<uint64_t>(bytes[index / 2]) >> (isInHighHalf(index, encoding) ? 4 : 0) &
           15;
  }
  if (encoding.bits == 6) {
    const int64_t shift = index * 6 % 8;
    uint64_t bits = 0;
    std::memcpy(&bits, bytes + index * 6 / 8, ceilDivide(shift + 6, 8));
    return bits >> shift & 63;
  }
  const int size = encoding.bits / 8;
  uint64_t bits = 0;
  for (int i = 0; i < size; ++i) {
    const std::byte next = bytes[index * size + (encoding.high_first ? i : size - 1 - i)];
    bits = bits << 8 | std::to_integer<uint64_t>(next);
  }
  return bits;
}

/// The bytes must be zero before.
void setStoredBits(std::byte* bytes, int64_t index, const Encoding& encoding, uint64_t bits) {
  if (encoding.bits == 4) {
    bytes[index / 2] |=
        static_cast<std::byte>((bits & 15) << (isInHighHalf(index, encoding) ? 4 : 0));
    return;
  }
  if (encoding.bits == 6) {
    bits <<= index * 6 % 8;
    for (int64_t at = index * 6 / 8; bits != 0; ++at, bits >>= 8) {
      bytes[at] |= static_cast<std::byte>(bits);
    }
    return;
  }
  const int size = encoding.bits / 8;
  for (int i = 0; i < size; ++i, bits >>= 8) {
    bytes[index * size + (encoding.high_first ? size - 1 - i : i)] = static_cast<std::byte>(bits);
  }
}

ElementState stateAt(const std::vector<uint8_t>& flags, int64_t index, const Encoding& encoding) {
  uint8_t all = 0;
  if (encoding.bits == 4) {
    const bool is_high = isInHighHalf(index, encoding);
    all =
        flags[index / 2] & ~(is_high ? ByteWindow::kLowHalfUnknown : ByteWindow::kHighHalfUnknown);
  }
  // Such a field always touches two hex digits.
  for (int64_t digit = index * 6 / 4; encoding.bits == 6 && digit < index * 6 / 4 + 2; ++digit) {
    all |= flags[digit / 2] &
           ~(digit % 2 == 1 ? ByteWindow::kLowHalfUnknown : ByteWindow::kHighHalfUnknown);
  }
  const int size = encoding.bits / 8;
  for (int i = 0; i < size; ++i) all |= flags[index * size + i];
  if ((all & ByteWindow::kMissing) != 0) return ElementState::NotDumped;
  return all != 0 ? ElementState::Unknown : ElementState::Known;
}

/// Returns false if the stored value is none of the tensor's type.
bool setElement(Tensor& tensor, int64_t index, uint64_t bits, const Encoding& encoding,
                bool extends_sign) {
  const DType type = tensor.type();
  if (isFloat(type)) {
    if (encoding.type == type && bitWidth(type) < 8 && bits >> bitWidth(type) != 0) return false;
    setBits(tensor, index,
            encoding.type == type ? bits : encodeFloat(type, decodeFloat(encoding.type, bits)));
    return true;
  }
  if (type == DType::Bool) {
    setInteger(tensor, index, bits != 0 ? 1 : 0);
    return true;
  }
  const bool is_narrow = encoding.signed_bits > 0 && bits >> encoding.signed_bits == 0;
  const int64_t value =
      signExtend(static_cast<int64_t>(bits), is_narrow ? encoding.signed_bits : encoding.bits);
  const int width = bitWidth(type);
  // In a wider slot, the bits above the value repeat its sign or are zero.
  const bool fits = signedRange(width).contains(value) || (!extends_sign && bits >> width == 0);
  if (fits) setInteger(tensor, index, value);
  return fits;
}

/// Whether the device fills a wider slot with the sign. If it does, an INT8 of 200 has overflowed,
/// and is not the bit pattern of -56.
bool extendsSign(const ByteWindow& window, int64_t count, const Encoding& encoding, DType type) {
  if (isFloat(type) || type == DType::Bool || encoding.bits <= bitWidth(type)) return false;
  for (int64_t i = 0; i < count; ++i) {
    if (!window.flags.empty() && stateAt(window.flags, i, encoding) != ElementState::Known)
      continue;
    const auto bits = static_cast<int64_t>(storedBitsAt(window.data.bytes.data(), i, encoding));
    const int64_t value = signExtend(bits, encoding.bits);
    if (value < 0 && signedRange(bitWidth(type)).contains(value)) return true;
  }
  return false;
}

/// Whether a Tensor of that type has the very same bytes.
bool isNative(const Encoding& encoding, DType type) {
  return encoding.type == type && !encoding.high_first && encoding.signed_bits == 0 &&
         encoding.bits == bitWidth(type) &&
         static_cast<size_t>(encoding.bits) == 8 * storageBytes(type);
}

Tensor nativeElements(SharedBytes data, int64_t count, DType type) {
  const bool is_aligned = reinterpret_cast<uintptr_t>(data.bytes.data()) % storageBytes(type) == 0;
  if (!is_aligned) data = SharedBytes::copyOf(data.bytes);
  auto* elements = const_cast<std::byte*>(data.bytes.data());
  return {type, type, {count}, std::shared_ptr<void>(data.owner, elements)};
}

}  // namespace

DeviceTensor decodeElements(const ByteWindow& window, int64_t count, const Encoding& encoding,
                            DType type) {
  if (count > 0 && window.flags.empty() && isNative(encoding, type)) {
    return {nativeElements(window.data, count, type)};
  }
  DeviceTensor result{Tensor::zeros(type, {count}), std::vector<ElementState>(count)};
  const bool extends_sign = extendsSign(window, count, encoding, type);
  for (int64_t i = 0; i < count; ++i) {
    ElementState& state = result.states[i];
    if (!window.flags.empty()) state = stateAt(window.flags, i, encoding);
    if (state != ElementState::Known) continue;
    const uint64_t bits = storedBitsAt(window.data.bytes.data(), i, encoding);
    if (!setElement(result.values, i, bits, encoding, extends_sign)) state = ElementState::Unknown;
  }
  return result;
}

SharedBytes encodeElements(const Tensor& tensor, const Encoding& encoding) {
  if (isNative(encoding, tensor.type())) return {std::make_shared<Tensor>(tensor), tensor.bytes()};
  const auto buffer =
      std::make_shared<Tensor>(Tensor::zeros(DType::Int8, {encoding.bytesFor(tensor.size())}));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const uint64_t bits = !isFloat(tensor.type()) ? integerAt(tensor, i)
                          : encoding.type == tensor.type()
                              ? bitsAt(tensor, i)
                              : encodeFloat(encoding.type, realAt(tensor, i));
    setStoredBits(buffer->mutableData<std::byte>(), i, encoding, bits);
  }
  return {buffer, buffer->bytes()};
}

}  // namespace assay
