// FFT2D and RFFT2D, as the plain sums that the specification defines them by. A fast transform
// would round differently.
#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "core/float_format.h"
#include "core/real_math.h"
#include "ops/accumulator.h"
#include "ops/common_checks.h"
#include "ops/dot_product_bound.h"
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

template <class T>
struct Complex {
  T real = 0;
  T imag = 0;
};

/// The cosine and sine of every angle. As H and W are powers of two, each angle is a whole number
/// of steps, with max(H, W) steps to the turn; the sum of two is below two turns.
template <class T>
std::vector<Complex<T>> makeTwiddles(const OpContext& context, int64_t steps) {
  const double turn = (context.attributes().inverse ? -2 : 2) * std::numbers::pi;
  std::vector<Complex<T>> twiddles;
  for (int64_t step = 0; step < 2 * steps; ++step) {
    const double angle = turn * (static_cast<double>(step) / static_cast<double>(steps));
    twiddles.push_back({static_cast<T>(kCos.precise(angle)), static_cast<T>(kSin.precise(angle))});
  }
  return twiddles;
}

template <class T>
class Transform {
 public:
  explicit Transform(OpContext& context)
      : context_(context),
        height_(context.input(0).dim(1)),
        width_(context.input(0).dim(2)),
        steps_(std::max(height_, width_)),
        is_complex_(context.op() == Op::Fft2d),
        is_bound_(context.mode() == Mode::Bounds),
        twiddles_(makeTwiddles<T>(context, steps_)),
        real_(context, context.input(0), height_ * width_),
        imag_(context, context.input(context.inputCount() - 1), height_ * width_) {}

  void run() {
    const int64_t output_width = context_.declaredOutput().shape[2];
    int64_t element = 0;
    for (int64_t n = 0; n < context_.input(0).dim(0); ++n) {
      const Reals& real = real_.read(n);
      const Reals& imag = imag_.read(n);
      for (int64_t i = 0; i < height_ * output_width; ++i, ++element) {
        const Complex<T> sum = sumAt(real, imag, i / output_width, i % output_width);
        context_.output(0).template mutableData<T>()[element] = canonical(sum.real);
        context_.output(1).template mutableData<T>()[element] = canonical(sum.imag);
      }
    }
  }

 private:
  Complex<T> sumAt(const Reals& real, const Reals& imag, int64_t oy, int64_t ox) {
    const int64_t y_unit = steps_ / height_;
    const int64_t x_unit = steps_ / width_;
    Complex<T> sum;
    for (int64_t iy = 0; iy < height_; ++iy) {
      for (int64_t ix = 0; ix < width_; ++ix) {
        const int64_t y_steps = (iy * oy & (height_ - 1)) * y_unit;
        const int64_t x_steps = (ix * ox & (width_ - 1)) * x_unit;
        const bool on_real_axis =
            (2 * y_steps & (steps_ - 1)) == 0 && (2 * x_steps & (steps_ - 1)) == 0;
        const int64_t index = iy * width_ + ix;
        const Complex<T> value{static_cast<T>(real[index]),
                               is_complex_ ? static_cast<T>(imag[index]) : 0};
        addTerm(sum, value, twiddles_[y_steps + x_steps], on_real_axis);
      }
    }
    return sum;
  }

  void addTerm(Complex<T>& sum, Complex<T> value, Complex<T> twiddle, bool on_real_axis) {
    const auto [real, imag] = value;
    if (is_bound_) {
      const T cos = std::max<T>(std::abs(twiddle.real), FLT_MIN);
      // RFFT2D skips these terms, so the rounding error in the sine of pi does not count.
      const bool is_skipped = on_real_axis && !is_complex_;
      const T sin = std::max<T>(is_skipped ? 0 : std::abs(twiddle.imag), FLT_MIN);
      sum.real += real * cos + imag * sin;
      sum.imag += real * sin + imag * cos;
    } else if (is_complex_) {
      sum.real += real * twiddle.real + imag * twiddle.imag;
      sum.imag += -real * twiddle.imag + imag * twiddle.real;
    } else {
      sum.real += real * twiddle.real;
      if (!on_real_axis) sum.imag += -real * twiddle.imag;
    }
  }

  OpContext& context_;
  int64_t height_;
  int64_t width_;
  int64_t steps_;
  bool is_complex_;
  bool is_bound_;
  std::vector<Complex<T>> twiddles_;
  RowReader real_;
  RowReader imag_;
};

void evaluate(OpContext& context) {
  if (context.mode() == Mode::Normal) return Transform<float>(context).run();
  Transform<double>(context).run();
}

void bound(OpContext& context) {
  for (size_t index = 0; index < context.inputCount(); ++index) {
    useMagnitudes(context, index);
    // Each part has its own largest magnitude, as in the bounds files of Arm's tests.
    if (!context.attributes().local_bound) useLargestMagnitude(context, index);
  }
  evaluate(context);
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
      .evaluate = evaluate,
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
