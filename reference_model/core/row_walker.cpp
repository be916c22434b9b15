#include "core/row_walker.h"

#include <cassert>

#include "core/shape.h"

namespace assay {

RowWalker::RowWalker(const Shape& box, std::initializer_list<Shape> strides) {
  assert(strides.size() <= offsets_.size());
  for (size_t axis = box.size(); axis-- > 0;) {
    if (box[axis] == 1) continue;
    Axis& inner = outer_.empty() ? row_ : outer_.back();
    Axis current{.length = box[axis]};
    bool continues_inner = true;
    for (size_t operand = 0; operand < strides.size(); ++operand) {
      current.strides[operand] = strides.begin()[operand][axis];
      continues_inner &= current.strides[operand] == inner.strides[operand] * inner.length;
    }
    if (inner.length == 1) {
      inner = current;
    } else if (continues_inner) {
      inner.length *= current.length;
    } else {
      outer_.push_back(current);
    }
  }
}

bool RowWalker::next() {
  for (Axis& axis : outer_) {
    const bool wraps = ++axis.position == axis.length;
    const int64_t moves = wraps ? 1 - axis.length : 1;
    for (size_t i = 0; i < offsets_.size(); ++i) offsets_[i] += moves * axis.strides[i];
    if (!wraps) return true;
    axis.position = 0;
  }
  return false;
}

Shape broadcastStrides(const Shape& shape) {
  Shape strides = stridesOf(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

}  // namespace assay
