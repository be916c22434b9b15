#include "cause/fault_model.h"

#include <array>

#include "cause/models.h"

namespace assay {

Fault Fault::computing(std::string effect, std::vector<NamedText> parameters, Compute compute) {
  return {.effect = std::move(effect),
          .parameters = std::move(parameters),
          .compute = std::move(compute)};
}

Fault Fault::computingPart(std::string effect, std::vector<NamedText> parameters,
                           std::function<Envelope(const Operation&)> compute) {
  return computing(std::move(effect), std::move(parameters),
                   [compute = std::move(compute)](const Operation& whole, const Box& box) {
                     return compute(crop(whole, box));
                   });
}

Fault Fault::altering(std::string effect, std::vector<NamedText> parameters, Alter alter) {
  return {.effect = std::move(effect),
          .parameters = std::move(parameters),
          .rewrite = [alter = std::move(alter)](Operation whole, const Box& box) {
            alter(whole);
            return crop(whole, box);
          }};
}

Fault Fault::alteringPart(std::string effect, std::vector<NamedText> parameters, Alter alter) {
  return {.effect = std::move(effect),
          .parameters = std::move(parameters),
          .rewrite = [alter = std::move(alter)](const Operation& whole, const Box& box) {
            Operation part = crop(whole, box);
            alter(part);
            return part;
          }};
}

Envelope Fault::apply(const Operation& whole, const Box& box) const {
  return rewrite ? rewrite(whole, box).evaluate() : compute(whole, box);
}

std::span<const FaultModel> faultModels() {
  // The fewer results a model can give, the more it says when it fits, and the earlier it stands.
  static const std::array kModels{
      roundingModeModel(),      wrapForSaturateModel(),  zeroPointIgnoredModel(),
      zeroPointSignModel(),     perTensorScaleModel(),   biasDroppedModel(),
      paddingValueModel(),      poolDivisorModel(),      tableIndexModel(),
      narrowAccumulatorModel(), flushToZeroModel(),      lowPrecisionModel(),
      skippedClampModel(),      nanHandlingModel(),      swappedOperandsModel(),
      kernelOrderModel(),       signedAsUnsignedModel(), shiftOffByOneModel(),
      windowShiftModel(),       wrongBroadcastModel(),   truncatedMultiplierModel(),
      droppedBlockModel(),      swappedLanesModel(),     stuckBitModel(),
      outputShiftModel(),       unwrittenRegionModel(),  staleBufferModel(),
  };
  return kModels;
}

}  // namespace assay
