#include <fmt/format.h>
#include "cause/datapath.h"
#include "cause/models.h"
#include "cause/rounding.h"

namespace assay {
namespace {

constexpr int kFewestBits = 8;

Fault keeping(int bits, int width, Rounding rounding) {
  const int dropped = width - bits;
  const auto shorten = [=](Datapath& path) {
    for (Scale& scale : path.scales) {
      scale.multiplier = shiftRounded(scale.multiplier, dropped, rounding) << dropped;
    }
  };
  Fault fault =
      datapathFault(fmt::format("{} its multiplier to the top {} of {} bits",
                                rounding == Rounding::Down ? "truncates" : "rounds", bits, width),
                    {parameter("bits", bits), parameter("rounding", nameOf(rounding))}, shorten);
  // Where the bits in question are zeros, neighbouring widths fit too.
  fault.shared_effect = "drops the low bits of its multiplier";
  return std::move(fault).rare();
}

Faults variants(const Operation& operation) {
  Faults faults;
  if (operation.op() != Op::Rescale) return faults;
  const int width = bitWidth(operation.operand(1).type());
  for (int bits = width * 3 / 4; bits >= kFewestBits; --bits) {
    faults.push_back(keeping(bits, width, Rounding::Down));
    faults.push_back(keeping(bits, width, Rounding::HalfUp));
  }
  return faults;
}

}  // namespace

FaultModel truncatedMultiplierModel() {
  return {.name = "truncated-multiplier",
          .shown_by = "a multiplier with all bits set, on large inputs, with an INT32 result",
          .variants = variants};
}

}  // namespace assay
