#include "cause/box.h"

#include <algorithm>
#include <cstring>

#include "core/elements.h"
#include "core/shape.h"
#include "core/strided_copy.h"

namespace assay {
namespace {

Tensor gatherElements(const Tensor& from, const Shape& shape, std::span<const int64_t> indices,
                      double fill) {
  if (!from) return {};
  Tensor filler = Tensor::zeros(from.type(), from.storage(), {1});
  if (isFloat(from.storage())) {
    setReal(filler, 0, fill);
  } else {
    setInteger(filler, 0, static_cast<int64_t>(fill));
  }
  Tensor to = Tensor::zeros(from.type(), from.storage(), shape);
  const size_t width = storageBytes(from.storage());
  auto* place = to.mutableData<std::byte>();
  for (const int64_t index : indices) {
    const std::byte* source =
        index == kFilled ? filler.data<std::byte>() : from.data<std::byte>() + index * width;
    std::memcpy(place, source, width);
    place += width;
  }
  return to;
}

}  // namespace

Box Box::element(int64_t index, const Shape& shape) {
  return {coordinatesOf(index, shape), Shape(shape.size(), 1)};
}

Box Box::within(const Box& outer) const {
  Box inner = *this;
  for (size_t axis = 0; axis < start.size(); ++axis) inner.start[axis] -= outer.start[axis];
  return inner;
}

Box boundingBox(const Box& a, const Box& b) {
  Box around = a;
  for (size_t axis = 0; axis < a.start.size(); ++axis) {
    around.start[axis] = std::min(a.start[axis], b.start[axis]);
    around.size[axis] = std::max(a.end(axis), b.end(axis)) - around.start[axis];
  }
  return around;
}

int64_t indexOf(const Shape& coordinates, const Shape& shape) {
  int64_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index = index * shape[axis] + coordinates[axis];
  return index;
}

std::vector<int64_t> mapCoordinates(const Box& box, const std::function<int64_t(Shape&)>& of) {
  std::vector<int64_t> results(elementCount(box.size));
  Shape at = box.start;
  Shape copy;
  for (int64_t& result : results) {
    copy = at;
    result = of(copy);
    for (size_t axis = at.size(); axis-- > 0 && ++at[axis] == box.end(axis);) {
      at[axis] = box.start[axis];
    }
  }
  return results;
}

Tensor slice(const Tensor& tensor, const Box& box) {
  if (!tensor || box.size == tensor.shape()) return tensor;
  Tensor part = Tensor::zeros(tensor.type(), tensor.storage(), box.size);
  const size_t width = storageBytes(tensor.storage());
  const std::byte* corner = tensor.data<std::byte>() + indexOf(box.start, tensor.shape()) * width;
  stridedCopy(box.size, width, {corner, stridesOf(tensor.shape())},
              {part.mutableData<std::byte>(), stridesOf(box.size)});
  return part;
}

Envelope slice(const Envelope& envelope, const Box& box) {
  return {slice(envelope.value, box), slice(envelope.lower, box), slice(envelope.upper, box),
          slice(envelope.unconstrained, box)};
}

Envelope gather(const Envelope& from, const Shape& shape, std::span<const int64_t> indices,
                double fill) {
  return {gatherElements(from.value, shape, indices, fill),
          gatherElements(from.lower, shape, indices, fill),
          gatherElements(from.upper, shape, indices, fill),
          gatherElements(from.unconstrained, shape, indices, 0)};
}

Envelope mapMonotone(const Envelope& envelope, const std::function<double(int64_t, double)>& map) {
  const DType type = envelope.value.type();
  std::vector<double> values = realsOf(envelope.value);
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = map(i, values[i]);

  Envelope mapped = envelope.lower ? copyWithIntervals(envelope) : envelope;
  mapped.value = tensorOfReals(type, envelope.value.shape(), values);
  for (int64_t i = 0; envelope.lower && i < std::ssize(values); ++i) {
    const double lower = map(i, viewReals(envelope.lower)[i]);
    const double upper = map(i, viewReals(envelope.upper)[i]);
    mutableReals(mapped.lower)[i] = std::min(lower, roundTo(type, lower));
    mutableReals(mapped.upper)[i] = std::max(upper, roundTo(type, upper));
  }
  return mapped;
}

}  // namespace assay
