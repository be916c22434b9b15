// FFT2D and RFFT2D beside the specification's pseudocode, evaluated term by term in fp64.
#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "core/elements.h"
#include "runtime/node_evaluator.h"
#include "samples/random.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

using Parts = std::array<std::vector<double>, 2>;

struct Transform {
  Node node;
  int64_t height;
  int64_t width;
  Parts input;

  bool isComplex() const { return node.op == Op::Fft2d; }
  int64_t outputWidth() const { return isComplex() ? width : width / 2 + 1; }

  Parts onModel(Mode mode) const {
    std::vector<Tensor> operands{reals(DType::Fp32, {1, height, width}, input[0])};
    if (isComplex()) operands.push_back(reals(DType::Fp32, {1, height, width}, input[1]));
    const TensorDecl part{.name = "part", .type = DType::Fp32, .shape = {1, height, outputWidth()}};
    const NodeResult result =
        NodeEvaluator().evaluate(node, operands, std::vector{part, part}, mode);
    REQUIRE(result.status == GraphStatus::Valid);
    return {realsOf(result.outputs[0]), realsOf(result.outputs[1])};
  }

  /// The result at one position, and the sums of its terms' magnitudes: real, imaginary, and again.
  std::array<double, 4> bySpecification(int64_t position) const {
    const int64_t oy = position / outputWidth();
    const int64_t ox = position % outputWidth();
    const auto floored = [](double value) { return std::max<double>(std::abs(value), FLT_MIN); };
    std::array<double, 2> largest{};
    for (size_t part = 0; part < 2 && !node.attributes.local_bound; ++part) {
      for (const double value : input[part])
        largest[part] = std::max(largest[part], floored(value));
    }
    std::array<double, 4> sums{};
    for (int64_t i = 0; i < height * width; ++i) {
      const int64_t ay = i / width * oy % height;
      const int64_t ax = i % width * ox % width;
      const double turns = static_cast<double>(ay) / static_cast<double>(height) +
                           static_cast<double>(ax) / static_cast<double>(width);
      const double angle = (node.attributes.inverse ? -2 : 2) * std::numbers::pi * turns;
      const bool is_skipped = !isComplex() && 2 * ay % height == 0 && 2 * ax % width == 0;
      const double cos = std::cos(angle);
      const double sin = is_skipped ? 0 : std::sin(angle);
      const double real = input[0][i];
      const double imag = isComplex() ? input[1][i] : 0;
      sums[0] += real * cos + imag * sin;
      if (!is_skipped) sums[1] += -real * sin + imag * cos;
      const double abs_real = std::max(floored(real), largest[0]);
      const double abs_imag = isComplex() ? std::max(floored(imag), largest[1]) : 0;
      sums[2] += abs_real * floored(cos) + abs_imag * floored(sin);
      sums[3] += abs_real * floored(sin) + abs_imag * floored(cos);
    }
    return sums;
  }

  /// The number of wrong parts among every step-th result, in all three modes.
  int countWrong(int64_t step = 1) const {
    const Parts normal = onModel(Mode::Normal);
    const Parts precise = onModel(Mode::Precise);
    const Parts bounds = onModel(Mode::Bounds);
    int wrong = 0;
    for (int64_t i = 0; i < height * outputWidth(); i += step) {
      const std::array<double, 4> sums = bySpecification(i);
      for (size_t part = 0; part < 2; ++part) {
        const double reference = sums[part];
        const double bound = sums[2 + part];
        const auto agrees = [](double value, double expected, double error) {
          if (std::isnan(expected)) return std::isnan(value);
          if (std::isinf(expected)) return value == expected;
          return std::isfinite(value) && (std::isnan(error) || std::abs(value - expected) <= error);
        };
        // The rule allows twice as many units as there are terms. One is for the last rounding.
        const double unit = std::max<double>(bound * 0x1p-24, FLT_MIN);
        const bool is_right = agrees(normal[part][i], reference, 1.01 * unit) &&
                              agrees(precise[part][i], reference, 0x1p-34 * bound) &&
                              agrees(bounds[part][i], bound, 0x1p-34 * bound);
        wrong += is_right ? 0 : 1;
      }
    }
    return wrong;
  }
};

