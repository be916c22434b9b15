#include "cause/working.h"

#include <fmt/format.h>

#include <cmath>

#include "cause/datapath.h"
#include "core/elements.h"
#include "core/shape.h"
#include "ops/op_def.h"
#include "ops/window.h"

namespace assay {
namespace {

using Working = std::vector<NamedText>;

/// An operand with more elements than this is only in its vector file.
constexpr int64_t kLongestList = 64;
/// The positions of a larger pool are not written out.
constexpr int64_t kLargestPool = 65536;

/// Doubles hold every integer of an accumulator exactly.
std::string number(double value, DType type) {
  return isFloat(type) ? fmt::format("{:.9g}", value) : fmt::format("{:.0f}", value + 0.0);
}

std::string lessZeroPoint(const Tensor& tensor, int64_t index, double zero_point) {
  std::string stored = formatElement(tensor, index);
  if (zero_point == 0) return stored;
  return fmt::format("({} {} {:.0f})", stored, zero_point < 0 ? '+' : '-', std::abs(zero_point));
}

/// Calls `visit(position, input_pixel, kernel_position)` for the whole kernel. Padding is kFilled.
template <class Visit>
void forEachPosition(const Operation& operation, Visit visit) {
  const Shape weights = operation.isPool() ? Shape() : operation.operand(1).shape();
  const Attributes& attributes = operation.node.attributes;
  const Shape kernel = kernelSizeOf(operation.op(), attributes, weights);
  const Window::Axes axes = windowAxesOf(operation.op(), attributes, operation.operand(0).shape(),
                                         operation.shape(), weights);
  std::vector<int64_t> pixels(elementCount(kernel), kFilled);
  Window(axes, 0).forEachTap([&](int64_t pixel, int64_t position) { pixels[position] = pixel; });
  for (int64_t position = 0; position < std::ssize(pixels); ++position) {
    visit(coordinatesOf(position, kernel), pixels[position], position);
  }
}

Working productWorking(const Operation& operation) {
  const Tensor& a = operation.operand(0);
  const Tensor& b = operation.operand(1);
  const double a_zp = realAt(operation.operand(zeroPointOperand(operation, 0)), 0);
  const double b_zp = realAt(operation.operand(zeroPointOperand(operation, 1)), 0);
  const int64_t depth = a.shape().back();
  Working steps;
  double sum = 0;
  const auto add_terms = [&](Shape at, int64_t pixel, int64_t position) {
    at.push_back(0);
    for (int64_t c = 0; c < depth; ++c) {
      at.back() = c;
      steps.push_back({"product " + formatShape(at), "no input here"});
      if (pixel == kFilled) continue;
      const int64_t i = pixel * depth + c;
      const int64_t j = position * depth + c;
      const double product = (realAt(a, i) - a_zp) * (realAt(b, j) - b_zp);
      sum += product;
      steps.back().text =
          fmt::format("{} * {} = {}, sum {}", lessZeroPoint(a, i, a_zp), lessZeroPoint(b, j, b_zp),
                      number(product, operation.type()), number(sum, operation.type()));
    }
  };
  operation.isConvolution() ? forEachPosition(operation, add_terms) : add_terms({}, 0, 0);
  steps.push_back({"accumulator", number(sum, operation.type())});
  if (operation.isConvolution()) steps.push_back({"bias", formatElement(operation.operand(2), 0)});
  return steps;
}

void addScaling(Working& steps, int64_t value, Scale scale, int64_t rounded) {
  const int64_t product = value * scale.multiplier;
  steps.push_back({"multiplier", std::to_string(scale.multiplier)});
  steps.push_back({"product", std::to_string(product)});
  steps.push_back({"shift", std::to_string(scale.shift)});
  steps.push_back(
      {"unrounded", fmt::format("{}", std::ldexp(static_cast<double>(product), -scale.shift))});
  steps.push_back({"rounded", std::to_string(rounded)});
}

void addOutputStage(Working& steps, const Datapath& path, int64_t scaled) {
  steps.push_back({"plus output_zp",
                   fmt::format("{} + {} = {}", scaled, path.output_zp, scaled + path.output_zp)});
  steps.push_back(
      {"clipped to", fmt::format("{} to {}", path.output_range.lowest, path.output_range.highest)});
}

Working rescaleWorking(const Operation& operation) {
  const Datapath path(operation);
  const int64_t input = integerAt(operation.operand(0), 0) & path.input_mask;
  const int64_t value = input - path.input_zp;
  Working steps{{"input", std::to_string(input)},
                {"less input_zp", fmt::format("{} - {} = {}", input, path.input_zp, value)},
                {"rounding_mode", std::string(nameOf(operation.node.attributes.rounding_mode))}};
  if (!kScaleShifts.contains(path.scales[0].shift)) return steps;
  const int64_t scaled = path.scale(value, path.scales[0]);
  addScaling(steps, value, path.scales[0], scaled);
  addOutputStage(steps, path, scaled);
  return steps;
}

Working poolWorking(const Operation& operation) {
  const bool averages = operation.op() == Op::AvgPool2d;
  const Tensor& input = operation.operand(0);
  const double zero_point = averages ? realAt(operation.operand(1), 0) : 0;
  Working steps;
  double sum = 0;
  int64_t count = 0;
  forEachPosition(operation, [&](const Shape& at, int64_t pixel, int64_t) {
    steps.push_back({"input " + formatShape(at), "no input here"});
    if (pixel == kFilled) return;
    steps.back().text = lessZeroPoint(input, pixel, zero_point);
    sum += realAt(input, pixel) - zero_point;
    ++count;
  });
  if (!averages || count == 0) return steps;
  steps.push_back({"accumulator", number(sum, operation.type())});
  steps.push_back({"count", std::to_string(count)});
  if (isFloat(operation.type())) return steps;
  const auto total = static_cast<int64_t>(sum);
  addScaling(steps, total, reciprocalScale(count), averageOf(total, count));
  addOutputStage(steps, Datapath(operation), averageOf(total, count));
  return steps;
}

Working operandWorking(const Operation& operation) {
  Working steps;
  for (size_t k = 0; k < operation.operands.size(); ++k) {
    const Tensor& operand = operation.operand(k);
    const std::string name = operandName(operation, k);
    for (int64_t i = 0; operand.size() <= kLongestList && i < operand.size(); ++i) {
      steps.push_back({operand.size() == 1 ? name : fmt::format("{} [{}]", name, i),
                       formatElement(operand, i)});
    }
  }
  const Attributes& attributes = operation.node.attributes;
  if (operation.op() == Op::Clamp) {
    steps.push_back(
        {"clipped to", fmt::format("{} to {}", attributes.min_val, attributes.max_val)});
  }
  if (operation.op() == Op::Table && operation.type() == DType::Int8) {
    steps.push_back({"entry", std::to_string(integerAt(operation.operand(0), 0) + 128)});
  }
  return steps;
}

}  // namespace

std::vector<NamedText> workingOf(const Operation& operation) {
  if (elementCount(operation.outputs[operation.slot].shape) != 1) return operandWorking(operation);
  if (operation.sumsProducts()) return productWorking(operation);
  if (operation.isPool() && elementCount(operation.node.attributes.kernel) <= kLargestPool) {
    return poolWorking(operation);
  }
  return operation.op() == Op::Rescale ? rescaleWorking(operation) : operandWorking(operation);
}

std::string operandName(const Operation& operation, size_t index) {
  const Operand& operand =
      findOperator(operation.op())->formFor(operation.outputs.size()).input(index);
  return operand.is_list ? fmt::format("{}_{}", operand.name, index) : std::string(operand.name);
}

}  // namespace assay
