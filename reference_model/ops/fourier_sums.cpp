// The sums that define FFT2D and RFFT2D. They are taken in fp64, and rounded once.
//
// A fast transform errs in proportion to the whole input, but the specification may allow a result
// an error in proportion to its own terms only. That is far less if all the large inputs meet a
// sine or a cosine near zero. Such a result is *ill-conditioned*. It gets its largest terms one by
// one, as the specification writes them, until a fast transform of the others is good enough. Terms
// that are not finite are added in that way too.
#include "ops/fourier_sums.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/elements.h"
#include "core/real_math.h"
#include "ops/accumulator.h"
#include "ops/fast_fourier.h"

namespace assay {
namespace {

/// The least share of the input's magnitudes that a well-conditioned result's terms add up to. A
/// fast transform then errs by at most 2^-35 of those, and fp32 has a unit of 2^-24.
constexpr double kLeastShare = 0x1p-12;
/// Between two fast transforms, so many terms for each pixel are added one by one. That takes about
/// as long as a transform. The more results are ill-conditioned, the fewer inputs can be the cause.
constexpr int64_t kTermsForEachPixel = 16;
/// Sums of magnitudes below this cannot overflow fp64.
constexpr double kHuge = 0x1p960;

double magnitudeOf(Complex value) { return std::abs(value.real) + std::abs(value.imag); }

/// An image whose sides are powers of two, and which repeats in both directions.
struct Grid {
  int64_t height;
  int64_t width;

  int64_t size() const { return height * width; }
  int64_t indexOf(int64_t y, int64_t x) const {
    return (y & (height - 1)) * width + (x & (width - 1));
  }
};

class FourierSums {
 public:
  explicit FourierSums(OpContext& context)
      : context_(context),
        is_complex_(context.op() == Op::Fft2d),
        is_bound_(context.mode() == Mode::Bounds),
        input_{context.input(0).dim(1), context.input(0).dim(2)},
        half_{std::max<int64_t>(input_.height / 2, 1), std::max<int64_t>(input_.width / 2, 1)},
        output_width_(context.declaredOutput().shape[2]),
        steps_(std::max<int64_t>({input_.height, input_.width, 4})),
        fourier_(steps_, context.attributes().inverse),
        real_(context, context.input(0), input_.width),
        imag_(context, context.input(context.inputCount() - 1), input_.width),
        remaining_(allocate<Complex>(input_.size())),
        transformed_(allocate<Complex>(is_bound_ ? half_.size() : input_.size())),
        magnitudes_(allocate<Complex>(half_.size())),
        sums_(allocate<Complex>(input_.height * output_width_)),
        pixel_list_(allocate<int64_t>(input_.size())),
        result_list_(allocate<int64_t>(std::ssize(sums_))) {
    makeCoefficients();
    if (is_bound_) makeCosineSeries();
  }

  void run(int64_t batch) {
    load(batch);
    std::ranges::fill(sums_, Complex{});
    std::span<int64_t> open = result_list_;
    std::iota(open.begin(), open.end(), 0);
    // With the NaNs out of the way, an infinite bound is final.
    moveTerms(findPixels([](double magnitude) { return std::isnan(magnitude); }), open);
    moveTerms(findPixels([](double magnitude) { return magnitude >= kHuge; }), open);
    for (open = addFastSums(open); !open.empty(); open = addFastSums(open)) {
      const std::span<int64_t> pixels = findPixels([](double magnitude) { return magnitude > 0; });
      const int64_t count = kTermsForEachPixel * input_.size() / std::ssize(open);
      moveTerms(largestOf(pixels, count), open);
      if (count >= std::ssize(pixels)) break;
    }
    store(batch);
  }

 private:
  template <class T>
  std::span<T> allocate(int64_t count) {
    storage_.push_back(context_.scratch(DType::Fp64, {count, sizeof(T) / sizeof(double)}));
    return {storage_.back().mutableData<T>(), static_cast<size_t>(count)};
  }

  void load(int64_t batch) {
    for (int64_t y = 0; y < input_.height; ++y) {
      const std::span<Complex> row = remaining_.subspan(y * input_.width, input_.width);
      const Reals& real = real_.read(batch * input_.height + y);
      for (int64_t x = 0; x < input_.width; ++x) row[x] = {real[x], 0};
      if (!is_complex_) continue;
      const Reals& imag = imag_.read(batch * input_.height + y);
      for (int64_t x = 0; x < input_.width; ++x) row[x].imag = imag[x];
    }
  }

