#include <fmt/format.h>
#include <algorithm>
#include "cause/datapath.h"
#include "cause/models.h"
#include "core/elements.h"

namespace assay {
namespace {

/// The operand that holds the shift, or 0 if there is none.
size_t shiftOperand(const Operation& operation) {
  switch (operation.op()) {
    case Op::Rescale: return 2;
    case Op::Mul: return operation.operand(0).type() == DType::Int32 ? 2 : 0;
    case Op::ArithmeticRightShift:
    case Op::LogicalLeftShift:
    case Op::LogicalRightShift: return 1;
    default: return 0;
  }
}

Fault offsetFault(const Operation& operation, size_t operand, int offset) {
  std::string effect = fmt::format("shifts by one bit too {}", offset > 0 ? "many" : "few");
  if (operation.op() == Op::Rescale) {
    return datapathFault(std::move(effect), {parameter("offset", offset)}, [=](Datapath& path) {
      for (Scale& scale : path.scales) scale.shift += offset;
    });
  }
  return Fault::alteringPart(std::move(effect), {parameter("offset", offset)},
                             [=](Operation& part) {
                               std::vector<int64_t> shifts = integersOf(part.operand(operand));
                               for (int64_t& shift : shifts)
                                 shift = std::max<int64_t>(shift + offset, 0);
                               part.setOperand(operand, shifts);
                             });
}

Faults variants(const Operation& operation) {
  const size_t operand = shiftOperand(operation);
  if (operand == 0) return {};
  return {offsetFault(operation, operand, 1).rare(), offsetFault(operation, operand, -1).rare()};
}

}  // namespace

FaultModel shiftOffByOneModel() {
  return {.name = "shift-off-by-one",
          .shown_by = "results of all sizes up to half the output's range",
          .variants = variants};
}

}  // namespace assay
