#include "prove/input_space.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/elements.h"
#include "core/shape.h"
#include "graph/origin.h"
#include "ops/range_arithmetic.h"

namespace assay {
namespace {

/// An input that its range leaves one value counts as known up to this size. That is enough for
/// the operands that checks need to know.
constexpr int64_t kMaxKnownInput = 1 << 16;

}  // namespace

RangeTensor InputDomain::ranges() const {
  // A real zero has two signs, and so is not one value.
  const bool is_fixed = range.isSingle() && !range.is_real;
  const int64_t size = elementCount(declared->shape);
  if (is_fixed && size > 0 && size <= kMaxKnownInput)
    return RangeTensor::known(filledWith(range.lowest));
  return RangeTensor::uniform(declared->type, declared->shape, stored(range));
}

Range InputDomain::stored(const Range& points) const {
  return isUnsigned(*declared) ? wrappedTo(declared->type, points) : points;
}

WideInteger InputDomain::pointAt(const Tensor& tensor, int64_t index) const {
  if (range.is_real) return ordinalOf(realAt(tensor, index));
  const int64_t value = integerAt(tensor, index);
  return isUnsigned(*declared) ? zeroExtend(value, bitWidth(declared->type)) : value;
}

double InputDomain::numberAt(const Tensor& tensor, int64_t index) const {
  return range.is_real ? realAt(tensor, index) : static_cast<double>(pointAt(tensor, index));
}

void InputDomain::setPoint(Tensor& tensor, int64_t index, WideInteger point) const {
  point = std::clamp(point, range.lowest, range.highest);
  if (!range.is_real) return setInteger(tensor, index, static_cast<int64_t>(point));
  setReal(tensor, index, realOfOrdinal(point));
}

void InputDomain::setNumber(Tensor& tensor, int64_t index, double number) const {
  if (std::isnan(number)) return;
  number = std::clamp(number, range.low(), range.high());
  setPoint(tensor, index,
           range.is_real ? ordinalOf(number) : static_cast<WideInteger>(std::nearbyint(number)));
}

Tensor InputDomain::filledWith(WideInteger point) const {
  Tensor tensor = Tensor::zeros(declared->type, declared->shape);
  if (tensor.size() == 0) return tensor;
  setPoint(tensor, 0, point);
  const std::span<std::byte> bytes = tensor.mutableBytes();
  for (size_t done = storageBytes(declared->type); done < bytes.size(); done *= 2)
    std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
  return tensor;
}

bool InputDomain::contains(const Tensor& tensor) const {
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (!range.has(pointAt(tensor, i))) return false;
  }
  return true;
}

std::vector<InputDomain> inputDomains(const LinkedBlock& block,
                                      std::span<const InputRange> ranges) {
  requireKnownInputs(*block.block, ranges);
  std::vector<InputDomain> domains;
  domains.reserve(block.inputs.size());
  for (const TensorId id : block.inputs)
    domains.push_back({&block.tensor(id), rangeOfInput(block.tensor(id), ranges)});
  return domains;
}

std::vector<RangeTensor> rangesOf(std::span<const InputDomain> domains) {
  std::vector<RangeTensor> ranges;
  ranges.reserve(domains.size());
  for (const InputDomain& domain : domains) ranges.push_back(domain.ranges());
  return ranges;
}

}  // namespace assay
