#include <fmt/format.h>
#include "cause/models.h"

namespace assay {
namespace {

/// Operand 1 is read at the coordinates that `move` makes of the right ones.
Fault::Alter moving(std::function<void(Shape& at, const Shape& shape)> move) {
  return [move = std::move(move)](Operation& operation) {
    const Shape shape = operation.operand(1).shape();
    const auto sources = mapCoordinates(Box::whole(shape), [&](Shape& at) {
      move(at, shape);
      return indexOf(at, shape);
    });
    operation.operands[1] = gather(operation.operands[1], shape, sources);
  };
}

Fault flipped(std::string_view how, const std::vector<size_t>& axes) {
  const auto flip = [=](Shape& at, const Shape& shape) {
    for (const size_t axis : axes) at[axis] = shape[axis] - 1 - at[axis];
  };
  return Fault::alteringPart(fmt::format("flips its kernel {}", how), {parameter("flipped", how)},
                             moving(flip))
      .rare();
}

Fault::Alter transposing(size_t axis) {
  return moving([=](Shape& at, const Shape&) { std::swap(at[axis], at[axis + 1]); });
}

Faults variants(const Operation& operation) {
  Faults faults;
  if (!operation.sumsProducts()) return faults;
  const Shape& shape = operation.operand(1).shape();
  if (operation.isMatmul()) {
    const size_t row = shape.size() - 2;
    if (shape[row] != shape.back() || shape[row] == 1) return faults;
    return {Fault::altering("transposes its second operand", {}, transposing(row)).rare()};
  }
  const size_t y = operation.op() == Op::DepthwiseConv2d ? 0 : shape.size() - 3;
  const size_t x = y + 1;
  if (shape[y] > 1 && shape[x] > 1) faults.push_back(flipped("in height and width", {y, x}));
  if (shape[y] > 1) faults.push_back(flipped("in height", {y}));
  if (shape[x] > 1) faults.push_back(flipped("in width", {x}));
  if (operation.op() == Op::Conv3d && shape[1] > 1) {
    faults.push_back(flipped("along all three axes", {1, y, x}));
  }
  if (shape[y] > 1 && shape[y] == shape[x]) {
    faults.push_back(Fault::alteringPart("transposes its kernel", {}, transposing(y)).rare());
  }
  return faults;
}

}  // namespace

FaultModel kernelOrderModel() {
  return {.name = "kernel-order",
          .shown_by = "a single input pixel that is not zero, under weights that are all different",
          .variants = variants};
}

}  // namespace assay
