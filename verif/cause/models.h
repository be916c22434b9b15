// One function for each fault model, defined in the file of that name under models/.
#pragma once

#include "cause/fault_model.h"

namespace assay {

FaultModel biasDroppedModel();
FaultModel droppedBlockModel();
FaultModel flushToZeroModel();
FaultModel kernelOrderModel();
FaultModel lowPrecisionModel();
FaultModel nanHandlingModel();
FaultModel narrowAccumulatorModel();
FaultModel outputShiftModel();
FaultModel paddingValueModel();
FaultModel perTensorScaleModel();
FaultModel poolDivisorModel();
FaultModel roundingModeModel();
FaultModel shiftOffByOneModel();
FaultModel signedAsUnsignedModel();
FaultModel skippedClampModel();
FaultModel staleBufferModel();
FaultModel stuckBitModel();
FaultModel swappedLanesModel();
FaultModel swappedOperandsModel();
FaultModel tableIndexModel();
FaultModel truncatedMultiplierModel();
FaultModel unwrittenRegionModel();
FaultModel windowShiftModel();
FaultModel wrapForSaturateModel();
FaultModel wrongBroadcastModel();
FaultModel zeroPointIgnoredModel();
FaultModel zeroPointSignModel();

}  // namespace assay
