// MAX_POOL2D, and MAX_POOL2D_ADAPTIVE, which takes its window from operands.
#include <cmath>

#include "core/shape.h"
#include "ops/op_def.h"
#include "ops/sums.h"
#include "ops/window.h"
#include "ops/window_checks.h"

namespace assay {
namespace {

// A window always holds an input element, since no pad reaches the kernel's size.
void evaluate(OpContext& context) {
  const Tensor& input = context.input(0);
  const Shape& output_shape = context.declaredOutput().shape;
  const Window::Axes axes =
      windowAxesOf(context.op(), windowAttributes(context), input.shape(), output_shape);
  const int64_t channels = input.dim(3);
  const int64_t pixels = elementCount(output_shape) / channels;
  const bool ignore_nan = context.ignoresNan();
  const auto larger = [&](double a, double b) { return maximumOf(a, b, ignore_nan); };
  RealBuffer values(context, channels);
  Sums maxima(context, input.type(), channels);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    maxima.start(pixel * channels);
    maxima.values().setConstant(ignore_nan ? NAN : -HUGE_VAL);
    Window(axes, pixel).forEachTap([&](int64_t input_pixel, int64_t) {
      const auto row = Eigen::ArrayXd::Map(values.load(input, input_pixel * channels), channels);
      maxima.values() = maxima.values().binaryExpr(row, larger);
    });
    maxima.store();
  }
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
  };
  OpDef adaptive = def;
  adaptive.op = Op::MaxPool2dAdaptive;
  adaptive.window.is_in_operands = true;
  adaptive.inputs.insert(adaptive.inputs.end(),
                         {shapeOperand("kernel"), shapeOperand("stride"), shapeOperand("pad")});
  return {def, adaptive};
}

}  // namespace assay
