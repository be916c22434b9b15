#include "fast/window.h"

#include <algorithm>

namespace assay::fast {
namespace {

constexpr int64_t kMaxTileColumns = 256;

/// WindowAxis::tapsAt, with no division where the window lies inside the input.
struct Reach {
  int64_t first_tap = 0;
  int64_t count = 0;
  int64_t first_input = 0;
};

Reach reachOf(const WindowAxis& axis, int64_t output) {
  const int64_t start = output * axis.stride - axis.pad_before;
  const bool ends_inside = start + (axis.kernel - 1) * axis.dilation < axis.input;
  const int64_t first = start >= 0 ? 0 : ceilDivide(-start, axis.dilation);
  const int64_t end = ends_inside ? axis.kernel : ceilDivide(axis.input - start, axis.dilation);
  if (end <= first) return {};
  return {first, end - first, start + first * axis.dilation};
}

}  // namespace

SlidingWindow SlidingWindow::of(const NodeView& node) {
  const Window::Axes axes = node.windowAxes();
  return {node.output().shape[0], axes[1], axes[2], node.output().shape[3]};
}

void SlidingWindow::slide(const WindowArgs& common, DType element, DType lane,
                          const std::function<bool(WindowArgs&)>& reduce, EpilogueRun& run,
                          Workspace& workspace) const {
  const int64_t element_size = sizeOf(element);
  const int64_t lane_size = sizeOf(lane);
  const int64_t pixel_bytes = channels * element_size;
  const int64_t line_bytes = x.input * pixel_bytes;
  // Past this output, the window hangs over the end of the line.
  const int64_t last_inside =
      floorDivide(x.input - 1 + x.pad_before - (x.kernel - 1) * x.dilation, x.stride);

  // A step that is longer than the image is never taken.
  WindowArgs steps = common;
  steps.pixel_step = std::min(x.stride, x.input) * pixel_bytes;
  steps.row_step = std::min(y.dilation, y.input) * line_bytes;
  steps.column_step = std::min(x.dilation, x.input) * pixel_bytes;

  const int64_t vectors = batch * y.output * x.output *
                          ceilDivide(channels * lane_size, workspace.kernels.vector_bytes);
  run.reserveWorkers(
      saturatingMultiply(vectors, std::min(y.kernel, y.input) * std::min(x.kernel, x.input)));
  run.forEachTile(kMaxTileColumns, [&](const Tile& tile, int worker) {
    WindowArgs args = steps;
    args.channels = tile.columns;
    args.results_stride = run.strideOf(tile.columns) * lane_size;
    if (common.bias != nullptr) args.bias = common.bias + tile.first_column * lane_size;
    int64_t column = tile.first_row % x.output;
    int64_t row = tile.first_row / x.output % y.output;
    int64_t image = tile.first_row / x.output / y.output;
    for (int64_t done = 0; done < tile.rows; done += args.pixels) {
      const Reach down = reachOf(y, row);
      const Reach across = reachOf(x, column);
      const int64_t alike =
          across.count == x.kernel ? std::min(last_inside + 1, x.output) - column : 1;
      args.pixels = std::min(alike, tile.rows - done);
      args.rows = down.count;
      args.columns = across.count;
      args.input = common.input + (image * y.input + down.first_input) * line_bytes +
                   across.first_input * pixel_bytes + tile.first_column * element_size;
      args.results = run.producedTile(worker) + done * args.results_stride;
      if (common.weights != nullptr) {
        args.weights = common.weights + down.first_tap * common.weight_row_step +
                       across.first_tap * common.weight_column_step + tile.first_column * lane_size;
      }
      if (!reduce(args)) run.fail();
      if ((column += args.pixels) < x.output) continue;
      column = 0;
      if (++row < y.output) continue;
      row = 0;
      ++image;
    }
  });
}

}  // namespace assay::fast
