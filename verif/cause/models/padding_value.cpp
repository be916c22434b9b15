#include <fmt/format.h>
#include <algorithm>
#include <optional>
#include "cause/datapath.h"
#include "cause/models.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// Padding that adds more elements than this, and than the input has, is not made.
constexpr int64_t kLargestPadding = int64_t{1} << 24;

/// The input with its padding, in the input's coordinates.
Box paddedInput(const Operation& operation) {
  const std::vector<int64_t>& pad = operation.node.attributes.pad;
  Box padded = Box::whole(operation.operand(0).shape());
  for (size_t axis = 1; axis + 1 < padded.size.size(); ++axis) {
    padded.start[axis] = -pad[2 * axis - 2];
    padded.size[axis] += pad[2 * axis - 2] + pad[2 * axis - 1];
  }
  return padded;
}

/// Makes the padding part of the input. It holds `raw`, or else the nearest edge pixel.
void fillPadding(Operation& part, std::optional<int64_t> raw) {
  const Shape shape = part.operand(0).shape();
  const Box padded = paddedInput(part);
  const auto sources = mapCoordinates(padded, [&](Shape& at) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t nearest = std::clamp<int64_t>(at[axis], 0, shape[axis] - 1);
      if (raw && nearest != at[axis]) return kFilled;
      at[axis] = nearest;
    }
    return indexOf(at, shape);
  });
  part.operands[0] =
      gather(part.operands[0], padded.size, sources, static_cast<double>(raw.value_or(0)));
  std::ranges::fill(part.node.attributes.pad, 0);
}

/// Those that differ from skipping the padding.
std::vector<int64_t> rawValues(const Operation& operation) {
  const DType type = operation.operand(0).type();
  if (isFloat(type)) return operation.op() == Op::MaxPool2d ? Shape{0} : Shape{};
  const IntegerRange range = signedRange(bitWidth(type));
  std::vector<int64_t> values{0, range.lowest, range.highest};
  const size_t zero_point = operation.isPool() ? 1 : zeroPointOperand(operation, 0);
  std::erase(values, operation.op() == Op::MaxPool2d ? range.lowest
                                                     : integerAt(operation.operand(zero_point), 0));
  return values;
}

Faults variants(const Operation& operation) {
  const bool has_window =
      operation.isPool() || (operation.isConvolution() && operation.op() != Op::TransposeConv2d);
  if (!has_window) return {};
  const int64_t size = operation.operand(0).size();
  const int64_t added = elementCount(paddedInput(operation).size) - size;
  if (added == 0 || added > std::max(size, kLargestPadding)) return {};

  const Rarity rarity = operation.op() == Op::AvgPool2d ? Rarity::Rare : Rarity::Common;
  Faults faults;
  for (const int64_t raw : rawValues(operation)) {
    faults.push_back(Fault::alteringPart(fmt::format("reads raw {} outside its input", raw),
                                         {parameter("value", raw)},
                                         [=](Operation& part) { fillPadding(part, raw); })
                         .withRarity(rarity));
  }
  // A maximum does not change when an edge pixel is repeated.
  if (operation.op() == Op::MaxPool2d) return faults;
  faults.push_back(Fault::alteringPart("reads the nearest edge pixel outside its input",
                                       {parameter("value", "edge")},
                                       [](Operation& part) { fillPadding(part, std::nullopt); })
                       .withRarity(rarity));
  return faults;
}

}  // namespace

FaultModel paddingValueModel() {
  return {.name = "padding-value",
          .shown_by = "a padded window over a negative ramp, with an input zero point other than 0",
          .variants = variants};
}

}  // namespace assay
