#include <fmt/format.h>
#include "cause/models.h"

namespace assay {
namespace {

constexpr int64_t kChannelBlock = 16;

void dropBias(Operation& whole, int64_t from) {
  const Shape channels{whole.shape().back()};
  const int64_t biases = whole.operand(2).size();
  const auto sources = mapCoordinates(Box::whole(channels), [&](const Shape& at) {
    return at[0] < from ? at[0] % biases : kFilled;
  });
  whole.operands[2] = gather(whole.operands[2], channels, sources);
}

Faults variants(const Operation& operation) {
  Faults faults;
  if (!operation.isConvolution()) return faults;
  for (int64_t from = 0; from < operation.shape().back(); from += kChannelBlock) {
    faults.push_back(Fault::altering(
        from == 0 ? "adds no bias" : fmt::format("adds no bias from channel {} on", from),
        {parameter("first_channel", from)}, [=](Operation& whole) { dropBias(whole, from); }));
  }
  return faults;
}

}  // namespace

FaultModel biasDroppedModel() {
  return {.name = "bias-dropped",
          .shown_by = "weights of zero, and a different large bias in each channel",
          .variants = variants};
}

}  // namespace assay
