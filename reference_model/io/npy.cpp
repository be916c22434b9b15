#include "io/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/arithmetic.h"
#include "core/block_scaled.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/strided_copy.h"
#include "io/npy_header.h"
#include "io/packed_data.h"

namespace assay {
namespace {

/// A copy of the elements, little-endian and row-major.
SharedBytes normalised(const NpyArray& array, ByteSpan stored) {
  SharedBytes copy = SharedBytes::copyOf(stored);
  auto* elements = const_cast<std::byte*>(copy.bytes.data());
  if (array.fortran_order && !stored.empty()) {
    Shape strides = stridesOf(Shape(array.shape.rbegin(), array.shape.rend()));
    std::reverse(strides.begin(), strides.end());
    stridedCopy(array.shape, array.item_size, {stored.data(), strides},
                {elements, stridesOf(array.shape)});
  }
  if (array.big_endian) {
    for (size_t at = 0; at < stored.size(); at += array.item_size) {
      std::reverse(elements + at, elements + at + array.item_size);
    }
  }
  return copy;
}

Tensor viewAs(const NpyArray& array, DType type, DType storage) {
  auto* elements = const_cast<std::byte*>(array.data.bytes.data());
  return {type, storage, array.shape, std::shared_ptr<void>(array.data.owner, elements)};
}

Tensor viewAs(const NpyArray& array, DType type) { return viewAs(array, type, type); }

/// The elements of an array of integers or booleans, from `first` on.
void loadIntegers(const NpyArray& array, int64_t first, std::span<int64_t> values) {
  constexpr std::array kSignedTypes{DType::Int8, DType::Int16, DType::Int32, DType::Int64};
  loadElements(viewAs(array, kSignedTypes.at(std::countr_zero(array.item_size))), first, values);
  const int bits = static_cast<int>(array.item_size) * 8;
  if (array.kind == 'b') {
    for (int64_t& value : values) value = value != 0 ? 1 : 0;
  } else if (array.kind == 'u') {
    for (int64_t& value : values) {
      if (value < 0) value = bits == 64 ? INT64_MAX : zeroExtend(value, bits);
    }
  }
}

Tensor convertIntegers(const NpyArray& array, DType type) {
  IntegerRange range = type == DType::Bool ? unsignedRange(1) : signedRange(bitWidth(type));
  // The specification leaves -8 out.
  if (type == DType::Int4) range.lowest = -7;
  Tensor tensor = Tensor::zeros(type, array.shape);
  std::array<int64_t, 1024> buffer;
  for (int64_t first = 0; first < tensor.size(); first += std::ssize(buffer)) {
    const std::span values(buffer.data(), std::min(std::ssize(buffer), tensor.size() - first));
    loadIntegers(array, first, values);
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (range.contains(values[i])) continue;
      throw CannotRun(fmt::format("element {} of the {} array is {}, which does not fit {}",
                                  formatShape(coordinatesOf(first + i, array.shape)),
                                  array.typeName(), values[i], nameOf(type)));
    }
    storeElements<int64_t>(tensor, first, values);
  }
  return tensor;
}

/// ml_dtypes keeps an int4 in the low half of an untyped byte.
Tensor fromNibbles(NpyArray array) {
  std::vector<std::byte> values(array.data.bytes.begin(), array.data.bytes.end());
  for (std::byte& value : values) {
    if (value >> 4 == std::byte{})
      value = static_cast<std::byte>(signExtend(std::to_integer<int>(value), 4));
  }
  array.data = SharedBytes::copyOf(values);
  return convertIntegers(array, DType::Int4);
}

/// NumPy has no such type, so these travel as raw bytes or unsigned integers.
bool isForeignFloat(DType type) {
  return isFloat(type) && type != DType::Fp16 && type != DType::Fp32 && type != DType::Fp64;
}

/// The fp6 and fp4 types.
bool isBelowByte(DType type) { return isFloat(type) && bitWidth(type) < 8; }

bool holdsBytes(const NpyArray& array) {
  return array.item_size == 1 && (array.kind == 'u' || array.kind == 'V');
}

Tensor viewCodes(const NpyArray& array, DType type) {
  const ByteSpan codes = array.data.bytes;
  const auto wide = std::ranges::find_if(
      codes, [&](std::byte code) { return code >> bitWidth(type) != std::byte{}; });
  if (wide == codes.end()) return viewAs(array, type);
  throw CannotRun(fmt::format("element {} of the array is {}, which is no bit pattern of {}",
                              formatShape(coordinatesOf(wide - codes.begin(), array.shape)),
                              std::to_integer<int>(*wide), nameOf(type)));
}

Shape withoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

void requireShape(const NpyArray& array, const Shape& shape) {
  const bool same_size = elementCount(array.shape) == elementCount(shape);
  if (same_size && (array.shape.size() == 1 || withoutOnes(array.shape) == withoutOnes(shape)))
    return;
  throw CannotRun(fmt::format(
      "the array has shape {}, but the tensor has {}{}", formatShape(array.shape),
      formatShape(shape), same_size ? "; transpose it, or flatten it if its order is right" : ""));
}

}  // namespace

