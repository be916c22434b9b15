#include <fmt/format.h>
#include "cause/models.h"
#include "ops/op_def.h"

namespace assay {
namespace {

/// The index in the operand that is read for the result's element at some coordinates.
using Source = std::function<int64_t(Shape& at)>;

Fault reading(size_t operand, std::string_view how, Source source) {
  return {.effect = fmt::format("reads operand {} {}", operand + 1, how),
          .parameters = {parameter("operand", static_cast<int64_t>(operand) + 1)},
          .rarity = Rarity::Rare,
          .rewrite = [operand, source = std::move(source)](const Operation& whole, const Box& box) {
            Operation part = crop(whole, box);
            part.operands[operand] =
                gather(whole.operands[operand], box.size, mapCoordinates(box, source));
            return part;
          }};
}

void addVariants(Faults& faults, size_t operand, const Shape& own, int64_t size,
                 const Shape& wide) {
  faults.push_back(reading(operand, "as its first element everywhere", [](Shape&) { return 0; }));
  if (wide.back() != own.back() || size != own.back()) {
    faults.push_back(reading(operand, "over and over in storage order",
                             [=](const Shape& at) { return indexOf(at, wide) % size; }));
  }
  for (size_t axis = 0; axis < wide.size(); ++axis) {
    if (own[axis] > 1 || wide[axis] == 1) continue;
    faults.push_back(reading(operand, fmt::format("along axis {}, where it should repeat", axis),
                             [=](const Shape& at) { return at[axis] % size; }));
  }
}

Faults variants(const Operation& operation) {
  Faults faults;
  if (!operation.isElementwise()) return faults;
  for (size_t i = 0; i < operation.operands.size(); ++i) {
    const Tensor& operand = operation.operand(i);
    if (isData(defOf(operation.op()).input(i).role) && operand.size() > 1 &&
        operand.shape() != operation.shape()) {
      addVariants(faults, i, operand.shape(), operand.size(), operation.shape());
    }
  }
  return faults;
}

}  // namespace

FaultModel wrongBroadcastModel() {
  return {.name = "wrong-broadcast",
          .shown_by = "a broadcast ramp against a constant, with axes of different lengths",
          .variants = variants};
}

}  // namespace assay
