#include "mlir/elements.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <charconv>
#include <cmath>
#include <cstring>

#include "core/arithmetic.h"
#include "core/block_scaled.h"
#include "core/elements.h"
#include "core/float_format.h"
#include "core/rule.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/packed_data.h"
#include "mlir/type_names.h"

namespace assay::mlir {
namespace {

/// A blob starts with its alignment, in four bytes.
constexpr size_t kAlignmentDigits = 8;

constexpr auto kHexDigits = [] {
  std::array<int8_t, 256> digits{};
  for (size_t c = 0; c < digits.size(); ++c)
    digits[c] = static_cast<int8_t>(hexDigitOf(static_cast<char>(c)));
  return digits;
}();

std::optional<WideInteger> wideIntegerOf(std::string_view literal) {
  if (literal == "true" || literal == "false") return literal == "true" ? 1 : 0;
  const bool is_negative = literal.starts_with('-');
  literal.remove_prefix(is_negative ? 1 : 0);
  const bool is_hex = literal.starts_with("0x");
  literal.remove_prefix(is_hex ? 2 : 0);
  uint64_t magnitude = 0;
  const char* last = literal.data() + literal.size();
  const auto [end, error] = std::from_chars(literal.data(), last, magnitude, is_hex ? 16 : 10);
  if (error != std::errc() || end != last) return std::nullopt;
  return is_negative ? -WideInteger{magnitude} : WideInteger{magnitude};
}

std::optional<double> realOf(std::string_view literal) {
  double value = 0;
  const char* last = literal.data() + literal.size();
  const auto [end, error] = std::from_chars(literal.data(), last, value);
  if (end != last || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc()) return value;
  const bool is_tiny = literal.find('-', 1) != std::string_view::npos;
  return std::copysign(is_tiny ? 0.0 : HUGE_VAL, literal.starts_with('-') ? -1.0 : 1.0);
}

/// Fills `bytes`, and lets go of their text as it goes.
void decodeHex(const Source& source, size_t offset, std::span<std::byte> bytes) {
  constexpr size_t kStride = size_t{1} << 20;
  for (size_t first = 0; first < bytes.size(); first += kStride) {
    const size_t count = std::min(kStride, bytes.size() - first);
    const Range range{offset + 2 * first, offset + 2 * (first + count)};
    const auto* text = reinterpret_cast<const unsigned char*>(source.text().data() + range.begin);
    std::byte* out = bytes.data() + first;
    for (size_t i = 0; i < count; ++i) {
      const int high = kHexDigits[text[2 * i]];
      const int low = kHexDigits[text[2 * i + 1]];
      if ((high | low) < 0)
        source.fail(range.begin + 2 * i + (high < 0 ? 0 : 1), "this is no hexadecimal digit");
      out[i] = static_cast<std::byte>(16 * high + low);
    }
    source.release(range);
  }
}

/// One element, with the type that follows each in a block-scaled constant.
void readElement(Scanner& scanner, Tensor& tensor, int64_t index) {
  const size_t offset = scanner.offset();
  const std::string_view literal = isLetter(scanner.peek()) ? scanner.word() : scanner.number();
  const std::optional<uint64_t> bits = bitsOf(literal, tensor.type());
  if (!bits) {
    scanner.source().fail(offset, fmt::format("{} is no value of type {}", quote(literal),
                                              formatElementType(tensor.type())));
  }
  setBits(tensor, index, *bits);
  if (scanner.take(":")) scanner.word();
}

/// Each element has whole bytes of its own.
Tensor readUnpacked(const Source& source, size_t offset, DType type, const Shape& shape) {
  Tensor tensor = Tensor::zeros(type, shape);
  const size_t width = ceilDivide(bitWidth(type), 8);
  decodeHex(source, offset, tensor.mutableBytes().first(width * tensor.size()));
  if (static_cast<size_t>(bitWidth(type)) == 8 * storageBytes(type)) return tensor;
  // From the end, since an Int48 grows.
  for (int64_t i = tensor.size() - 1; i >= 0; --i) {
    uint64_t bits = 0;
    std::memcpy(&bits, tensor.data<std::byte>() + i * width, width);
    setBits(tensor, i, type == DType::Bool ? bits & 1 : bits);
  }
  return tensor;
}

Tensor readPacked(const Source& source, Range digits, DType type, const Shape& shape) {
  std::vector<std::byte> bytes(digits.size() / 2);
  decodeHex(source, digits.begin, bytes);
  if (type != DType::Bool) return unpackTensor(type, shape, {.bytes = bytes});
  Tensor tensor = Tensor::zeros(type, shape);
  for (int64_t i = 0; i < tensor.size(); ++i)
    tensor.mutableData<std::byte>()[i] = bytes[i / 8] >> (i % 8) & std::byte{1};
  return tensor;
}

}  // namespace

std::optional<int64_t> integerOf(std::string_view literal) {
  const std::optional<WideInteger> value = wideIntegerOf(literal);
  if (!value || *value < INT64_MIN || *value > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(*value);
}

std::optional<uint64_t> bitsOf(std::string_view literal, DType type) {
  // MLIR has no float type for MxInt8, and gives its bits as an integer.
  if (isFloat(type) && type != DType::MxInt8 && !literal.starts_with("0x")) {
    const std::optional<double> value = realOf(literal);
    return value ? std::optional(encodeFloat(type, *value)) : std::nullopt;
  }
  const std::optional<WideInteger> value = wideIntegerOf(literal);
  const WideInteger count = WideInteger{1} << bitWidth(type);
  if (!value || *value < -count / 2 || *value >= count) return std::nullopt;
  return static_cast<uint64_t>(*value & (count - 1));
}

Tensor ElementReader::read(const Attribute& elements) {
  const Type& type = elements.type;
  assert(type.element != DType::Unknown && !type.unranked);
  assert(!isBlockScaled(type.element) || hasWholeBlocks(type.shape));
  if (elements.kind != Attribute::Kind::Dense && elements.kind != Attribute::Kind::Resource)
    source_.fail(elements.offset,
                 "only dense and dense_resource are read as a constant's elements");
  Range data = elements.data;
  if (elements.kind == Attribute::Kind::Resource) {
    const auto found = program_.resources.find(elements.text);
    if (found == program_.resources.end()) return {};
    data = found->second;
  }
  Tensor& known = known_[data.begin];
  if (known && known.type() == type.element && known.shape() == type.shape &&
      type.scales.size() == 0)
    return known;
  if (known) source_.charge(elements.offset, storageSize(type.element, type.shape));
  known = readValues(elements, valueTypeOf(type.element), data);
  if (known && isBlockScaled(type.element)) known = Tensor::blockScaled(known, readScales(type));
  return known;
}

Tensor ElementReader::readValues(const Attribute& elements, DType type, Range data) {
  const Shape& shape = elements.type.shape;
  const auto digits_of = [&](Range string, size_t skipped) {
    if (!source_.text().substr(string.begin).starts_with("0x") || string.size() % 2 != 0 ||
        string.size() < 2 + skipped)
      source_.fail(string.begin, "the data must be \"0x\" and two hexadecimal digits a byte");
    return Range{string.begin + 2 + skipped, string.end};
  };
  if (elements.kind == Attribute::Kind::Resource)
    return readHex(digits_of(data, kAlignmentDigits), type, shape, true);

  Scanner scanner(source_, data);
  Tensor tensor;
  if (scanner.peek() == '"') {
    tensor = readHex(digits_of(scanner.skipString(), 0), type, shape, type == DType::Bool);
  } else if (scanner.peek() == '[' || elementCount(shape) == 0) {
    tensor = readList(scanner, type, shape, data.size());
  } else {
    Tensor element = Tensor::zeros(type, {});
    readElement(scanner, element, 0);
    tensor = splat(element, shape);
  }
  if (!scanner.atEnd()) scanner.failExpecting("the end of the constant");
  return tensor;
}

Tensor ElementReader::readScales(const Type& type) {
  const Shape shape = scaleShapeOf(type.shape);
  Tensor scales = Tensor::zeros(DType::Fp8UE8M0, shape);
  if (type.scales.size() == 0) {
    source_.fail(type.text.data() - source_.text().data(),
                 "the type of a block-scaled constant must list its scales");
  }
  Scanner scanner(source_, type.scales);
  scanner.expect("{");
  for (int64_t i = 0; i < scales.size(); ++i) {
    if (i > 0 && !scanner.take(","))
      scanner.fail(fmt::format("the constant needs {} scales, but has {}", scales.size(), i));
    readElement(scanner, scales, i);
  }
  scanner.expect("}");
  return scales;
}

/// `length` is that of the list's text.
Tensor ElementReader::readList(Scanner& scanner, DType type, const Shape& shape, size_t length) {
  const size_t begin = scanner.offset();
  const auto refuse = [&](size_t offset) {
    source_.fail(offset, "the list does not have its type's shape, " + formatShape(shape));
  };
  if (elementCount(shape) > static_cast<int64_t>(length)) refuse(begin);
  Tensor tensor = Tensor::zeros(type, shape);
  if (tensor.size() == 0) {
    while (!scanner.atEnd() && (scanner.take("[") || scanner.take("]") || scanner.take(",")))
      continue;
    // A splat of no elements.
    if (!scanner.atEnd()) isLetter(scanner.peek()) ? scanner.word() : scanner.number();
    return tensor;
  }
  if (shape.empty()) refuse(begin);
  Shape index(shape.size(), 0);
  size_t open = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    for (; open < shape.size(); ++open) {
      if (!scanner.take("[")) refuse(scanner.offset());
    }
    if (scanner.peek() == '[' || scanner.peek() == ']') refuse(scanner.offset());
    readElement(scanner, tensor, i);
    for (; open > 0 && ++index[open - 1] == shape[open - 1]; --open) {
      index[open - 1] = 0;
      if (!scanner.take("]")) refuse(scanner.offset());
    }
    if (open > 0 && !scanner.take(",")) refuse(scanner.offset());
  }
  return tensor;
}

/// Releases of MLIR differ in whether they pack booleans, and a blob may pack other narrow types.
/// In `dense` those have a byte each, so a single byte is a splat.
Tensor ElementReader::readHex(Range digits, DType type, const Shape& shape, bool may_be_packed) {
  const int64_t count = elementCount(shape);
  const auto found = static_cast<int64_t>(digits.size() / 2);
  const int64_t width = ceilDivide(bitWidth(type), 8);
  const int64_t needed = saturatingMultiply(count, width);
  if (found == needed) return readUnpacked(source_, digits.begin, type, shape);
  const int64_t packed = type == DType::Bool ? ceilDivide(count, 8) : packedSize(type, count);
  if (may_be_packed && found == packed) return readPacked(source_, digits, type, shape);
  if (found == width) return splat(readUnpacked(source_, digits.begin, type, {}), shape);
  source_.fail(digits.begin, fmt::format("the data has {} bytes, but {} elements of {} take {}",
                                         found, count, formatElementType(type), needed));
}

Tensor ElementReader::splat(const Tensor& element, const Shape& shape) {
  // Shapes, zero points and the like are never left out, since the checks need them.
  constexpr int64_t kAlwaysKept = 1024;
  const int64_t size = storageSize(element.type(), shape);
  if (size > kAlwaysKept) {
    if (size > kMaxSplatBytes - splat_bytes_) return {};
    splat_bytes_ += size;
  }
  Tensor tensor = Tensor::zeros(element.type(), shape);
  // Zeros take no memory until they are read.
  if (bitsAt(element, 0) == 0 || size == 0) return tensor;
  const std::span<std::byte> bytes = tensor.mutableBytes();
  std::ranges::copy(element.bytes(), bytes.begin());
  for (size_t done = element.bytes().size(); done < bytes.size(); done *= 2)
    std::memcpy(bytes.data() + done, bytes.data(), std::min(done, bytes.size() - done));
  return tensor;
}

}  // namespace assay::mlir
