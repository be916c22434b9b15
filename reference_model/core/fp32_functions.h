// Transcendental functions in single precision, for a float or for a vector of them. The plain and
// the tuned kernels share this source. It uses only operations that IEEE 754 rounds exactly and no
// fused multiply-add, so every host and vector width gives the same bits.
//
// The polynomials are minimax fits. Against fp64, EXP and LOG err by at most 1 ulp, ERF and TANH by
// 1.4 and SIGMOID by 2.5, over all arguments. A NaN gives some NaN.
//
// This header is compiled under each instruction set's flags too, so all of it is always inlined.
#pragma once

#include <cstdint>

namespace assay {

/// `F` is float or a vector of floats, and `I` is as many int32_t.
template <class F, class I>
class Fp32Functions {
 public:
  [[gnu::always_inline]] static F exp(F x) {
    // Computing the zero that a mask of minus infinity gives would be slow on some processors.
    const auto vanishes = x < -104.0F;
    const F bounded = vanishes ? all(0) : (x > 89.0F ? all(89) : x);
    const F shifted = bounded * 1.442695F + kRounder;
    const F whole = shifted - kRounder;
    const F rest = (bounded - whole * kLn2High) - whole * kLn2Low;
    const F terms =
        polynomial(rest, 0.49999994F, 0.16666521F, 0.041668266F, 0.008368676F, 0.0013820743F);
    // Two factors reach the subnormals and infinity, and only the second one rounds.
    const I exponents = (bitsOf(shifted) & 0x3ff) ^ 0x200;
    const I first = exponents >> 1;
    const F result =
        (1.0F + (rest + rest * rest * terms)) * powerOfTwo(first) * powerOfTwo(exponents - first);
    return vanishes ? all(0) : result;
  }

  [[gnu::always_inline]] static F log(F x) {
    constexpr int32_t kRootOfHalf = 0x3f3504f3;
    const auto is_subnormal = x < 0x1p-126F;
    const I bits = bitsOf(abs(is_subnormal ? x * 0x1p23F : x)) - kRootOfHalf;
    // x is (1 + rest) * 2^whole, where 1 + rest lies within a factor of root 2 from 1.
    const F rest = fromBits((bits & 0x7fffff) + kRootOfHalf) - 1.0F;
    const F whole = fromBits((bits >> 23) + bitsOf(all(kRounder))) -
                    (is_subnormal ? all(kRounder + 23) : all(kRounder));
    const F square = rest * rest;
    const F terms = polynomial(rest, 0.3333333F, -0.2500082F, 0.20001243F, -0.1662341F, 0.1420154F,
                               -0.1315955F, 0.12762485F, -0.076369405F);
    const F small = (square * rest * terms + whole * kLn2Low) - 0.5F * square;
    const F result = x < kInfinity ? (rest + small) + whole * kLn2High : x;
    return x > 0.0F ? result : (x == 0.0F ? all(-kInfinity) : all(__builtin_nanf("")));
  }

  [[gnu::always_inline]] static F erf(F x) {
    const F size = abs(x) > 4.0F ? all(4) : abs(x);
    const F near = size + size * polynomial(size * size, 0.12837915F, -0.37612507F, 0.11281961F,
                                            -0.026772097F, 0.0050014965F, -0.0006034507F);
    // This is the logarithm of 1 - erf(x), negated.
    const F decay = size + size * polynomial(size, 0.12851661F, 0.6357112F, 0.1052706F,
                                             -0.022895208F, 0.0032164855F, -0.00021415924F);
    return withSignOf(x, size < 0.9F ? near : 1.0F - exp(-decay));
  }

  [[gnu::always_inline]] static F tanh(F x) {
    const F size = abs(x) > 10.0F ? all(10) : abs(x);
    const F square = size * size;
    const F near = size + size * (square * polynomial(square, -0.3333328F, 0.13331409F,
                                                      -0.053736918F, 0.020629836F, -0.005694468F));
    return withSignOf(x, size < 0.625F ? near : 1.0F - 2.0F / (exp(size + size) + 1.0F));
  }

  [[gnu::always_inline]] static F sigmoid(F x) {
    const F decay = exp(-abs(x));
    return (x < 0.0F ? decay : all(1)) / (1.0F + decay);
  }

 private:
  static constexpr float kInfinity = __builtin_inff();
  /// Adding this rounds to a whole number, and leaves that in the low bits.
  static constexpr float kRounder = 0x1.8p23F;
  /// The logarithm of 2 in two parts. The first has so few bits that its multiples are exact.
  static constexpr float kLn2High = 0x1.62e4p-1F;
  static constexpr float kLn2Low = 0x1.7f7d1cp-20F;

  [[gnu::always_inline]] static F all(float value) { return value - F{}; }
  [[gnu::always_inline]] static I bitsOf(F x) { return __builtin_bit_cast(I, x); }
  [[gnu::always_inline]] static F fromBits(I bits) { return __builtin_bit_cast(F, bits); }
  [[gnu::always_inline]] static F abs(F x) { return fromBits(bitsOf(x) & INT32_MAX); }
  [[gnu::always_inline]] static F withSignOf(F x, F size) {
    return fromBits(bitsOf(size) | (bitsOf(x) & INT32_MIN));
  }
  /// 2^(exponent - 256).
  [[gnu::always_inline]] static F powerOfTwo(I exponent) {
    return fromBits((exponent - (256 - 127)) << 23);
  }

  /// The coefficients start with that of x^0.
  template <class... Higher>
  [[gnu::always_inline]] static F polynomial(F x, float lowest, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) {
      return all(lowest);
    } else {
      return lowest + x * polynomial(x, higher...);
    }
  }
};

}  // namespace assay
