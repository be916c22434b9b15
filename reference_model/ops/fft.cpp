// FFT2D and RFFT2D.
#include <bit>

#include "ops/common_checks.h"
#include "ops/dot_product_bound.h"
#include "ops/fourier_sums.h"
#include "ops/op_def.h"
#include "ops/range_sums.h"

namespace assay {
namespace {

constexpr Rule kPowerOfTwo{"power-of-two", CheckKind::ErrorIf,
                           "{dimension} is {found}, which is no power of two"};
constexpr Rule kKernelLimit{"kernel-limit", CheckKind::LevelCheck,
                            "{dimension} is {found}, but level {level} allows {limit}"};

void checkLevel(OpCheck& check) {
  const Shape& shape = check.input(0).shape;
  const LevelLimits& limits = check.limits();
  for (size_t axis = 1; shape.size() == 3 && axis < 3; ++axis) {
    check.failIf(shape[axis] > limits.max_kernel, kKernelLimit, axis == 1 ? "H" : "W", shape[axis],
                 limits.name, limits.max_kernel);
  }
}

std::vector<Shape> check(OpCheck& check) {
  Shape shape = check.input(0).shape;
  for (const int axis : {1, 2}) {
    const bool is_power =
        shape[axis] > 0 && std::has_single_bit(static_cast<uint64_t>(shape[axis]));
    check.failIf(!is_power, kPowerOfTwo, axis == 1 ? "H" : "W", shape[axis]);
  }
  if (check.op() == Op::Rfft2d) {
    shape[2] = shape[2] / 2 + 1;
  } else {
    for (const int axis : {0, 1, 2})
      checkDimension(check, std::string_view("NHW").substr(axis, 1), 0, axis, 1, axis);
  }
  return {shape, shape};
}

void bound(OpContext& context) {
  for (size_t index = 0; index < context.inputCount(); ++index) {
    useMagnitudes(context, index);
    // Each part has its own largest magnitude, as in the bounds files of Arm's tests.
    if (!context.attributes().local_bound) useLargestMagnitude(context, index);
  }
  computeFourierSums(context);
}

Accuracy accuracy(const OpContext& context) {
  const Tensor& input = context.input(0);
  return dotProductAccuracy(
      context, input.dim(1) * input.dim(2) * static_cast<int64_t>(context.inputCount()),
      DType::Fp32);
}

/// Each result sums a product of every input element with a sine or a cosine.
void transfer(RangeContext& context) {
  const int64_t pixels = context.inputShape()[1] * context.inputShape()[2];
  SumRange sum;
  for (size_t i = 0; i < context.inputCount(); ++i) {
    const Range hull = context.rawInput(i).hull();
    if (!hull.isFinite()) return;
    sum.append(SumRange::of({-hull.magnitude(), hull.magnitude()}), pixels);
  }
  const auto terms = pixels * static_cast<int64_t>(context.inputCount());
  const Range results = SumFinisher(context, context.outputType(), terms).finish(sum);
  for (size_t i = 0; i < context.outputCount(); ++i) context.setCells({1, 1, 1}, {results}, i);
}

}  // namespace

std::vector<OpDef> defineFft() {
  const OpDef real{
      .op = Op::Rfft2d,
      .family = Family::Fourier,
      .window = kNoWindow,
      .variation = Variation::Linear,
      .inputs = {ofRank(Role::Data, "input_real", 0, 3)},
      .outputs = {ofRank(Role::Data, "output_real", 0, 3), ofRank(Role::Data, "output_imag", 0, 3)},
      .rows = rowsOf({DType::Fp32}, kExtFft),
      .rules = {&kKernelLimit, &kPowerOfTwo},
      .check_level = checkLevel,
      .check = check,
      .evaluate = computeFourierSums,
      .bound = bound,
      .accuracy = accuracy,
      .transfer = transfer,
  };
  OpDef complex = real;
  complex.op = Op::Fft2d;
  complex.inputs.push_back(ofRank(Role::Data, "input_imag", 0, 3));
  complex.rules.push_back(&kDimensionRule);
  return {real, complex};
}

}  // namespace assay
