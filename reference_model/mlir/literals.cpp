#include "mlir/literals.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/float_format.h"
#include "core/shape.h"
#include "mlir/elements.h"
#include "mlir/type_names.h"

namespace assay::mlir {
namespace {

/// As in MLIR's own printer, a longer constant is written in hexadecimal.
constexpr int64_t kMaxListed = 100;
constexpr size_t kPieceSize = size_t{1} << 16;

bool isSplat(const Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  const size_t width = storageBytes(tensor.storage());
  return !bytes.empty() &&
         std::memcmp(bytes.data(), bytes.data() + width, bytes.size() - width) == 0;
}

void flushIfLong(std::string& text, const TextSink& sink) {
  if (text.size() < kPieceSize) return;
  sink(text);
  text.clear();
}

/// Nested lists, with `suffix` after each element.
void writeList(const Tensor& tensor, std::string_view suffix, const TextSink& sink) {
  const Shape strides = stridesOf(tensor.shape());
  const auto lists_bounded_at = [&](int64_t index) {
    size_t count = 0;
    for (size_t axis = 0; axis < strides.size(); ++axis)
      count += index % (strides[axis] * tensor.shape()[axis]) == 0 ? 1 : 0;
    return count;
  };
  std::string text;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (i > 0) text += ", ";
    text.append(lists_bounded_at(i), '[').append(formatLiteral(tensor.type(), bitsAt(tensor, i)));
    text.append(suffix).append(lists_bounded_at(i + 1), ']');
    flushIfLong(text, sink);
  }
  sink(text);
}

void writeHex(const Tensor& tensor, const TextSink& sink) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  const int bits = bitWidth(tensor.type());
  const size_t width = ceilDivide(bits, 8);
  const size_t stride = storageBytes(tensor.type());
  const unsigned mask = bits < 8 ? (1U << bits) - 1 : 0xFF;
  const auto* bytes = tensor.data<uint8_t>();
  std::string text;
  sink("\"0x");
  for (size_t first = 0; first < static_cast<size_t>(tensor.size()); first += kPieceSize) {
    const size_t count = std::min(kPieceSize, tensor.size() - first);
    text.resize(2 * width * count);
    char* out = text.data();
    for (size_t i = first; i < first + count; ++i) {
      for (size_t part = 0; part < width; ++part) {
        const unsigned byte = bytes[i * stride + part] & mask;
        *out++ = kDigits[byte / 16];
        *out++ = kDigits[byte % 16];
      }
    }
    sink(text);
  }
  sink("\"");
}

void writeBlockScaled(const TensorDecl& tensor, const TextSink& sink) {
  const Tensor scales = tensor.value.scales();
  std::string list;
  for (int64_t i = 0; i < scales.size(); ++i)
    list.append(i == 0 ? "" : ", ").append(formatLiteral(scales.type(), bitsAt(scales, i)));
  sink(fmt::format("dense<{} : ", formatType(tensor, "{" + list + "}")));
  const DType type = valueTypeOf(tensor.type);
  writeList(tensor.value.values(), " : " + (type == DType::MxInt8 ? "i8" : formatElementType(type)),
            sink);
  sink(">");
}

}  // namespace

std::string formatString(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    literal += is_plain ? std::string(1, c) : fmt::format("\\{:02X}", static_cast<uint8_t>(c));
  }
  return literal + '"';
}

std::string formatSymbol(std::string_view name) {
  const auto is_plain = [](char c) { return isLetter(c) || isDigit(c) || c == '_'; };
  const bool is_bare = !name.empty() && !isDigit(name[0]) && std::ranges::all_of(name, is_plain);
  return "@" + (is_bare ? std::string(name) : formatString(name));
}

std::string formatLiteral(DType type, uint64_t bits) {
  if (type == DType::Bool) return bits != 0 ? "true" : "false";
  if (!isFloat(type) || type == DType::MxInt8)
    return std::to_string(signExtend(static_cast<int64_t>(bits), bitWidth(type)));
  const double value = decodeFloat(type, bits);
  std::string text = fmt::format("{}", static_cast<float>(value));
  // MLIR needs the point. It reads a double and rounds that, which can miss the nearest float.
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  if (std::isfinite(value) && bitsOf(text, type) == bits) return text;
  return fmt::format("0x{:0{}X}", bits, ceilDivide(bitWidth(type), 4));
}

void writeElements(const TensorDecl& tensor, int64_t& splat_allowance, const TextSink& sink) {
  const std::string type = tensor.type == DType::Shape
                               ? fmt::format("tensor<{}xindex>", elementCount(tensor.shape))
                               : formatType(tensor);
  if (tensor.is_elided) return sink("dense_resource<__elided__> : " + type);
  if (isBlockScaled(tensor.type)) return writeBlockScaled(tensor, sink);
  const Tensor value = withStorage(tensor.value, tensor.type);
  sink("dense<");
  // Only hexadecimal can give an MxInt8, and releases of MLIR differ in how that holds booleans.
  const bool is_listed = value.type() == DType::Bool || value.size() <= kMaxListed;
  if (value.type() == DType::MxInt8) {
    writeHex(value, sink);
  } else if (isSplat(value) && std::ssize(value.bytes()) <= splat_allowance) {
    splat_allowance -= std::ssize(value.bytes());
    sink(formatLiteral(value.type(), bitsAt(value, 0)));
  } else {
    is_listed ? writeList(value, "", sink) : writeHex(value, sink);
  }
  sink("> : " + type);
}

}  // namespace assay::mlir
