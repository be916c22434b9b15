// A window that slides over NHWC images, reducing each channel on its own.
#pragma once

#include <functional>

#include "fast/epilogue.h"
#include "fast/node_view.h"
#include "ops/window.h"

namespace assay::fast {

struct SlidingWindow {
  int64_t batch;
  WindowAxis y;
  WindowAxis x;
  int64_t channels;

  /// For a pool or DEPTHWISE_CONV2D.
  static SlidingWindow of(const NodeView& node);

  /// Feeds a run with tiles. For each row of pixels that meet the same taps, it calls `reduce`,
  /// which may change them. `common` gives the input, and the fields that do not depend on the
  /// geometry.
  void slide(const WindowArgs& common, DType element, DType lane,
             const std::function<bool(WindowArgs&)>& reduce, EpilogueRun& run,
             Workspace& workspace) const;
};

}  // namespace assay::fast