  void store(int64_t batch) {
    for (int64_t i = 0; i < std::ssize(sums_); ++i) {
      setReal(context_.output(0), batch * std::ssize(sums_) + i, sums_[i].real);
      setReal(context_.output(1), batch * std::ssize(sums_) + i, sums_[i].imag);
    }
  }

  template <class Wanted>
  std::span<int64_t> findPixels(Wanted is_wanted) {
    size_t count = 0;
    for (int64_t pixel = 0; pixel < input_.size(); ++pixel) {
      if (is_wanted(magnitudeOf(remaining_[pixel]))) pixel_list_[count++] = pixel;
    }
    return pixel_list_.first(count);
  }

  /// They stay in the specification's order.
  std::span<int64_t> largestOf(std::span<int64_t> pixels, int64_t count) const {
    if (count >= std::ssize(pixels)) return pixels;
    std::ranges::nth_element(pixels, pixels.begin() + count, {}, [&](int64_t pixel) {
      return std::pair(-magnitudeOf(remaining_[pixel]), pixel);
    });
    std::ranges::sort(pixels.first(count));
    return pixels.first(count);
  }

  // The specification's sums.

  /// The cosine and sine of every angle. As H and W are powers of two, each angle is a whole number
  /// of steps, and below two turns. Those that should be zero keep their rounding errors, since the
  /// specification's reference has them.
  void makeCoefficients() {
    const double turn = (context_.attributes().inverse ? -2 : 2) * std::numbers::pi;
    for (int64_t step = 0; step < 2 * steps_; ++step) {
      const double angle = turn * (static_cast<double>(step) / static_cast<double>(steps_));
      coefficients_.push_back({kCos.precise(angle), kSin.precise(angle)});
    }
  }

  /// Adds the pixels' terms to those results, and takes the pixels out of the remaining input.
  void moveTerms(std::span<const int64_t> pixels, std::span<const int64_t> results) {
    if (pixels.empty()) return;
    const auto is_final = [&](double sum) {
      return std::isnan(sum) || (is_bound_ && std::isinf(sum));
    };
    const int64_t y_unit = steps_ / input_.height;
    const int64_t x_unit = steps_ / input_.width;
    for (const int64_t result : results) {
      context_.environment().checkpoint();
      const int64_t oy = result / output_width_;
      const int64_t ox = result % output_width_;
      Complex& sum = sums_[result];
      for (const int64_t pixel : pixels) {
        if (is_final(sum.real) && is_final(sum.imag)) break;
        const int64_t ay = pixel / input_.width * oy & (input_.height - 1);
        const int64_t ax = pixel * ox & (input_.width - 1);
        sum = sum + termOf(remaining_[pixel], ay * y_unit, ax * x_unit);
      }
    }
    for (const int64_t pixel : pixels) remaining_[pixel] = {};
  }

  Complex termOf(Complex value, int64_t y_steps, int64_t x_steps) const {
    const auto [real, imag] = value;
    const auto [cos, sin] = coefficients_[y_steps + x_steps];
    // RFFT2D skips these terms of its imaginary part, so the error in the sine of pi does not
    // count.
    const bool is_skipped = !is_complex_ && ((y_steps | x_steps) & (steps_ / 2 - 1)) == 0;
    if (is_bound_) {
      const double abs_cos = std::max<double>(std::abs(cos), FLT_MIN);
      const double abs_sin = std::max<double>(is_skipped ? 0 : std::abs(sin), FLT_MIN);
      return {real * abs_cos + imag * abs_sin, real * abs_sin + imag * abs_cos};
    }
    return {real * cos + imag * sin, is_skipped ? 0 : -real * sin + imag * cos};
  }

  // The fast sums.

  /// Adds all the remaining terms to the results that are well-conditioned, and returns the others.
  std::span<int64_t> addFastSums(std::span<int64_t> results) {
    context_.environment().checkpoint();
    transformMagnitudes();
    const auto differs = [&](Complex value) { return magnitudeOf(value - remaining_[0]) > 0; };
    const bool is_uniform = is_bound_ && std::ranges::none_of(remaining_, differs);
    if (is_bound_) {
      std::ranges::fill(transformed_, Complex{NAN, NAN});
    } else {
      std::ranges::copy(remaining_, transformed_.begin());
      fourier_.transform(transformed_, input_.width);
    }
    size_t count = 0;
    for (const int64_t result : results) {
      const int64_t oy = result / output_width_;
      const int64_t ox = result % output_width_;
      if (isIllConditioned(oy, ox)) {
        results[count++] = result;
      } else if (!is_bound_) {
        sums_[result] = sums_[result] + transformed_[input_.indexOf(oy, ox)];
      } else {
        // An odd multiple of a frequency has the same angles in another order, so for a uniform
        // input, as without local_bound, only the lowest set bits matter.
        sums_[result] =
            sums_[result] + (is_uniform ? boundAt(oy & -oy, ox & -ox) : boundAt(oy, ox));
      }
    }
    return results.first(count);
  }

