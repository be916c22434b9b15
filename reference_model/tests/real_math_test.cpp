// The single-precision functions, against the host's library in double precision.
#include "core/real_math.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "tests/support/test_support.h"

namespace assay {
namespace {

/// In units of the last place. A wrong NaN, infinity or sign counts as infinitely many.
double errorOf(float found, double exact) {
  if (std::isnan(exact) || std::isnan(found))
    return std::isnan(exact) == std::isnan(found) ? 0 : HUGE_VAL;
  if (std::signbit(found) != std::signbit(exact)) return HUGE_VAL;
  if (std::abs(exact) >= 0x1p128) return std::isinf(found) ? 0 : HUGE_VAL;
  return std::abs(found - exact) / std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
}

double largestError(const RealFunction& function, double (*exact)(double)) {
  double largest = 0;
  const auto measure = [&](float x) {
    largest = std::max(largest, errorOf(function.single(x), exact(x)));
  };
  for (uint64_t bits = 0; bits >> 32 == 0; bits += 20011)
    measure(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  for (const float edge : {0.0F, 1.0F, 0.625F, 0.9F, 4.0F, 88.72283F, 88.72284F, 103.9F, 104.1F,
                           0x1p-149F, HUGE_VALF}) {
    measure(edge);
    measure(-edge);
  }
  return largest;
}

TEST_CASE("the fp32 functions err no more than stated") {
  CHECK(largestError(kExp, [](double x) { return std::exp(x); }) <= 1);
  CHECK(largestError(kLog, [](double x) { return std::log(x); }) <= 1);
  CHECK(largestError(kErf, [](double x) { return std::erf(x); }) <= 1.4);
  CHECK(largestError(kTanh, [](double x) { return std::tanh(x); }) <= 1.4);
  CHECK(largestError(kSigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }) <= 2.5);
}

TEST_CASE("the fp32 functions give the exact values that the specification lists") {
  CHECK(kExp.single(-0.0F) == 1);
  CHECK(kExp.single(-HUGE_VALF) == 0);
  CHECK(kLog.single(1) == 0);
  CHECK(kErf.single(-HUGE_VALF) == -1);
  CHECK(kTanh.single(HUGE_VALF) == 1);
  CHECK(kSigmoid.single(0) == 0.5F);
  CHECK(kSigmoid.single(-HUGE_VALF) == 0);
  CHECK(kSigmoid.single(HUGE_VALF) == 1);
}

}  // namespace
}  // namespace assay
