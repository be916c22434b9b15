#include <fmt/format.h>
#include <array>
#include <set>
#include "cause/datapath.h"
#include "cause/models.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr std::array<int64_t, 5> kBlockSizes{64, 32, 16, 8, 4};

/// Where the last block along an axis starts, for each size of block that leaves others before it.
std::set<int64_t> lastBlockStarts(int64_t length) {
  std::set<int64_t> starts;
  for (const int64_t size : kBlockSizes) {
    if (length > size) starts.insert((length - 1) / size * size);
  }
  return starts;
}

/// A box of an envelope, with `fill` from `start` on along an axis.
Envelope cutOff(const Envelope& envelope, const Box& box, size_t axis, int64_t start, double fill) {
  const auto sources = mapCoordinates(box, [&](const Shape& at) {
    return at[axis] < start ? indexOf(at, envelope.value.shape()) : kFilled;
  });
  return gather(envelope, box.size, sources, fill);
}

/// A term adds nothing if its second factor equals its zero point.
Fault droppedTerms(int64_t start) {
  const auto alter = [=](Operation& part) {
    const Shape shape = part.operand(1).shape();
    const size_t axis = shape.size() - (part.op() == Op::Matmul ? 2 : 1);
    const double nothing = realAt(part.operand(zeroPointOperand(part, 1)), 0);
    part.operands[1] = cutOff(part.operands[1], Box::whole(shape), axis, start, nothing);
  };
  Fault fault = Fault::alteringPart(
      fmt::format("leaves the input channels from {} on out of its sums", start),
      {parameter("first_input_channel", start)}, alter);
  fault.shared_effect = "leaves the last block of input channels out of its sums";
  return std::move(fault).rare();
}

Fault droppedTile(size_t axis, int64_t start) {
  Fault fault = Fault::computing(
      fmt::format("gives zero from index {} on along axis {}", start, axis),
      {parameter("axis", static_cast<int64_t>(axis)), parameter("first_index", start)},
      [=](const Operation& whole, const Box& box) {
        return cutOff(whole.result, box, axis, start, 0);
      });
  fault.shared_effect = fmt::format("gives zero for the last tile along axis {}", axis);
  return std::move(fault).rare();
}

Faults variants(const Operation& operation) {
  Faults faults;
  if (operation.sumsProducts() && operation.op() != Op::DepthwiseConv2d) {
    for (const int64_t start : lastBlockStarts(operation.operand(0).shape().back())) {
      faults.push_back(droppedTerms(start));
    }
  }
  for (size_t axis = 0; axis < operation.shape().size(); ++axis) {
    for (const int64_t start : lastBlockStarts(operation.shape()[axis])) {
      faults.push_back(droppedTile(axis, start));
    }
  }
  return faults;
}

}  // namespace

FaultModel droppedBlockModel() {
  return {.name = "dropped-block",
          .shown_by = "sizes of 63, 64 and 65, with the result in a buffer that held a pattern",
          .variants = variants};
}

}  // namespace assay
