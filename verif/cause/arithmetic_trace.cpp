#include "cause/arithmetic_trace.h"

#include <fmt/format.h>

#include <cmath>

#include "cause/datapath.h"
#include "core/elements.h"
#include "core/shape.h"
#include "ops/op_def.h"
#include "ops/window.h"

namespace assay {
namespace {

using Trace = std::vector<NamedText>;

/// An operand with more elements than this is only in its vector file.
constexpr int64_t kMaxListed = 64;
/// The positions of a larger pool are not written out.
constexpr int64_t kMaxPoolArea = 65536;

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
  const Window::Axes axes = operation.windowAxes();
  Shape kernel;
  for (size_t k = axes.size() - operation.def().window.axes; k < axes.size(); ++k)
    kernel.push_back(axes[k].kernel);
  std::vector<int64_t> pixels(elementCount(kernel), kFilled);
  Window(axes, 0).forEachTap([&](int64_t pixel, int64_t position) { pixels[position] = pixel; });
  for (int64_t position = 0; position < std::ssize(pixels); ++position) {
    visit(coordinatesOf(position, kernel), pixels[position], position);
  }
}

Trace productTrace(const Operation& operation) {
  const Tensor& a = operation.operand(0);
  const Tensor& b = operation.operand(1);
  const double a_zp = operation.zeroPointOf(0);
  const double b_zp = operation.zeroPointOf(1);
  const int64_t depth = a.shape().back();
  Trace steps;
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
  operation.hasWindow() ? forEachPosition(operation, add_terms) : add_terms({}, 0, 0);
  steps.push_back({"accumulator", number(sum, operation.type())});
  if (operation.hasWindow()) steps.push_back({"bias", formatElement(operation.operand(2), 0)});
  return steps;
}

ElementSteps stepsOf(const Operation& operation) {
  ElementSteps only;
  runDatapath(operation, [&](const ElementSteps& steps) { only = steps; });
  return only;
}

void addScaling(Trace& steps, const ElementSteps& element) {
  const int64_t product = wrappingMultiply(element.unscaled, element.scale.multiplier);
  steps.push_back({"multiplier", std::to_string(element.scale.multiplier)});
  steps.push_back({"product", std::to_string(product)});
  steps.push_back({"shift", std::to_string(element.scale.shift)});
  steps.push_back({"unrounded", fmt::format("{}", std::ldexp(static_cast<double>(product),
                                                             -element.scale.shift))});
  steps.push_back({"rounded", std::to_string(element.scaled)});
  steps.push_back(
      {"plus output_zp", fmt::format("{} + {} = {}", element.scaled,
                                     element.unclipped - element.scaled, element.unclipped)});
  steps.push_back(
      {"clipped to", fmt::format("{} to {}", element.range.lowest, element.range.highest)});
}

Trace rescaleTrace(const Operation& operation) {
  const ElementSteps element = stepsOf(operation);
  const Tensor& stored = operation.operand(0);
  const bool is_unsigned =
      operation.node.attributes.input_unsigned && stored.type() != DType::Int64;
  const int64_t input = is_unsigned ? zeroExtend(integerAt(stored, 0), bitWidth(stored.type()))
                                    : integerAt(stored, 0);
  Trace steps{{"input", std::to_string(input)},
              {"less input_zp",
               fmt::format("{} - {} = {}", input, input - element.unscaled, element.unscaled)},
              {"rounding_mode", std::string(nameOf(operation.node.attributes.rounding_mode))}};
  addScaling(steps, element);
  return steps;
}

Trace poolTrace(const Operation& operation) {
  const bool averages = unitOf(operation.def()) == Unit::Average;
  const Tensor& input = operation.operand(0);
  const double zero_point = operation.zeroPointOf(0);
  Trace steps;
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
  addScaling(steps, stepsOf(operation));
  return steps;
}

Trace operandTrace(const Operation& operation) {
  Trace steps;
  for (size_t k = 0; k < operation.operands.size(); ++k) {
    const Tensor& operand = operation.operand(k);
    const std::string name = operandName(operation.def(), k);
    for (int64_t i = 0; operand.size() <= kMaxListed && i < operand.size(); ++i) {
      steps.push_back({operand.size() == 1 ? name : fmt::format("{} [{}]", name, i),
                       formatElement(operand, i)});
    }
  }
  const Attributes& attributes = operation.node.attributes;
  if (hasAttribute(operation.op(), "min_val")) {
    steps.push_back(
        {"clipped to", fmt::format("{} to {}", attributes.min_val, attributes.max_val)});
  }
  if (operation.def().hasInput(Role::Table) && operation.type() == DType::Int8) {
    steps.push_back({"entry", std::to_string(integerAt(operation.operand(0), 0) + 128)});
  }
  return steps;
}

}  // namespace

std::vector<NamedText> traceArithmetic(const Operation& operation) {
  if (elementCount(operation.outputs[operation.slot].shape) != 1) return operandTrace(operation);
  if (operation.def().sumsProducts()) return productTrace(operation);
  if (operation.hasWindow() && elementCount(operation.node.attributes.kernel) <= kMaxPoolArea) {
    return poolTrace(operation);
  }
  return unitOf(operation.def()) == Unit::Scale ? rescaleTrace(operation) : operandTrace(operation);
}

}  // namespace assay
