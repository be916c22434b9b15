#include "cause/datapath.h"

#include <array>

#include "core/elements.h"
#include "ops/rescale.h"
#include "ops/window.h"

namespace assay {
namespace {

Window::Axes axesOf(const Operation& pool) {
  return windowAxesOf(pool.op(), pool.node.attributes, pool.operand(0).shape(), pool.shape());
}

std::vector<int64_t> averages(const Datapath& path, const std::vector<int64_t>& centred) {
  const Window::Axes axes = axesOf(*path.operation);
  const int64_t channels = path.operation->shape().back();
  std::vector<int64_t> results(path.operation->result.value.size());
  for (int64_t first = 0; first < std::ssize(results); first += channels) {
    const Window window(axes, first / channels);
    const std::span sums(&results[first], channels);
    window.forEachTap([&](int64_t pixel, int64_t) {
      for (int64_t c = 0; c < channels; ++c) sums[c] += centred[pixel * channels + c];
    });
    for (int64_t& sum : sums) sum = path.divide(sum, window.tapCount());
  }
  return results;
}

}  // namespace

Datapath::Datapath(const Operation& of) : operation(&of), divide(averageOf) {
  if (of.op() != Op::Rescale) {
    input_zp = integerAt(of.operand(1), 0);
    output_zp = integerAt(of.operand(2), 0);
    output_range = signedRange(bitWidth(of.type()));
    return;
  }
  const std::array inputs{&of.operand(0), &of.operand(1), &of.operand(2), &of.operand(3),
                          &of.operand(4)};
  RescaleParameters given(of.node.attributes, inputs, of.type());
  input_mask = given.input_mask;
  input_zp = given.input_zp;
  output_zp = given.output_zp;
  output_range = given.output_range;
  scales = std::move(given.scales);
  scale = [twice = given.double_round](int64_t value, Scale by) {
    return applyScale(value, by, twice);
  };
}

bool Datapath::appliesTo(const Operation& operation) {
  const Op op = operation.op();
  return (op == Op::Rescale || op == Op::AvgPool2d || op == Op::Negate) &&
         !isFloat(operation.type()) && operation.type() != DType::Int64;
}

Envelope Datapath::run() const {
  std::vector<int64_t> values = integersOf(operation->operand(0));
  for (int64_t& value : values) value = (value & input_mask) - input_zp;
  if (operation->op() == Op::AvgPool2d) values = averages(*this, values);
  if (operation->op() == Op::Negate) {
    for (int64_t& value : values) value = -value;
  }
  for (size_t i = 0; !scales.empty() && i < values.size(); ++i) {
    Scale by = scales[i % scales.size()];
    by.shift = static_cast<int>(IntegerRange{1, kScaleShifts.highest}.clip(by.shift));
    values[i] = scale(values[i], by);
  }
  for (int64_t& value : values) value = output_range.clip(value + output_zp);
  return operation->resultOf(values);
}

Fault datapathFault(std::string effect, std::vector<NamedText> parameters,
                    std::function<void(Datapath&)> change) {
  return Fault::computingPart(std::move(effect), std::move(parameters),
                              [change = std::move(change)](const Operation& part) {
                                Datapath path(part);
                                change(path);
                                return path.run();
                              });
}

std::vector<int64_t> windowCounts(const Operation& pool) {
  const Window::Axes axes = axesOf(pool);
  std::vector<int64_t> counts(pool.result.value.size() / pool.shape().back());
  for (int64_t pixel = 0; pixel < std::ssize(counts); ++pixel) {
    counts[pixel] = Window(axes, pixel).tapCount();
  }
  return counts;
}

std::vector<int64_t> sumsOf(const Operation& operation) {
  std::vector<int64_t> sums = integersOf(operation.result.value);
  if (!operation.isConvolution()) return sums;
  const std::vector<int64_t> bias = integersOf(operation.operand(2));
  const int64_t channels = operation.shape().back();
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    sums[i] -= bias[(operation.kept.start.back() + i % channels) % std::ssize(bias)];
  }
  return sums;
}

}  // namespace assay
