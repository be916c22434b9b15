// Finding a graph's tensors in a capture by what they hold.
#pragma once

#include "locate/located.h"
#include "locate/search_pass.h"

namespace assay {

struct SearchRules {
  /// The device names its results, so a file with another name is not taken for an output.
  bool outputs_need_names = false;
  /// It names other tensors too, so a wrong one counts only if a later tensor was computed from it.
  bool needs_consumers = false;
  /// Refuse a capture whose tensors are found only in another layout.
  bool tries_layouts = true;
};

/// `named` holds the tensors that need no search.
Located searchByContent(std::span<const std::unique_ptr<CaptureRegion>> regions, const Dump& named,
                        const TensorNames& names, const Replay& replay, const DumpOptions& options,
                        SearchRules rules);

}  // namespace assay
