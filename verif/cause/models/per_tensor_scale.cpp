#include <fmt/format.h>
#include "cause/datapath.h"
#include "cause/models.h"
#include "core/elements.h"

namespace assay {
namespace {

Fault scaleOfChannel(const Operation& operation, int64_t channel, std::string_view which) {
  const int64_t multiplier = integerAt(operation.operand(1), channel);
  const auto shift = static_cast<int>(integerAt(operation.operand(2), channel));
  return datapathFault(fmt::format("scales every channel as it should scale the {}", which),
                       {parameter("channel", channel)}, [=](Datapath& path) {
                         path.scales = {{multiplier, shift}};
                       });
}

Faults variants(const Operation& operation) {
  if (operation.op() != Op::Rescale || operation.operand(1).size() == 1) return {};
  return {scaleOfChannel(operation, 0, "first"),
          scaleOfChannel(operation, operation.operand(1).size() - 1, "last")};
}

}  // namespace

FaultModel perTensorScaleModel() {
  return {.name = "per-tensor-scale",
          .shown_by = "the same value in all channels, with scales that differ widely",
          .variants = variants};
}

}  // namespace assay