/// From the part, the row and the column.
using Pattern = std::function<double(size_t, int64_t, int64_t)>;

Transform transformOf(Node node, int64_t height, int64_t width, const Pattern& pattern) {
  Transform transform{std::move(node), height, width};
  for (size_t part = 0; part < 2; ++part) {
    for (int64_t i = 0; i < height * width; ++i)
      transform.input[part].push_back(static_cast<float>(pattern(part, i / width, i % width)));
  }
  return transform;
}

void checkEveryKind(const Pattern& pattern, bool local_bound = true) {
  const std::vector<Node> nodes{
      {.op = Op::Fft2d}, {.op = Op::Fft2d, .attributes = {.inverse = true}}, {.op = Op::Rfft2d}};
  const std::vector<Shape> sides{{1, 1}, {2, 1}, {1, 32}, {32, 2}, {8, 16}};
  for (Node node : nodes) {
    node.attributes.local_bound = local_bound;
    for (const Shape& shape : sides) {
      INFO(nameOf(node.op), " of ", shape[0], " x ", shape[1]);
      CHECK(transformOf(node, shape[0], shape[1], pattern).countWrong() == 0);
    }
  }
}

TEST_CASE("a Fourier transform of noise is the specification's, with either kind of bound") {
  samples::Random random(1);
  for (const bool local_bound : {false, true}) {
    checkEveryKind([&](auto...) { return random.fraction() - 0.5; }, local_bound);
    checkEveryKind([&](size_t part, auto...) { return part == 0 ? random.fraction() : 0; },
                   local_bound);
  }
}

TEST_CASE("large inputs do not spoil the Fourier sums in which their coefficients are zero") {
  samples::Random random(2);
  const auto noise = [&] { return random.fraction() - 0.5; };
  checkEveryKind([&](size_t part, int64_t y, int64_t x) { return part + y + x == 0 ? 1 : 0; });
  checkEveryKind([&](size_t part, int64_t y, int64_t x) {
    return noise() * (part == 0 && y == x ? 1e30 : 1);
  });
  checkEveryKind([&](size_t part, int64_t y, int64_t x) {
    return noise() * (part == 1 && y % 2 == 0 && x % 4 == 0 ? 1 : 1e-25);
  });
  checkEveryKind([&](auto...) {
    const auto exponent = static_cast<int>(random.between(-140, 110));
    return std::ldexp(noise(), exponent);
  });
}

TEST_CASE("infinities and NaNs reach the Fourier sums as in the specification") {
  for (const double special : {HUGE_VAL, -HUGE_VAL, std::nan("")}) {
    checkEveryKind(
        [&](size_t part, int64_t y, int64_t x) { return part + y + x == 1 ? special : 3; });
    checkEveryKind(
        [&](size_t part, int64_t y, int64_t x) { return part + y + x == 0 ? special : 3; });
    checkEveryKind([&](size_t, int64_t y, int64_t) { return y == 0 ? HUGE_VAL : special; });
  }
}

TEST_CASE("a Fourier transform gives no negative zero for zeros, as its sums start at +0") {
  const Transform zeros = transformOf({.op = Op::Fft2d}, 4, 8, [](auto...) { return -0.0; });
  for (const std::vector<double>& part : zeros.onModel(Mode::Normal)) {
    CHECK(
        std::ranges::none_of(part, [](double value) { return value != 0 || std::signbit(value); }));
  }
}

TEST_CASE("a large Fourier transform with a spike in it is the specification's") {
  samples::Random random(3);
  const Pattern spike = [&](size_t part, int64_t y, int64_t x) {
    return part + y + x == 0 ? 1e30 : random.fraction();
  };
  const Node node{.op = Op::Fft2d, .attributes = {.local_bound = true}};
  CHECK(transformOf(node, 128, 256, spike).countWrong(4111) == 0);
}

}  // namespace
}  // namespace assay::test
