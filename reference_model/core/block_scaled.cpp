#include "core/block_scaled.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/float_format.h"
#include "core/shape.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace {

constexpr DType kScaleType = DType::Fp8UE8M0;

ScaledCode encode(DType value_type, ScaledReal element) {
  return {static_cast<uint8_t>(encodeFloat(value_type, element.value)),
          static_cast<uint8_t>(encodeFloat(kScaleType, element.scale))};
}

void storeBlock(Tensor& tensor, int64_t first, std::span<const double> values) {
  const DType value_type = valueTypeOf(tensor.type());
  double largest = 0;
  for (const double value : values) largest = maximumOf(largest, std::abs(value), false);
  const double scale = blockScaleFor(value_type, largest);
  const auto scale_code = static_cast<uint8_t>(encodeFloat(kScaleType, scale));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const double value = canonical(values[i] / scale);
    if (tensor.storage() == DType::ScaledFp64) {
      tensor.mutableData<ScaledReal>()[first + i] = {value, scale};
    } else {
      tensor.mutableData<ScaledCode>()[first + i] = {
          static_cast<uint8_t>(encodeFloat(value_type, value)), scale_code};
    }
  }
}

template <class Element, class Part>
void join(const Tensor& values, const Tensor& scales, Tensor& joined) {
  for (int64_t i = 0; i < joined.size(); ++i) {
    joined.mutableData<Element>()[i] = {values.data<Part>()[i],
                                        scales.data<Part>()[i / kBlockSize]};
  }
}

/// One member of the first of every `step` elements of each row.
template <class Element, class Part>
Tensor partOf(const Tensor& tensor, Part Element::*member, DType type, Shape shape, int64_t step) {
  Tensor part = Tensor::zeros(type, sizeof(Part) == 1 ? type : DType::Fp64, std::move(shape));
  if (part.size() == 0) return part;
  const int64_t length = part.rank() == 0 ? 1 : part.shape().back();
  const int64_t rows = part.size() / length;
  for (int64_t row = 0; row < rows; ++row) {
    const Element* elements = tensor.data<Element>() + row * (tensor.size() / rows);
    for (int64_t i = 0; i < length; ++i) {
      part.mutableData<Part>()[row * length + i] = elements[i * step].*member;
    }
  }
  return part;
}

/// Reals that stand for block-scaled elements get their scales here.
Tensor withScales(const Tensor& tensor) {
  if (carriesScales(tensor.storage())) return tensor;
  Tensor scaled = Tensor::zeros(tensor.type(), DType::ScaledFp64, tensor.shape());
  storeScaled(scaled, 0, realsOf(tensor));
  return scaled;
}

}  // namespace

bool hasWholeBlocks(const Shape& shape) { return !shape.empty() && shape.back() % kBlockSize == 0; }

Shape scaleShapeOf(Shape shape) {
  if (shape.empty()) return {0};
  shape.back() /= kBlockSize;
  return shape;
}

double blockScaleFor(DType value_type, double largest) {
  if (!std::isfinite(largest)) return std::numeric_limits<double>::quiet_NaN();
  const FloatFormat scales = formatOf(kScaleType);
  if (largest == 0) return scales.normal_min;
  const FloatFormat format = formatOf(value_type);
  const int top = std::ilogb(format.normal_max);
  const double scale = std::ldexp(1.0, std::ilogb(largest) - top);
  // Halfway to the next value past the largest. Only in Fp8E4M3 does that tie round down.
  const double limit = scale * (format.normal_max + std::ldexp(0.5, top - format.fraction_bits));
  const bool overflows = value_type == DType::Fp8E4M3 ? largest > limit : largest >= limit;
  return std::clamp(overflows ? 2 * scale : scale, scales.normal_min, scales.normal_max);
}

