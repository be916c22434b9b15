// The arithmetic of RESCALE.
#pragma once

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

/// applyScale in 32-bit lanes. A shift below 32 is made up to 32 by shifting the value left, which
/// loses bits exactly when the value fails its REQUIRE. Every rounding term is then a multiple of
/// 2^30, so that the top two bits of the product's low half decide what carries into the high one.
template <bool kIsSimple>
class Scaler {
 public:
  Scaler() = default;
  /// For the vector of channels from `channel` on.
  ASSAY_INLINE Scaler(const LaneConstants& constants, int64_t channel) {
    if (!constants.per_column) channel = 0;
    multiplier_ = load<I32>(constants.table + channel);
    const I32 shift = load<I32>(constants.shifts + channel);
    if constexpr (kIsSimple) {
      right_ = shift - 32;
      high_rounding_ = shiftLeft(splat(2 * constants.output_zero_point + 1), shift - 33);
    } else {
      right_ = maximum(shift - 32, I32{});
      high_rounding_ = (1 << right_) >> 1;
      left_ = maximum(32 - shift, I32{});
      const I32 twice = constants.double_round ? (shift > 31) & 1 : I32{};
      low_rounding_ = ((shift <= 32) & 2) + twice;
      below_zero_ = twice + twice;
      input_zero_point_ = constants.input_zero_point;
      output_zero_point_ = constants.output_zero_point;
    }
  }

  /// Gives the results before they are clipped. Sets bits of `lost` in the lanes that fail.
  ASSAY_INLINE I32 operator()(I32 value, I32& lost) const {
    if constexpr (kIsSimple) return (multiplyHigh(value, multiplier_) + high_rounding_) >> right_;
    const I32 unshifted = subtract(value, splat(input_zero_point_));
    value = shiftLeft(unshifted, left_);
    lost |= (value >> left_) ^ unshifted;
    const auto top_bits = I32(U32(multiply(value, multiplier_)) >> 30);
    const I32 carry = (top_bits + low_rounding_ - ((value >> 31) & below_zero_)) >> 2;
    return ((multiplyHigh(value, multiplier_) + high_rounding_ + carry) >> right_) +
           output_zero_point_;
  }

 private:
  I32 multiplier_{};
  I32 right_{};
  I32 high_rounding_{};
  I32 left_{};
  I32 low_rounding_{};
  /// How much less the low rounding term is for a negative value.
  I32 below_zero_{};
  int32_t input_zero_point_ = 0;
  int32_t output_zero_point_ = 0;
};

template <bool kIsSimple>
bool scale(const Lanes& lanes) {
  const LaneConstants constants = *lanes.constants;
  const Clamper<int32_t> clamp(constants.bounds);
  const auto [input, input_mask] = lanes.operands[0];
  std::byte* const result = lanes.result;
  const int64_t end = lanes.rows * lanes.stride * 4;
  // With one scale for all and no lanes to leave unchecked, the tile is one column of vectors.
  const bool as_one = !constants.per_column && (kIsSimple || lanes.columns == lanes.stride);
  const int64_t columns = as_one ? kLanes<int32_t> : lanes.columns;
  const int64_t step = as_one ? kBytes : lanes.stride * 4;

  I32 failed{};
  for (int64_t column = 0; column < columns; column += kLanes<int32_t>) {
    const Scaler<kIsSimple> scaler(constants, lanes.first_column + column);
    I32 lost{};
    _Pragma("GCC unroll 2") for (int64_t at = column * 4; at < end; at += step) {
      store(result + at, clamp(scaler(load<I32>(input + (at & input_mask)), lost)));
    }
    failed |= (lost != 0) & firstLanes(columns - column);
  }
  return kIsSimple || !anyNegative(failed);
}

/// Int48 values with 16-bit multipliers. Fails if a result leaves 32 bits.
bool scaleInt48(const Lanes& lanes) {
  const LaneConstants constants = *lanes.constants;
  const auto low = static_cast<int64_t>(constants.bounds.low);
  const auto high = static_cast<int64_t>(constants.bounds.high);
  const auto [input, input_mask] = lanes.operands[0];
  bool fits = true;
  for (int64_t row = 0; row < lanes.rows; ++row) {
    for (int64_t column = 0; column < lanes.columns; ++column) {
      const int64_t at = row * lanes.stride + column;
      const int64_t channel = constants.per_column ? lanes.first_column + column : 0;
      const auto value = static_cast<int64_t>(load<double>(input + (at * 8 & input_mask)));
      const int64_t halves = value * constants.table[channel] >> (constants.shifts[channel] - 1);
      const int64_t scaled = (halves + 1) >> 1;
      const int64_t sum = scaled + constants.output_zero_point;
      fits &= scaled == static_cast<int32_t>(scaled) && sum == static_cast<int32_t>(sum);
      store(lanes.result + at * 4, static_cast<int32_t>(sum < low ? low : sum > high ? high : sum));
    }
  }
  return fits;
}

}  // namespace
}  // namespace assay::fast
