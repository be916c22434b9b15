// The radix-2 fast Fourier transform, in fp64.
//
// No library serves here, since results must have the same bits on every host. Eigen's FFT, KISS
// FFT and pocketfft take their twiddle factors from the host's libm, and FFTW, which is also under
// the GPL, chooses its algorithm by the processor.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace assay {

/// Unlike std::complex, it leaves no arithmetic to the compiler's run-time library.
struct Complex {
  double real = 0;
  double imag = 0;

  Complex operator+(Complex other) const { return {real + other.real, imag + other.imag}; }
  Complex operator-(Complex other) const { return {real - other.real, imag - other.imag}; }
  Complex operator*(Complex other) const {
    return {real * other.real - imag * other.imag, real * other.imag + imag * other.real};
  }
};

class FastFourier {
 public:
  /// For sides of up to `longest`, which is a power of two and at least 4.
  FastFourier(int64_t longest, bool is_inverse);

  /// Transforms a row-major image in place, without scaling it. Its sides are powers of two. No
  /// result errs by more than about 2^-47 of the sum of the image's magnitudes.
  void transform(std::span<Complex> image, int64_t width) const;

 private:
  void transformColumns(std::span<Complex> image, int64_t width) const;

  /// Half a turn, in `longest` / 2 steps.
  std::vector<Complex> twiddles_;
};

}  // namespace assay