std::string NpyArray::typeName() const {
  if (kind == 'b') return "bool";
  const char* family = kind == 'i' ? "int" : kind == 'u' ? "uint" : kind == 'f' ? "float" : "void";
  return family + std::to_string(item_size * 8);
}

NpyArray parseNpy(const SharedBytes& file) {
  NpyArray array = parseNpyHeader(file.text());
  const ByteSpan rest = file.bytes.subspan(array.data_offset);
  const int64_t size =
      saturatingMultiply(elementCount(array.shape), static_cast<int64_t>(array.item_size));
  if (std::ssize(rest) < size) {
    throw CannotRun(
        fmt::format("the file is cut short: {} {} needs {} bytes of data, but it has {}",
                    array.typeName(), formatShape(array.shape), size, rest.size()));
  }
  const ByteSpan stored = rest.first(size);
  const bool is_aligned = reinterpret_cast<uintptr_t>(stored.data()) % array.item_size == 0;
  const bool usable_in_place = is_aligned && !array.fortran_order && !array.big_endian;
  array.data = usable_in_place ? SharedBytes{file.owner, stored} : normalised(array, stored);
  return array;
}

std::optional<Shape> packedShapeOf(DType type, Shape shape) {
  if (!isBelowByte(type) || shape.empty() || shape.back() % 8 * bitWidth(type) % 8 != 0) return {};
  shape.back() = packedSize(type, shape.back());
  return shape;
}

Tensor toTensor(const NpyArray& array, DType type) {
  const bool is_integer = array.kind == 'i' || array.kind == 'u';
  const bool same_width = static_cast<int>(array.item_size) * 8 == bitWidth(type);
  if (isBlockScaled(type)) {
    throw CannotRun(fmt::format("one array cannot hold the values and scales of {}", nameOf(type)));
  }
  if (isBelowByte(type)) {
    if (holdsBytes(array)) return viewCodes(array, type);
  } else if (isForeignFloat(type)) {
    // ml_dtypes marks its fp8e5m2 as a float of one byte.
    const bool is_e5m2 = array.kind == 'f' && type == DType::Fp8E5M2;
    const bool is_mx_integer = array.kind == 'i' && type == DType::MxInt8;
    if (same_width && (array.kind == 'V' || array.kind == 'u' || is_e5m2 || is_mx_integer)) {
      return viewAs(array, type);
    }
  } else if (isFloat(type)) {
    if (same_width && array.kind == 'f') return viewAs(array, type);
  } else if (type != DType::Unknown) {
    if (is_integer && same_width) return viewAs(array, type);
    if (type == DType::Int4 && array.kind == 'V' && array.item_size == 1) return fromNibbles(array);
    if (is_integer || (array.kind == 'b' && type == DType::Bool)) {
      return convertIntegers(array, type);
    }
  }
  throw CannotRun(
      fmt::format("the array holds {}, but the tensor is {}", array.typeName(), nameOf(type)));
}