  /// Only even frequencies are needed, and they are those of the image folded to half its sides.
  void transformMagnitudes() {
    std::ranges::fill(magnitudes_, Complex{});
    for (int64_t y = 0; y < input_.height; ++y) {
      for (int64_t x = 0; x < input_.width; ++x) {
        const Complex value = remaining_[input_.indexOf(y, x)];
        Complex& sum = magnitudes_[half_.indexOf(y, x)];
        sum = sum + Complex{magnitudeOf(value), std::abs(value.real) - std::abs(value.imag)};
      }
    }
    fourier_.transform(magnitudes_, half_.width);
  }

  /// As |cos a| >= (1 + cos 2a) / 2 and |sin a| >= (1 - cos 2a) / 2, the magnitudes of the terms of
  /// either part add up to at least (total - |imbalance|) / 2.
  bool isIllConditioned(int64_t oy, int64_t ox) const {
    const double total = magnitudes_[0].real;
    // The sum of (|real| - |imag|) cos 2a. The sines cancel between opposite frequencies.
    const double imbalance =
        (magnitudes_[half_.indexOf(oy, ox)].imag + magnitudes_[half_.indexOf(-oy, -ox)].imag) / 2;
    return (total - std::abs(imbalance)) / 2 < kLeastShare * total;
  }

  /// At every step, |cos a| is the sum of series[j] cos 2ja. So is |sin a|, with the odd terms
  /// negated.
  void makeCosineSeries() {
    const int64_t period = steps_ / 2;
    for (int64_t step = 0; step < period; ++step) {
      // As a sine, the cosine of a quarter turn is exactly zero.
      const double cos = coefficients_[std::abs(period / 2 - step)].imag;
      series_.push_back({std::abs(cos) / static_cast<double>(period), 0});
    }
    fourier_.transform(series_, period);
  }

  /// The sums of the remaining terms' magnitudes. By that series, they are sums over the multiples
  /// of the frequency, in which each multiple meets its opposite, so that the sines cancel again.
  Complex boundAt(int64_t oy, int64_t ox) {
    Complex& bound = transformed_[half_.indexOf(oy, ox)];
    if (!std::isnan(bound.real)) return bound;
    context_.environment().checkpoint();
    double even = 0;
    double odd = 0;
    for (int64_t j = 0; j < std::ssize(series_); j += 2) {
      even += series_[j].real * magnitudes_[half_.indexOf(j * oy, j * ox)].real;
      odd += series_[j + 1].real * magnitudes_[half_.indexOf((j + 1) * oy, (j + 1) * ox)].imag;
    }
    bound = {even + odd, even - odd};
    transformed_[half_.indexOf(-oy, -ox)] = bound;
    return bound;
  }

  OpContext& context_;
  bool is_complex_;
  bool is_bound_;
  Grid input_;
  Grid half_;
  int64_t output_width_;
  /// The steps of a turn.
  int64_t steps_;
  FastFourier fourier_;
  std::vector<Complex> coefficients_;
  std::vector<Complex> series_;
  RowReader real_;
  RowReader imag_;
  std::vector<Tensor> storage_;
  /// The input, with zeros for the pixels whose terms have been added one by one.
  std::span<Complex> remaining_;
  /// Its transform. For bounds, those that have been computed, and NaN for the others.
  std::span<Complex> transformed_;
  /// The transform of (|real| + |imag|) + i (|real| - |imag|), at twice each frequency.
  std::span<Complex> magnitudes_;
  std::span<Complex> sums_;
  std::span<int64_t> pixel_list_;
  std::span<int64_t> result_list_;
};

}  // namespace

void computeFourierSums(OpContext& context) {
  FourierSums sums(context);
  for (int64_t batch = 0; batch < context.input(0).dim(0); ++batch) sums.run(batch);
}

}  // namespace assay
