#include "ops/fast_fourier.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <numbers>

#include "core/real_math.h"

namespace assay {

FastFourier::FastFourier(int64_t longest, bool is_inverse) {
  assert(longest >= 4 && std::has_single_bit(static_cast<uint64_t>(longest)));
  const auto sine = [&](int64_t step) {
    const double turns = static_cast<double>(step) / static_cast<double>(longest);
    return kSin.precise(2 * std::numbers::pi * turns);
  };
  // Sines of at most a quarter turn make the factors symmetric, and exact on the axes.
  for (int64_t step = 0; step < longest / 2; ++step) {
    const double imag = sine(std::min(step, longest / 2 - step));
    twiddles_.push_back({sine(longest / 4 - step), is_inverse ? imag : -imag});
  }
}

void FastFourier::transform(std::span<Complex> image, int64_t width) const {
  for (int64_t first = 0; first < std::ssize(image); first += width)
    transformColumns(image.subspan(first, width), 1);
  transformColumns(image, width);
}

// Cooley and Tukey's decimation in time.
void FastFourier::transformColumns(std::span<Complex> image, int64_t width) const {
  const int64_t height = std::ssize(image) / width;
  assert(std::has_single_bit(static_cast<uint64_t>(height)) && height <= 2 * std::ssize(twiddles_));
  const auto row = [&](int64_t y) { return image.subspan(y * width, width); };

  // `reversed` is y with its bits in the reverse order.
  for (int64_t y = 1, reversed = 0; y < height; ++y) {
    int64_t bit = height / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
    if (y < reversed) std::ranges::swap_ranges(row(y), row(reversed));
  }

  for (int64_t half = 1; half < height; half *= 2) {
    const int64_t stride = std::ssize(twiddles_) / half;
    for (int64_t first = 0; first < height; first += 2 * half) {
      for (int64_t k = 0; k < half; ++k) {
        const Complex twiddle = twiddles_[k * stride];
        const std::span<Complex> even = row(first + k);
        const std::span<Complex> odd = row(first + k + half);
        for (int64_t x = 0; x < width; ++x) {
          const Complex turned = odd[x] * twiddle;
          odd[x] = even[x] - turned;
          even[x] = even[x] + turned;
        }
      }
    }
  }
}

}  // namespace assay