Tensor toTensor(const NpyArray& array, DType type, const Shape& shape) {
  const int64_t count = elementCount(shape);
  if (isBelowByte(type) && holdsBytes(array) && elementCount(array.shape) != count &&
      elementCount(array.shape) == packedSize(type, count)) {
    requireShape(array, packedShapeOf(type, shape).value_or(Shape{packedSize(type, count)}));
    return unpackTensor(type, shape, array.data);
  }
  requireShape(array, shape);
  return toTensor(array, type).reshaped(shape);
}

Path scaleFileOf(const Path& values) {
  return Path(values).replace_filename(values.stem().native() + std::string(kScaleSuffix) +
                                       values.extension().native());
}

Tensor readNpy(const Path& path, DType type, const Shape& shape, DType storage) {
  if (isBlockScaled(type)) {
    const DType part_storage = storage == DType::ScaledFp64 ? DType::Fp64 : DType::Unknown;
    const Tensor values = readNpy(path, valueTypeOf(type), shape, part_storage);
    const Tensor scales =
        readNpy(scaleFileOf(path), DType::Fp8UE8M0, scaleShapeOf(shape), part_storage);
    return withFileName(path, [&] { return Tensor::blockScaled(values, scales); });
  }
  const SharedBytes file = readFile(path);
  return withFileName(path, [&] {
    const NpyArray array = parseNpy(file);
    const bool is_wide =
        storage == DType::Fp64 && array.kind == 'f' && array.item_size == sizeof(double);
    if (!is_wide) return toTensor(array, type, shape);
    requireShape(array, shape);
    return viewAs(array, type, storage).reshaped(shape);
  });
}

std::string npyTypeMark(DType storage) {
  if (storage == DType::Bool) return "|b1";
  if (storage == DType::Fp8E5M2 || storage == DType::MxInt8 || isBelowByte(storage)) return "|u1";
  const size_t size = storageBytes(storage);
  if (isForeignFloat(storage)) return fmt::format("<V{}", size);
  return fmt::format("{}{}{}", size == 1 ? '|' : '<', isFloat(storage) ? 'f' : 'i', size);
}

std::string npyHeader(std::string_view type_mark, std::string_view dimensions) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}",
                                 type_mark, dimensions);
  // Arm's tools read no header longer than 128 bytes, and older ones no other length.
  constexpr int64_t kPrefix = 10;
  constexpr int64_t kBlock = 128;
  const int64_t length = ceilDivide(kPrefix + std::ssize(text) + 1, kBlock) * kBlock - kPrefix;
  text.resize(length - 1, ' ');
  const std::string version_and_length{1, 0, static_cast<char>(length),
                                       static_cast<char>(length >> 8)};
  return "\x93NUMPY" + version_and_length + text + '\n';
}

std::string npyHeader(const Tensor& tensor) {
  std::string dims;
  for (const int64_t dim : tensor.shape()) dims += (dims.empty() ? "" : ", ") + std::to_string(dim);
  if (tensor.rank() == 1) dims += ',';
  return npyHeader(npyTypeMark(tensor.storage()), dims);
}

void addNpy(OutputFiles& files, const Path& path, const Tensor& tensor) {
  if (isBlockScaled(tensor.type())) {
    addNpy(files, path, tensor.values());
    addNpy(files, scaleFileOf(path), tensor.scales());
  } else if (const std::optional<Shape> shape = packedShapeOf(tensor.storage(), tensor.shape())) {
    const std::string header = npyHeader({tensor.type(), tensor.storage(), *shape, nullptr});
    files.add(path, {bytesOf(header), bytesOf(packTensor(tensor))});
  } else {
    files.add(path, {bytesOf(npyHeader(tensor)), tensor.bytes()});
  }
}

}  // namespace assay