template <class T>
void loadScaled(const Tensor& tensor, int64_t first, std::span<T> values) {
  if (tensor.storage() == DType::ScaledFp64) {
    const ScaledReal* elements = tensor.data<ScaledReal>() + first;
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<T>(elements[i].value * elements[i].scale);
    }
    return;
  }
  const ByteValues& value_of = valuesOfBytes(valueTypeOf(tensor.storage()));
  const ByteValues& scale_of = valuesOfBytes(kScaleType);
  const ScaledCode* elements = tensor.data<ScaledCode>() + first;
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<T>(value_of[elements[i].value] * scale_of[elements[i].scale]);
  }
}
template void loadScaled(const Tensor&, int64_t, std::span<float>);
template void loadScaled(const Tensor&, int64_t, std::span<double>);

void storeScaled(Tensor& tensor, int64_t first, std::span<const double> values) {
  const int64_t end = first + std::ssize(values);
  for (int64_t start = first - first % kBlockSize; start < end; start += kBlockSize) {
    std::array<double, kBlockSize> buffer;
    const std::span<double> block(buffer.data(), std::min(kBlockSize, tensor.size() - start));
    const int64_t from = std::max(start, first);
    const int64_t count = std::min(start + kBlockSize, end) - from;
    if (count < std::ssize(block)) loadScaled(tensor, start, block);
    std::ranges::copy(values.subspan(from - first, count), block.begin() + (from - start));
    storeBlock(tensor, start, block);
  }
}

void convertScaled(const Tensor& from, Tensor& to) {
  if (from.storage() == to.storage()) {
    std::ranges::copy(from.bytes(), to.mutableBytes().begin());
    return;
  }
  const DType value_type = valueTypeOf(from.type());
  for (int64_t i = 0; i < from.size(); ++i) {
    if (from.storage() == DType::ScaledFp64) {
      to.mutableData<ScaledCode>()[i] = encode(value_type, from.data<ScaledReal>()[i]);
    } else {
      const ScaledCode code = from.data<ScaledCode>()[i];
      to.mutableData<ScaledReal>()[i] = {canonical(decodeFloat(value_type, code.value)),
                                         decodeFloat(kScaleType, code.scale)};
    }
  }
}

Tensor Tensor::blockScaled(const Tensor& values, const Tensor& scales) {
  const DType type = blockScaledOf(values.type());
  if (type == DType::Unknown || scales.type() != kScaleType || !hasWholeBlocks(values.shape()) ||
      scales.shape() != scaleShapeOf(values.shape())) {
    throw CannotRun(fmt::format(
        "values of {} {} and scales of {} {} make no block-scaled tensor, which has one FP8UE8M0 "
        "scale for every {} values of its last axis",
        nameOf(values.type()), formatShape(values.shape()), nameOf(scales.type()),
        formatShape(scales.shape()), kBlockSize));
  }
  const bool is_precise = values.storage() == DType::Fp64 || scales.storage() == DType::Fp64;
  Tensor joined = zeros(type, is_precise ? DType::ScaledFp64 : type, values.shape());
  if (is_precise) {
    join<ScaledReal, double>(withStorage(values, DType::Fp64), withStorage(scales, DType::Fp64),
                             joined);
  } else {
    join<ScaledCode, uint8_t>(values, scales, joined);
  }
  return joined;
}

Tensor Tensor::values() const {
  if (!isBlockScaled(type_)) return *this;
  const DType type = valueTypeOf(type_);
  return storage_ == type_ ? partOf(*this, &ScaledCode::value, type, shape_, 1)
                           : partOf(withScales(*this), &ScaledReal::value, type, shape_, 1);
}

Tensor Tensor::scales() const {
  if (!isBlockScaled(type_)) return {};
  const Shape shape = scaleShapeOf(shape_);
  return storage_ == type_
             ? partOf(*this, &ScaledCode::scale, kScaleType, shape, kBlockSize)
             : partOf(withScales(*this), &ScaledReal::scale, kScaleType, shape, kBlockSize);
}

}  // namespace assay
