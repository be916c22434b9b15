#include "ops/range_sums.h"

#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "core/elements.h"
#include "core/float_format.h"
#include "core/real_math.h"
#include "core/shape.h"
#include "ops/accumulator.h"

namespace assay {
namespace {

/// Stands for an infinity. Times the least Fp32 it still overflows, and its square is finite.
constexpr double kBeyondAnyType = 1e120;

double finiteEnd(double end) { return std::clamp(end, -kBeyondAnyType, kBeyondAnyType); }

Range integersOf(double low, double high) {
  return Range::integers(static_cast<WideInteger>(low), static_cast<WideInteger>(high));
}

}  // namespace

void SumRange::append(const SumRange& other, int64_t times) {
  const auto count = static_cast<double>(times);
  least_partial =
      std::min(least_partial, low + std::min(0.0, (count - 1) * other.low) + other.least_partial);
  greatest_partial = std::max(
      greatest_partial, high + std::max(0.0, (count - 1) * other.high) + other.greatest_partial);
  low += count * other.low;
  high += count * other.high;
  low_magnitude += count * other.low_magnitude;
  high_magnitude += count * other.high_magnitude;
  magnitude += count * other.magnitude;
  has_negative_term |= other.has_negative_term;
  has_positive_term |= other.has_positive_term;
}

Ends endsOf(DType type, const Range& range) {
  const Range read = flushed(type, range);
  return read.hasNumbers() ? Ends{finiteEnd(read.low()), finiteEnd(read.high())} : Ends{0, 0};
}

RowRanges::RowRanges(RangeContext& context, size_t operand, const RangeTensor& ranges)
    : ranges_(ranges),
      type_(ranges.type),
      length_(ranges.shape.back()),
      zero_point_(Range::integer(0)),
      storage_(context.environment().buffers.allocate(DType::Fp64, DType::Fp64, {2, length_},
                                                      context.declaredOutput().name)),
      lows_(storage_.mutableData<double>()),
      highs_(lows_ + length_) {
  // That of a float must be 0.
  const std::optional<size_t> zero_point = context.def().zeroPointOf(operand);
  if (zero_point && !isFloat(type_)) zero_point_ = context.input(*zero_point).hull();
}

void RowRanges::load(int64_t row) {
  const int64_t first = ranges_.value ? row : ranges_.cellOf(row * length_);
  if (std::exchange(loaded_, first) == first) return;
  const bool is_plain = ranges_.value && !isFloat(type_);
  if (ranges_.value) loadElements<double>(ranges_.value, row * length_, std::span(lows_, length_));
  const double zero_low = zero_point_.low();
  const double zero_high = zero_point_.high();
  if (is_plain) {
    for (int64_t i = 0; i < length_; ++i) {
      highs_[i] = lows_[i] - zero_low;
      lows_[i] -= zero_high;
    }
    return;
  }
  const int64_t cell_step = ranges_.grid.back() > 1 ? 1 : 0;
  for (int64_t i = 0; i < length_; ++i) {
    const Ends term =
        endsOf(type_, ranges_.value ? Range::real(lows_[i]) : ranges_.cells[first + i * cell_step]);
    lows_[i] = term.low - zero_high;
    highs_[i] = term.high - zero_low;
  }
}

SumFinisher::SumFinisher(RangeContext& context, DType accumulator, int64_t terms)
    : context_(context), accumulator_(accumulator), terms_(terms) {
  if (!isFloat(accumulator)) return;
  for (const Rule* rule : {&kSumOverflowRule, &kBiasOverflowRule}) {
    if (std::ranges::count(context.def().rules, rule) > 0) context.exempt(*rule);
  }
  const FloatFormat sums = formatOf(accumulator);
  const FloatFormat results = formatOf(context.outputType());
  const double result_unit = std::ldexp(0.5, -results.fraction_bits);
  const double units = context.accuracy().abs_bound;
  // The rule is linear in the number of terms. Rounding after each term, as the model does, can
  // err by more in a long and narrow sum.
  const auto roundings = static_cast<double>(terms + 1);
  const double stepwise =
      kExpm1.precise(roundings * std::ldexp(0.5, -sums.fraction_bits) + 2 * result_unit);
  relative_error_ = std::min(std::max(units * result_unit, stepwise), 1e30);
  absolute_error_ = (units + 1) * results.normal_min + 2 * roundings * sums.normal_min;
  may_be_nan_ = context.rawInput(0).hull().may_be_nan;
}

void SumFinisher::allowForProducts(bool has_local_bound) {
  if (!isFloat(accumulator_)) return;
  const Range inputs = context_.rawInput(0).hull();
  const Range weights = context_.rawInput(1).hull();
  // An infinity may meet a zero, if only that of the padding.
  is_unbounded_ = !inputs.isFinite() || !weights.isFinite();
  // The rule takes each factor to be at least the least normal value.
  const double least_input = formatOf(context_.inputType(0)).normal_min;
  const double least_weight = formatOf(context_.inputType(1)).normal_min;
  const double input = std::max(inputs.magnitude(), least_input);
  const double weight = std::max(weights.magnitude(), least_weight);
  extra_magnitude_ =
      static_cast<double>(terms_) *
      (has_local_bound ? least_input * weight + input * least_weight : input * weight);
}

Range SumFinisher::finish(const SumRange& sum, int64_t float_divisor) {
  if (isFloat(accumulator_)) return finishReal(sum, static_cast<double>(float_divisor));
  const Range partial = integersOf(sum.least_partial, sum.greatest_partial);
  context_.accumulate(accumulator_, partial);
  const bool fits = context_.require(kSumOverflowRule, partial, anyValue(accumulator_));
  return fits ? integersOf(sum.low, sum.high) : anyValue(accumulator_);
}

Range SumFinisher::finish(SumRange sum, const Range& bias) {
  if (isFloat(accumulator_)) {
    sum.append(SumRange::of(endsOf(context_.outputType(), bias)));
    return bias.isFinite() ? finishReal(sum, 1) : anyValue(context_.outputType());
  }
  const Range result = finish(sum) + bias;
  context_.accumulate(accumulator_, integersOf(sum.low, sum.high) + bias);
  context_.require(kBiasOverflowRule, result, anyValue(context_.outputType()));
  return wrappedTo(context_.outputType(), result);
}

Range SumFinisher::finishReal(const SumRange& sum, double divisor) const {
  const DType type = context_.outputType();
  if (is_unbounded_) return anyValue(type);
  // A term less its share of the error is least at the term's low end, unless the error can be
  // larger than the term.
  const auto error = [&](double at_end) {
    return relative_error_ * ((relative_error_ < 1 ? at_end : sum.magnitude) + extra_magnitude_) +
           absolute_error_ * divisor;
  };
  double low = sum.has_negative_term ? sum.low - error(sum.low_magnitude)
                                     : std::max(sum.low - error(sum.low_magnitude), 0.0);
  double high = sum.has_positive_term ? sum.high + error(sum.high_magnitude)
                                      : std::min(sum.high + error(sum.high_magnitude), 0.0);

  // Terms of both signs can overflow either way, in some order, and the infinities give NaN.
  double limit = formatOf(accumulator_).normal_max;
  if (divisor == 1) limit = std::min(limit, formatOf(type).normal_max);
  if (sum.has_negative_term && sum.has_positive_term &&
      sum.magnitude + error(sum.magnitude) > limit)
    return anyValue(type);
  if (high > limit) high = HUGE_VAL;
  if (low < -limit) low = -HUGE_VAL;
  return flushed(type,
                 representable(type, Range::reals(low / divisor, high / divisor, may_be_nan_)));
}

WindowRanges::WindowRanges(RangeContext& context, const Window::Axes& axes, int64_t terms)
    : context_(context), axes_(axes) {
  const int64_t elements = elementCount(context.declaredOutput().shape);
  is_by_pixel_ = elements <= context.precision().max_cells &&
                 saturatingMultiply(elements, terms) <= context.precision().max_terms;
  const RangeTensor& input = context.input(0);
  input_ = coarsened(input, is_by_pixel_ ? input.grid : channelGrid(input.grid));
}

bool WindowRanges::hasUniformPixels() const { return input_.grid == channelGrid(input_.grid); }

void WindowRanges::forEachPixel(const Window& window,
                                const std::function<void(int64_t, int64_t)>& visit) const {
  if (hasUniformPixels()) return visit(0, window.tapCount());
  window.forEachTap([&](int64_t input_pixel, int64_t) { visit(input_pixel, 1); });
}

std::vector<int64_t> WindowRanges::pixels() const {
  const Shape& shape = context_.declaredOutput().shape;
  std::vector<int64_t> all(is_by_pixel_ ? elementCount(shape) / shape.back() : 1);
  std::iota(all.begin(), all.end(), 0);
  if (is_by_pixel_) return all;
  for (const WindowAxis& axis : axes_) {
    std::set<std::pair<int64_t, int64_t>> seen;
    std::vector<int64_t> extended;
    for (int64_t position = 0; position < axis.output; ++position) {
      const AxisTaps taps = axis.tapsAt(position);
      if (!seen.emplace(taps.count, taps.count == 0 ? 0 : taps.first.kernel).second) continue;
      for (const int64_t outer : all) extended.push_back(outer * axis.output + position);
    }
    all = std::move(extended);
  }
  return all;
}

void WindowRanges::map(const std::function<void(const Window&)>& prepare,
                       const std::function<Range(int64_t)>& compute) {
  const Shape& shape = context_.declaredOutput().shape;
  const int64_t channels = shape.back();
  const Shape grid = is_by_pixel_ ? shape : channelGrid(shape);
  std::vector<Range> cells(elementCount(grid));
  for (const int64_t pixel : pixels()) {
    context_.environment().checkpoint();
    prepare(Window(axes_, pixel));
    for (int64_t channel = 0; channel < channels; ++channel) {
      context_.setCell(shape, pixel * channels + channel);
      Range& cell = cells[is_by_pixel_ ? pixel * channels + channel : channel];
      cell = join(cell, compute(channel));
    }
  }
  context_.setCells(grid, std::move(cells));
}

}  // namespace assay
