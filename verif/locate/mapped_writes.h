// Cutting a log of bus writes into tensors, when a map gives their addresses.
#pragma once

#include "dump/write_log.h"
#include "locate/located.h"
#include "locate/replay.h"

namespace assay {

/// A buffer is written many times. Of its uses after a tensor's operands, the tensor gets the first
/// that is right, else the one most like it, else the first. One that was never written is left
/// out.
Located cutWritesByMap(const WriteLog& log, const DumpMap& map, const TensorNames& names,
                       const Replay& replay);

}  // namespace assay
