// MAX_POOL2D, and MAX_POOL2D_ADAPTIVE, which takes its window from operands.
#include <cmath>

#include "core/shape.h"
#include "ops/accumulator.h"
#include "ops/op_def.h"
#include "ops/range_sums.h"
#include "ops/window.h"
#include "ops/window_checks.h"

namespace assay {
namespace {

/// All channels are in one `acc`. A window always holds an input element, since no pad reaches the
/// kernel's size.
void evaluate(OpContext& context) {
  const Tensor& tensor = context.input(0);
  const Shape& output_shape = context.declaredOutput().shape;
  const Window::Axes axes =
      windowAxesOf(context.op(), windowAttributes(context), tensor.shape(), output_shape);
  const auto& [depth, height, width] = axes;
  const int64_t channels = tensor.dim(3);
  const bool ignore_nan = context.ignoresNan();
  const auto apply_max_s = [&](double a, double b) { return maximumOf(a, b, ignore_nan); };
  RowReader input(context, tensor, channels);
  Accumulator acc(context, tensor.type(), channels);

  for (int64_t pixel = 0; pixel < elementCount(output_shape) / channels; ++pixel) {
    const auto [n, od, oy, ox] = outputPosition(axes, pixel);
    acc.start(ignore_nan ? NAN : -HUGE_VAL);
    for (const auto [ky, y] : height.tapsAt(oy)) {
      for (const auto [kx, x] : width.tapsAt(ox)) {
        const Reals& value = input.read((n * height.input + y) * width.input + x);
        acc.values() = acc.values().binaryExpr(value, apply_max_s);
      }
    }
    acc.writeNext();
  }
}

void transfer(RangeContext& context) {
  if (!context.areSizesKnown()) return;
  const Attributes attributes = windowAttributes(context.node(), context.knownInputs());
  const Window::Axes axes =
      windowAxesOf(context.op(), attributes, context.inputShape(), context.declaredOutput().shape);
  WindowRanges windows(context, axes, elementCount(attributes.kernel));
  const RangeTensor& input = windows.input();
  const int64_t channels = input.shape.back();
  std::vector<Range> maxima;
  const auto find_maxima = [&](const Window& window) {
    maxima.assign(channels, {});
    windows.forEachPixel(window, [&](int64_t input_pixel, int64_t) {
      for (int64_t c = 0; c < channels; ++c) {
        const Range& value = input.cells[input.cellOf(input_pixel * channels + c)];
        maxima[c] = maxima[c].isEmpty() ? value : maximumOf(maxima[c], value, context.ignoresNan());
      }
    });
  };
  windows.map(find_maxima, [&](int64_t channel) { return flushed(input.type, maxima[channel]); });
}

}  // namespace

std::vector<OpDef> defineMaxPool2d() {
  constexpr WindowDef kWindow{WindowDef::Kind::Pool, 2};
  const OpDef def{
      .op = Op::MaxPool2d,
      .family = Family::Pool,
      .window = kWindow,
      .variation = Variation::Increasing,
      .inputs = {ofRank(Role::Data, "input", 0, 4)},
      .outputs = {ofRank(Role::Data, "output", 0, 4)},
      .rows = rowsOf({DType::Int8}) + rowsOf({DType::Int16}, kExtInt16) + fp8Rows() + floatRows(),
      .rules = windowRules(kWindow),
      .check_level = checkWindowLevel,
      .check = [](OpCheck& check) { return checkWindow(check, check.input(0).shape[3]); },
      .evaluate = evaluate,
      .transfer = transfer,
  };
  OpDef adaptive = def;
  adaptive.op = Op::MaxPool2dAdaptive;
  adaptive.window.is_in_operands = true;
  adaptive.inputs.insert(adaptive.inputs.end(),
                         {shapeOperand("kernel"), shapeOperand("stride"), shapeOperand("pad")});
  return {def, adaptive};
}

}  // namespace assay
