#include "ops/window_checks.h"

#include <algorithm>
#include <array>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "ops/common_checks.h"
#include "ops/window.h"

namespace assay {
namespace {

using enum CheckKind;
using enum WindowDef::Kind;

constexpr Rule kKernelLimit{
    "kernel-limit", LevelCheck,
    "the kernel's {axis}, with any dilation, is {found}, but level {level} allows {limit}"};
constexpr Rule kStrideLimit{"stride-limit", LevelCheck,
                            "a stride is {found}, but level {level} allows {limit}"};
constexpr Rule kPadLimit{"pad-limit", LevelCheck,
                         "a pad is {found}, but level {level} allows {limit}"};
constexpr Rule kKernel{"kernel", ErrorIf, "kernel is {kernel}, but each entry must be at least 1"};
constexpr Rule kStride{"stride", ErrorIf, "stride is {stride}, but each entry must be at least 1"};
constexpr Rule kDilation{"dilation", ErrorIf,
                         "dilation is {dilation}, but each entry must be at least 1"};
constexpr Rule kNegativePad{"negative-pad", ErrorIf, "pad is {pad}, but no entry may be negative"};
constexpr Rule kPadOverKernel{"pad-over-kernel", ErrorIf,
                              "a pad of {pad} is not less than the kernel's {axis} of {kernel}"};
constexpr Rule kOutPad{"out-pad", ErrorIf,
                       "an out_pad of {out_pad} crops all of the kernel's {axis} of {kernel}"};
constexpr Rule kStrideRemainder{
    "stride-remainder", ErrorIf,
    "along the {axis} the window travels {distance}, which is no multiple of stride {stride}"};

constexpr std::array<std::string_view, 3> kAxisNames{"depth", "height", "width"};
constexpr std::array<Rule, 3> kOutputSize{{
    {"output-depth", ErrorIf,
     "output depth is {found}, but input {input}, pad {pad_before}+{pad_after}, kernel {kernel}, "
     "dilation {dilation} and stride {stride} need {expected}"},
    {"output-height", ErrorIf,
     "output height is {found}, but input {input}, pad {pad_before}+{pad_after}, kernel {kernel}, "
     "dilation {dilation} and stride {stride} need {expected}"},
    {"output-width", ErrorIf,
     "output width is {found}, but input {input}, pad {pad_before}+{pad_after}, kernel {kernel}, "
     "dilation {dilation} and stride {stride} need {expected}"},
}};

/// The place of a spatial axis among depth, height and width.
size_t placeOf(WindowDef window, size_t axis) { return axis + kAxisNames.size() - window.axes; }

/// Fills in the lists that the operator takes as shape operands, and returns whether `value_of` has
/// them all. A list that it lacks stays empty.
template <class ValueOf>
bool readShapeOperands(Op op, Attributes& a, ValueOf value_of) {
  if (!windowOf(op).is_in_operands) return true;
  // Just past every level's limits, so that the arithmetic on them cannot overflow.
  constexpr IntegerRange kEntries{INT32_MIN, int64_t{INT32_MAX} + 1};
  const std::initializer_list<std::pair<std::string_view, Shape*>> lists = {
      {"kernel", &a.kernel}, {"stride", &a.stride}, {"pad", &a.pad}, {"dilation", &a.dilation}};
  const std::vector<Operand>& operands = findOperator(op)->inputs;
  bool has_all = true;
  for (const auto& [name, list] : lists) {
    const auto operand = std::ranges::find(operands, name, &Operand::name);
    if (operand == operands.end()) continue;
    const Tensor* value = value_of(operand - operands.begin());
    const bool is_usable = value != nullptr && value->type() == DType::Shape;
    *list = is_usable ? integersOf(*value) : Shape();
    for (int64_t& entry : *list) entry = kEntries.clip(entry);
    has_all &= is_usable;
  }
  return has_all;
}

bool readShapeOperands(OpCheck& check, Attributes& a) {
  return readShapeOperands(check.op(), a, [&](size_t index) { return check.value(index); });
}

Shape kernelOf(const OpCheck& check, const Attributes& a) {
  const auto weights = findOperator(check.op(), check.edition())->findInput(Role::Weight);
  return kernelSizeOf(check.op(), a, weights ? check.input(*weights).shape : Shape());
}

int64_t lowestOf(const std::vector<int64_t>& list) {
  return *std::min_element(list.begin(), list.end());
}

void checkAllWithin(OpCheck& check, const std::vector<int64_t>& list, const Rule& rule,
                    int64_t limit) {
  if (list.empty()) return;
  const int64_t highest = *std::max_element(list.begin(), list.end());
  check.failIf(highest > limit, rule, highest, check.limits().name, limit);
}

/// Returns whether the output's size can be worked out from the attributes.
bool checkAttributes(OpCheck& check, const Attributes& a) {
  const WindowDef window = windowOf(check.op());
  const size_t axes = window.axes;
  const auto is_positive = [&](const std::vector<int64_t>& list, const Rule& rule) {
    return checkLength(check, rule.name, list, axes) &&
           !check.failIf(lowestOf(list) < 1, rule, list);
  };
  bool usable = is_positive(a.stride, kStride);
  if (window.kind == Pool) usable &= is_positive(a.kernel, kKernel);
  if (window.hasDilation()) usable &= is_positive(a.dilation, kDilation);
  if (window.kind == Transposed) return checkLength(check, "out_pad", a.pad, 2 * axes) && usable;
  return checkLength(check, "pad", a.pad, 2 * axes) &&
         !check.failIf(lowestOf(a.pad) < 0, kNegativePad, a.pad) && usable;
}

/// Works out the output's `size` along the axis, and returns whether the declared size is that.
bool checkSpatialAxis(OpCheck& check, const Attributes& a, size_t axis, int64_t kernel,
                      int64_t& size) {
  const WindowDef window = windowOf(check.op());
  const std::string_view name = kAxisNames[placeOf(window, axis)];
  const int64_t input = check.input(0).shape[axis + 1];
  const int64_t before = a.pad[2 * axis];
  const int64_t after = a.pad[2 * axis + 1];
  const int64_t stride = a.stride[axis];
  const int64_t dilation = window.hasDilation() ? a.dilation[axis] : 1;

  if (window.kind == Transposed) {
    const int64_t lower = std::min(before, after);
    check.failIf(lower <= -kernel, kOutPad, lower, name, kernel);
    size = (input - 1) * stride + before + after + kernel;
  } else {
    const int64_t higher = std::max(before, after);
    check.failIf(window.kind == Pool && higher >= kernel, kPadOverKernel, higher, name, kernel);
    const int64_t distance = input - 1 + before + after - (kernel - 1) * dilation;
    if (check.failIf(distance % stride != 0, kStrideRemainder, name, distance, stride))
      return false;
    size = distance / stride + 1;
  }
  const int64_t declared = check.output().shape[axis + 1];
  if (declared == kDynamicDim && check.isUnresolved(check.output())) return true;
  return !check.failIf(declared != size, kOutputSize[placeOf(window, axis)], declared, input,
                       before, after, kernel, dilation, stride, size);
}

}  // namespace

void checkBiasLength(OpCheck& check, size_t index, int64_t channels) {
  const int64_t biases = check.input(index).shape[0];
  check.failIf(biases != channels && biases != 1, kBiasLengthRule, biases, channels);
}

std::vector<const Rule*> windowRules(WindowDef window) {
  std::vector<const Rule*> rules{&kKernelLimit, &kStrideLimit, &kPadLimit, &kLengthRule, &kStride};
  if (window.kind == Pool) rules.insert(rules.end(), {&kKernel, &kPadOverKernel});
  if (window.hasDilation()) rules.push_back(&kDilation);
  if (window.kind == Transposed) {
    rules.push_back(&kOutPad);
  } else {
    rules.insert(rules.end(), {&kNegativePad, &kStrideRemainder});
  }
  for (size_t axis = 0; axis < window.axes; ++axis)
    rules.push_back(&kOutputSize[placeOf(window, axis)]);
  return rules;
}

Attributes windowAttributes(const OpContext& context) {
  Attributes a = context.attributes();
  readShapeOperands(context.op(), a, [&](size_t index) { return &context.input(index); });
  return a;
}

Attributes windowAttributes(const Node& node, std::span<const Tensor> inputs) {
  Attributes a = node.attributes;
  readShapeOperands(node.op, a, [&](size_t index) { return &inputs[index]; });
  return a;
}

void checkWindowLevel(OpCheck& check) {
  const WindowDef window = windowOf(check.op());
  Attributes a = check.attributes();
  readShapeOperands(check, a);
  const LevelLimits& limits = check.limits();
  const Shape kernel = kernelOf(check, a);
  for (size_t axis = 0; axis < std::min(kernel.size(), window.axes); ++axis) {
    const int64_t dilation =
        window.hasDilation() && axis < a.dilation.size() ? a.dilation[axis] : 1;
    const int64_t reach = kernel[axis] * dilation;
    check.failIf(reach > limits.max_kernel, kKernelLimit, kAxisNames[placeOf(window, axis)], reach,
                 limits.name, limits.max_kernel);
  }
  checkAllWithin(check, a.stride, kStrideLimit, limits.max_stride);
  checkAllWithin(check, a.pad, kPadLimit, limits.max_kernel);
}

std::vector<Shape> checkWindow(OpCheck& check, int64_t output_channels) {
  Attributes a = check.attributes();
  if (!readShapeOperands(check, a) || !checkAttributes(check, a)) return {};
  const Shape kernel = kernelOf(check, a);
  Shape output = check.input(0).shape;
  output.back() = output_channels;
  bool agrees = true;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    agrees &= checkSpatialAxis(check, a, axis, kernel[axis], output[axis + 1]);
  }
  if (!agrees) return {};
  return {output};
}

}  // namespace assay
