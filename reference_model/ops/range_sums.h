// What the transfer functions of sums share: convolutions, matrix products, pools and REDUCE_SUM.
#pragma once

#include <algorithm>
#include <functional>

#include "ops/range_context.h"
#include "ops/window.h"

namespace assay {

/// The ends of a range as finite doubles: an infinity is a number that overflows every type.
struct Ends {
  double low;
  double high;
};
/// A subnormal float may be flushed, and NaN is left out.
Ends endsOf(DType type, const Range& range);

/// The range of a sum that is formed a term at a time. Doubles hold it exactly as long as an
/// integer sum stays within 48 bits, and for far beyond.
struct SumRange {
  double low = 0;
  double high = 0;
  /// Of all partial sums.
  double least_partial = 0;
  double greatest_partial = 0;

  // What the error of a sum of floats depends on.
  /// The sums of the magnitudes of the terms' low ends, of their high ends, and of the larger.
  double low_magnitude = 0;
  double high_magnitude = 0;
  double magnitude = 0;
  bool has_negative_term = false;
  bool has_positive_term = false;

  static SumRange of(Ends term) {
    SumRange sum;
    sum.add(term.low, term.high);
    return sum;
  }
  void add(double term_low, double term_high) {
    low += term_low;
    high += term_high;
    least_partial = std::min(least_partial, low);
    greatest_partial = std::max(greatest_partial, high);
    low_magnitude += std::abs(term_low);
    high_magnitude += std::abs(term_high);
    magnitude += std::max(-term_low, term_high);
    has_negative_term |= term_low < 0;
    has_positive_term |= term_high > 0;
  }
  void addProduct(Ends a, Ends b) {
    const double p = a.low * b.low, q = a.low * b.high, r = a.high * b.low, s = a.high * b.high;
    add(std::min(std::min(p, q), std::min(r, s)), std::max(std::max(p, q), std::max(r, s)));
  }
  /// Goes on with the terms of another sum, that many times over.
  void append(const SumRange& other, int64_t times = 1);
};

/// Reads the ends of an operand's ranges, less its zero point, a row of the last axis at a time.
class RowRanges {
 public:
  /// `ranges` are those of the operand at that position, or coarser ones, and must outlive this.
  RowRanges(RangeContext& context, size_t operand, const RangeTensor& ranges);

  void load(int64_t row);
  Ends operator[](int64_t i) const { return {lows_[i], highs_[i]}; }

 private:
  const RangeTensor& ranges_;
  DType type_;
  int64_t length_;
  Range zero_point_;
  Tensor storage_;
  double* lows_;
  double* highs_;
  /// The row, or the first of its cells, that is loaded.
  int64_t loaded_ = -1;
};

/// Turns sums into results: it judges the REQUIREs of an integer accumulator, or adds the error
/// that a float one may have.
class SumFinisher {
 public:
  /// For sums of up to that many terms.
  SumFinisher(RangeContext& context, DType accumulator, int64_t terms);

  /// For a node that sums products of its first two operands. With `has_local_bound` false, the
  /// error of each product is measured by the largest input anywhere.
  void allowForProducts(bool has_local_bound);

  /// For integers, the value in the accumulator. Floats are divided, and rounded to the result's
  /// type.
  Range finish(const SumRange& sum, int64_t float_divisor = 1);
  Range finish(SumRange sum, const Range& bias);

 private:
  Range finishReal(const SumRange& sum, double divisor) const;

  RangeContext& context_;
  DType accumulator_;
  int64_t terms_;
  /// The error is at most `relative_error_` times the sum of the terms' magnitudes and
  /// `extra_magnitude_`, plus `absolute_error_`.
  double relative_error_ = 0;
  double extra_magnitude_ = 0;
  double absolute_error_ = 0;
  bool may_be_nan_ = false;
  bool is_unbounded_ = false;
};

/// The windows of a convolution or a pool, for its transfer function.
class WindowRanges {
 public:
  /// `terms` is the number that each element of the result is made from.
  WindowRanges(RangeContext& context, const Window::Axes& axes, int64_t terms);

  /// The first operand. Unless each pixel of the result can have its own range, the pixels are
  /// joined.
  const RangeTensor& input() const { return input_; }
  bool hasUniformPixels() const;

  /// Calls `visit(input_pixel, times)` for a pool's window: once for all, if its pixels are
  /// uniform.
  void forEachPixel(const Window& window, const std::function<void(int64_t, int64_t)>& visit) const;

  /// Sets the result by calling `prepare` for a window, and then `compute` for each channel. Where
  /// the pixels are joined, one window stands for all that the padding cuts in the same way.
  void map(const std::function<void(const Window&)>& prepare,
           const std::function<Range(int64_t channel)>& compute);

 private:
  std::vector<int64_t> pixels() const;

  RangeContext& context_;
  const Window::Axes& axes_;
  bool is_by_pixel_;
  RangeTensor input_;
};

}  // namespace assay
