#include "core/elements.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "core/arithmetic.h"
#include "core/block_scaled.h"
#include "core/float_format.h"

namespace assay {
namespace {

/// Calls `visit` with a value of the signed integer type that is as wide as the storage.
template <class Visit>
void visitWidth(DType storage, Visit visit) {
  switch (storageBytes(storage)) {
    case 1: return visit(int8_t{});
    case 2: return visit(int16_t{});
    case 4: return visit(int32_t{});
    default: return visit(int64_t{});
  }
}

template <class From, class To, class Convert>
void transform(const From* from, size_t count, To* to, Convert convert) {
  for (size_t i = 0; i < count; ++i) to[i] = static_cast<To>(convert(from[i]));
}

template <class T>
void loadFloats(const Tensor& tensor, int64_t first, std::span<T> values) {
  const DType storage = tensor.storage();
  if (carriesScales(storage)) return loadScaled(tensor, first, values);
  const auto load = [&]<class Stored>(Stored, auto decode) {
    transform(tensor.data<Stored>() + first, values.size(), values.data(), decode);
  };
  const auto same = [](auto value) { return value; };
  const auto decode = [storage](uint64_t bits) { return decodeFloat(storage, bits); };
  switch (storageBytes(storage)) {
    case 1:
      return load(uint8_t{},
                  [&table = valuesOfBytes(storage)](uint8_t bits) { return table[bits]; });
    case 2: return load(uint16_t{}, decode);
    case 4: return load(float{}, same);
    default: return load(double{}, same);
  }
}

template <class T>
void storeFloats(Tensor& tensor, int64_t first, std::span<const T> values) {
  const DType storage = tensor.storage();
  if (carriesScales(storage)) {
    return storeScaled(tensor, first, std::vector<double>(values.begin(), values.end()));
  }
  const auto store = [&]<class Stored>(Stored, auto encode) {
    transform(values.data(), values.size(), tensor.mutableData<Stored>() + first, encode);
  };
  const auto encode = [storage](T v) { return encodeFloat(storage, static_cast<double>(v)); };
  switch (storageBytes(storage)) {
    case 1: return store(uint8_t{}, encode);
    case 2: return store(uint16_t{}, encode);
    case 4: return store(float{}, [](T v) { return canonical(static_cast<float>(v)); });
    default: return store(double{}, [](T v) { return canonical(static_cast<double>(v)); });
  }
}

template <class T>
void storeIntegers(Tensor& tensor, int64_t first, std::span<const T> values) {
  const int bits = bitWidth(tensor.storage());
  visitWidth(tensor.storage(), [&]<class Stored>(Stored) {
    Stored* stored = tensor.mutableData<Stored>() + first;
    if (tensor.storage() == DType::Bool) {
      transform(values.data(), values.size(), stored, [](T v) { return v != 0; });
    } else {
      transform(values.data(), values.size(), stored, [bits](T v) { return signExtend(v, bits); });
    }
  });
}

template <class T>
void convertThrough(const Tensor& from, Tensor& to) {
  std::array<T, 512> buffer;
  const auto capacity = static_cast<int64_t>(buffer.size());
  for (int64_t first = 0; first < from.size(); first += capacity) {
    const std::span<T> chunk(buffer.data(), std::min(capacity, from.size() - first));
    loadElements<T>(from, first, chunk);
    storeElements<T>(to, first, chunk);
  }
}

template <class T>
std::vector<T> valuesOf(const Tensor& tensor) {
  std::vector<T> values(tensor.size());
  loadElements<T>(tensor, 0, values);
  return values;
}

template <class T>
Tensor tensorOf(DType type, Shape shape, std::span<const T> values) {
  Tensor tensor = Tensor::zeros(type, std::move(shape));
  if (tensor.size() != std::ssize(values)) throw std::logic_error("values do not fill the shape");
  storeElements<T>(tensor, 0, values);
  return tensor;
}

}  // namespace

template <class T>
void loadElements(const Tensor& tensor, int64_t first, std::span<T> values) {
  assert(first >= 0 && first + std::ssize(values) <= tensor.size());
  if (!isFloat(tensor.storage())) {
    visitWidth(tensor.storage(), [&]<class Stored>(Stored) {
      transform(tensor.data<Stored>() + first, values.size(), values.data(),
                [](Stored value) { return value; });
    });
  } else if constexpr (std::is_floating_point_v<T>) {
    loadFloats(tensor, first, values);
  } else {
    throw std::logic_error("a float tensor was read as integers");
  }
}

template <class T>
void storeElements(Tensor& tensor, int64_t first, std::span<const T> values) {
  assert(first >= 0 && first + std::ssize(values) <= tensor.size());
  if (isFloat(tensor.storage())) {
    storeFloats(tensor, first, values);
  } else if constexpr (std::is_integral_v<T>) {
    storeIntegers(tensor, first, values);
  } else {
    throw std::logic_error("floats were stored in an integer tensor");
  }
}

template void loadElements(const Tensor&, int64_t, std::span<int32_t>);
template void loadElements(const Tensor&, int64_t, std::span<int64_t>);
template void loadElements(const Tensor&, int64_t, std::span<float>);
template void loadElements(const Tensor&, int64_t, std::span<double>);
template void storeElements(Tensor&, int64_t, std::span<const int32_t>);
template void storeElements(Tensor&, int64_t, std::span<const int64_t>);
template void storeElements(Tensor&, int64_t, std::span<const float>);
template void storeElements(Tensor&, int64_t, std::span<const double>);

int64_t integerAt(const Tensor& tensor, int64_t index) {
  int64_t value = 0;
  loadElements<int64_t>(tensor, index, {&value, 1});
  return value;
}

double realAt(const Tensor& tensor, int64_t index) {
  double value = 0;
  loadElements<double>(tensor, index, {&value, 1});
  return value;
}

uint64_t bitsAt(const Tensor& tensor, int64_t index) {
  assert(index >= 0 && index < tensor.size());
  if (tensor.storage() == DType::ScaledFp64) return std::bit_cast<uint64_t>(realAt(tensor, index));
  const size_t width = storageBytes(tensor.storage());
  uint64_t bits = 0;
  std::memcpy(&bits, tensor.data<std::byte>() + index * width, width);
  return bits & (~uint64_t{0} >> (64 - bitWidth(tensor.storage())));
}

void setInteger(Tensor& tensor, int64_t index, int64_t value) {
  storeElements<int64_t>(tensor, index, {&value, 1});
}

void setReal(Tensor& tensor, int64_t index, double value) {
  storeElements<double>(tensor, index, {&value, 1});
}

void setBits(Tensor& tensor, int64_t index, uint64_t bits) {
  if (!isFloat(tensor.storage())) return setInteger(tensor, index, static_cast<int64_t>(bits));
  if (tensor.storage() == DType::ScaledFp64) {
    return setReal(tensor, index, std::bit_cast<double>(bits));
  }
  bits &= ~uint64_t{0} >> (64 - bitWidth(tensor.storage()));
  const size_t width = storageBytes(tensor.storage());
  std::memcpy(tensor.mutableData<std::byte>() + index * width, &bits, width);
}

std::string formatElement(const Tensor& tensor, int64_t index) {
  if (!isFloat(tensor.storage())) return std::to_string(integerAt(tensor, index));
  const double value = realAt(tensor, index);
  if (tensor.storage() == DType::Fp64 || carriesScales(tensor.storage()))
    return fmt::format("{}", value);
  return fmt::format("{}", static_cast<float>(value));
}

std::vector<int64_t> integersOf(const Tensor& tensor) { return valuesOf<int64_t>(tensor); }
std::vector<double> realsOf(const Tensor& tensor) { return valuesOf<double>(tensor); }

Tensor tensorOfIntegers(DType type, Shape shape, std::span<const int64_t> values) {
  return tensorOf(type, std::move(shape), values);
}

Tensor tensorOfReals(DType type, Shape shape, std::span<const double> values) {
  return tensorOf(type, std::move(shape), values);
}

void convertElements(const Tensor& from, Tensor& to) {
  assert(from.size() == to.size());
  if (from.type() == to.type() && carriesScales(from.storage()) && carriesScales(to.storage())) {
    return convertScaled(from, to);
  }
  if (isFloat(from.storage())) return convertThrough<double>(from, to);
  convertThrough<int64_t>(from, to);
}

Tensor withStorage(const Tensor& tensor, DType storage) {
  if (tensor.storage() == storage) return tensor;
  Tensor result = Tensor::zeros(tensor.type(), storage, tensor.shape());
  convertElements(tensor, result);
  return result;
}

bool identical(const Tensor& a, const Tensor& b) {
  if (!a || !b) return !a && !b;
  return a.type() == b.type() && a.storage() == b.storage() && a.shape() == b.shape() &&
         std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

}  // namespace assay
