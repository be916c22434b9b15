#include "cause/box.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstring>
#include <numeric>

#include "cause/formula.h"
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
    setInteger(filler, 0, Number(fill).whole());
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

Tensor joined(const Tensor& first, const Tensor& second, const Shape& shape) {
  Tensor both = Tensor::zeros(first.type(), first.storage(), shape);
  std::ranges::copy(second.bytes(),
                    std::ranges::copy(first.bytes(), both.mutableBytes().begin()).out);
  return both;
}

/// Widens the interval of an element. One that would have to hold a number and a NaN holds
/// anything.
void include(Envelope& envelope, int64_t index, double value) {
  double& lower = mutableReals(envelope.lower)[index];
  double& upper = mutableReals(envelope.upper)[index];
  if (std::isnan(value) != std::isnan(lower)) envelope.setUnconstrained(index);
  lower = std::min(lower, value);
  upper = std::max(upper, value);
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

Box boundingBox(std::span<const int64_t> indices, const Shape& shape) {
  const Shape steps = stridesOf(shape);
  Box box{Shape(shape.size(), 0), Shape(shape.size(), 1)};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t first = shape[axis];
    int64_t last = 0;
    for (const int64_t index : indices) {
      if (index < 0 || last - first + 1 == shape[axis]) continue;
      first = std::min(first, index / steps[axis] % shape[axis]);
      last = std::max(last, index / steps[axis] % shape[axis]);
    }
    box.start[axis] = std::min(first, last);
    box.size[axis] = last - box.start[axis] + 1;
  }
  return box;
}

std::pair<Box, Box> halvesOf(const Box& box) {
  const size_t axis =
      std::ranges::find_if(box.size, [](int64_t n) { return n > 1; }) - box.size.begin();
  assert(axis < box.size.size());
  std::pair halves{box, box};
  halves.first.size[axis] /= 2;
  halves.second.start[axis] += halves.first.size[axis];
  halves.second.size[axis] -= halves.first.size[axis];
  return halves;
}

void forEachCoordinates(const Box& box, const std::function<void(const Shape&)>& visit) {
  Shape at = box.start;
  for (int64_t left = elementCount(box.size); left > 0; --left) {
    visit(at);
    for (size_t axis = at.size(); axis-- > 0 && ++at[axis] == box.end(axis);)
      at[axis] = box.start[axis];
  }
}

std::vector<int64_t> indicesOf(const Box& box, const Shape& shape) {
  if (shape.empty()) return {0};
  std::vector<int64_t> indices(elementCount(box.size));
  Box rows = box;
  rows.size.back() = 1;
  auto next = indices.begin();
  forEachCoordinates(rows, [&](const Shape& at) {
    std::iota(next, next + box.size.back(), indexOf(at, shape));
    next += box.size.back();
  });
  return indices;
}

std::vector<int64_t> mapCoordinates(const Box& box, const std::function<int64_t(Shape&)>& of) {
  std::vector<int64_t> results;
  Shape copy;
  forEachCoordinates(box, [&](const Shape& at) { results.push_back(of(copy = at)); });
  return results;
}

std::vector<int64_t> broadcastIndices(const Shape& source, const Box& box, const Shape& shape) {
  const auto repeats = [](int64_t own, int64_t wide) { return own == wide || own == 1; };
  if (source == shape || !std::ranges::equal(source, shape, repeats)) return indicesOf(box, shape);
  return mapCoordinates(box, [&](Shape& at) {
    for (size_t axis = 0; axis < at.size(); ++axis) at[axis] %= source[axis];
    return indexOf(at, source);
  });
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

Envelope concatenate(const Envelope& first, const Envelope& second, const Shape& shape) {
  Envelope both{joined(first.value, withStorage(second.value, first.value.storage()), shape)};
  if (first.lower || second.lower) {
    const Envelope a = copyWithIntervals(first);
    const Envelope b = copyWithIntervals(second);
    both.lower = joined(a.lower, b.lower, shape);
    both.upper = joined(a.upper, b.upper, shape);
  }
  if (first.unconstrained || second.unconstrained) {
    const auto flags_of = [](const Envelope& part) {
      return part.unconstrained ? part.unconstrained
                                : Tensor::zeros(DType::Bool, part.value.shape());
    };
    both.unconstrained = joined(flags_of(first), flags_of(second), shape);
  }
  return both;
}

Envelope hull(const Envelope& first, const Envelope& second) {
  if (second.isExact() && identical(first.value, second.value)) return first;
  Envelope both = copyWithIntervals(first);
  for (int64_t i = 0; i < first.value.size(); ++i) {
    if (second.isUnconstrained(i)) {
      both.setUnconstrained(i);
    } else {
      include(both, i, second.intervalAt(i).lower);
      include(both, i, second.intervalAt(i).upper);
    }
  }
  return both;
}

Envelope mapReals(const Envelope& envelope, const std::function<double(int64_t, double)>& map,
                  DType type) {
  if (type == DType::Unknown) type = envelope.value.type();
  const Shape& shape = envelope.value.shape();
  std::vector<double> values = realsOf(envelope.value);
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = map(i, values[i]);
  Envelope mapped{.unconstrained = envelope.unconstrained};
  if (isFloat(type)) {
    mapped.value = tensorOfReals(type, shape, values);
  } else {
    std::vector<int64_t> integers(values.size());
    std::ranges::transform(values, integers.begin(),
                           [](double value) { return Number(value).whole(); });
    mapped.value = tensorOfIntegers(type, shape, integers);
  }
  if (!envelope.lower) return mapped;

  mapped = copyWithIntervals(mapped);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    for (const Tensor* ends : {&envelope.lower, &envelope.upper}) {
      const double end = map(i, viewReals(*ends)[i]);
      include(mapped, i, isFloat(type) ? roundTo(type, end) : end);
    }
  }
  return mapped;
}

}  // namespace assay
