#include <fmt/format.h>
#include <algorithm>
#include <cstdlib>
#include "cause/models.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr int64_t kFarthestOffset = 4;
/// The bits of an INT16 input that interpolate between two entries.
constexpr int64_t kFractionMask = 127;

Fault::Alter readingEntry(std::function<int64_t(int64_t)> entry_for) {
  return [entry_for = std::move(entry_for)](Operation& part) {
    const Shape shape = part.operand(1).shape();
    const auto sources = mapCoordinates(Box::whole(shape), [&](const Shape& at) {
      return std::clamp<int64_t>(entry_for(at[0]), 0, shape[0] - 1);
    });
    part.operands[1] = gather(part.operands[1], shape, sources);
  };
}

Fault offsetFault(int64_t offset) {
  return Fault::alteringPart(
      fmt::format("reads {} {} too {}", std::abs(offset),
                  std::abs(offset) == 1 ? "entry" : "entries", offset > 0 ? "high" : "low"),
      {parameter("offset", offset)}, readingEntry([=](int64_t entry) { return entry + offset; }));
}

void dropFraction(Operation& part) {
  std::vector<int64_t> values = integersOf(part.operand(0));
  for (int64_t& value : values) value &= ~kFractionMask;
  part.setOperand(0, values);
}

Faults variants(const Operation& operation) {
  Faults faults;
  if (operation.op() != Op::Table) return faults;
  const bool is_int8 = operation.type() == DType::Int8;
  for (int64_t distance = 1; distance <= kFarthestOffset; ++distance) {
    for (const int64_t offset : {distance, -distance}) {
      faults.push_back(offsetFault(offset).withRarity(is_int8 ? Rarity::Common : Rarity::Rare));
    }
  }
  if (is_int8) {
    faults.push_back(Fault::alteringPart("indexes by the unsigned byte", {},
                                         readingEntry([](int64_t entry) { return entry ^ 128; })));
  } else {
    faults.push_back(Fault::alteringPart("does not interpolate", {}, dropFraction).rare());
  }
  return faults;
}

}  // namespace

FaultModel tableIndexModel() {
  return {.name = "table-index",
          .shown_by = "every input value, on a table whose entries are all different and unordered",
          .variants = variants};
}

}  // namespace assay
