#include "legacy/old_npy.h"

#include <fmt/format.h>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"
#include "graph/origin.h"
#include "io/npy.h"
#include "legacy/old_graph.h"

namespace assay {
namespace {

constexpr int kBf16Shift = 16;

Tensor narrowUnsigned(const Tensor& wide, DType type) {
  const std::vector<int64_t> values = integersOf(wide);
  for (int64_t i = 0; i < wide.size(); ++i) {
    if (unsignedRange(bitWidth(type)).contains(values[i])) continue;
    throw CannotRun(fmt::format("element {} of the array is {}, which does not fit U{}",
                                formatShape(coordinatesOf(i, wide.shape())), values[i],
                                nameOf(type)));
  }
  return tensorOfIntegers(type, wide.shape(), values);
}

Tensor widenBf16(const Tensor& value) {
  Tensor wide = Tensor::zeros(DType::Fp32, value.shape());
  for (int64_t i = 0; i < value.size(); ++i)
    wide.mutableData<uint32_t>()[i] = uint32_t{value.data<uint16_t>()[i]} << kBf16Shift;
  return wide;
}

Tensor widenIntegers(const Tensor& value, bool is_unsigned) {
  Tensor wide = Tensor::zeros(DType::Int32, value.shape());
  const std::span elements(wide.mutableData<int32_t>(), wide.size());
  loadElements(value, 0, elements);
  if (!is_unsigned) return wide;
  const auto mask = static_cast<int32_t>(unsignedRange(bitWidth(value.type())).highest);
  for (int32_t& element : elements) element &= mask;
  return wide;
}

/// 0.80.1 was the first to write integers in their own width, and a scalar without a dimension.
bool hasLateConventions(const Version& version) {
  return !isVersion023(version) && version.patch > 0;
}

std::string dimensionsText(const TensorOrigin& origin) {
  const bool is_late = hasLateConventions(origin.version);
  std::string text;
  for (const int64_t dim : origin.shape) text += fmt::format(" {},", dim);
  if (is_late) return text;
  return text.empty() ? "1," : text.substr(1);
}

}  // namespace

Tensor narrowToBf16(const Tensor& wide) {
  Tensor narrow = Tensor::zeros(DType::Bf16, wide.shape());
  for (int64_t i = 0; i < wide.size(); ++i) {
    const uint32_t bits = wide.data<uint32_t>()[i];
    if (static_cast<uint16_t>(bits) != 0) {
      throw CannotRun(fmt::format("element {} is {}, which is no BF16 value",
                                  formatShape(coordinatesOf(i, wide.shape())),
                                  formatElement(wide, i)));
    }
    narrow.mutableData<uint16_t>()[i] = static_cast<uint16_t>(bits >> kBf16Shift);
  }
  return narrow;
}

Tensor readOldNpy(const Path& path, const TensorDecl& tensor, DType storage) {
  if (tensor.type == DType::Bf16 || isUnsigned(tensor)) {
    const SharedBytes file = readFile(path);
    Tensor narrowed = withFileName(path, [&] {
      const NpyArray array = parseNpy(file);
      if (tensor.type == DType::Bf16 && array.typeName() == "float32")
        return narrowToBf16(toTensor(array, DType::Fp32, tensor.shape));
      const bool is_integer = array.kind == 'i' || array.kind == 'u';
      if (isUnsigned(tensor) && is_integer && array.item_size != storageBytes(tensor.type))
        return narrowUnsigned(toTensor(array, DType::Int48, tensor.shape), tensor.type);
      return Tensor();
    });
    if (narrowed) return narrowed;
  }
  return readNpy(path, tensor.type, tensor.shape, storage);
}

void addOldNpy(OutputFiles& files, const Path& path, const Tensor& value,
               const TensorOrigin& origin) {
  const DType storage = value.storage();
  const bool is_narrow =
      storage == DType::Int4 || storage == DType::Int8 || storage == DType::Int16;
  const bool widens = is_narrow && !hasLateConventions(origin.version);
  const Tensor stored = storage == DType::Bf16 ? widenBf16(value)
                        : widens               ? widenIntegers(value, origin.is_unsigned)
                                               : value;
  std::string mark = npyTypeMark(stored.storage());
  if (origin.is_unsigned && !widens) mark[1] = 'u';
  files.add(path, {bytesOf(npyHeader(mark, dimensionsText(origin))), stored.bytes()});
}

}  // namespace assay
