#include <cmath>

#include "core/shape.h"
#include "generate/node_draft.h"

namespace assay::generate {
namespace {

enum Input : uint8_t { kInput, kMultiplier, kShift, kInputZp, kOutputZp };

/// The input or the output, in numbers from which the zero point has been taken.
struct Side {
  Side(NodeDraft& d, Input zero_point_index, bool is_unsigned)
      : bits(bitWidth(d.in(zero_point_index).type)), mask(is_unsigned ? zeroExtend(-1, bits) : -1) {
    d.drawZeroPoint(zero_point_index);
    double& stored = d.in(zero_point_index).values.front();
    if (is_unsigned && bits == 16) stored = d.random.pick({0, INT16_MIN});
    zero_point = static_cast<int64_t>(stored) & mask;
    const IntegerRange whole = is_unsigned ? unsignedRange(bits) : signedRange(bits);
    range = {whole.lowest - zero_point, whole.highest - zero_point};
  }

  int64_t centred(double stored) const {
    return (static_cast<int64_t>(stored) & mask) - zero_point;
  }
  double stored(int64_t value) const {
    return static_cast<double>(signExtend(value + zero_point, bits));
  }

  int bits;
  int64_t mask;
  int64_t zero_point;
  IntegerRange range{};
};

Attributes drawAttributes(NodeDraft& d, bool has_channels) {
  const int widest = std::max(bitWidth(d.in(kInput).type), bitWidth(d.out().type));
  Attributes a;
  a.scale32 = bitWidth(d.in(kInput).type) <= 32 && !d.random.oneIn(4);
  a.per_channel = has_channels && !d.random.oneIn(4);
  // A scale for each channel tells channels apart, and every target has single rounding.
  if (d.stimulus == Stimulus::Edge) return {.scale32 = a.scale32, .per_channel = true};
  if (a.scale32 && d.random.oneIn(2)) a.rounding_mode = RoundingMode::DoubleRound;
  // It allows either neighbour of a tie.
  if (d.stimulus != Stimulus::Ties && d.random.oneIn(8))
    a.rounding_mode = RoundingMode::InexactRound;
  if (widest <= 16 && !d.is_in_graph && d.random.oneIn(2))
    (d.random.oneIn(2) ? a.input_unsigned : a.output_unsigned) = true;
  return a;
}

class RescaleMaker {
 public:
  explicit RescaleMaker(NodeDraft& draft)
      : s_(draft),
        a_(draft.node.attributes),
        input_(draft, kInputZp, a_.input_unsigned),
        output_(draft, kOutputZp, a_.output_unsigned),
        multiplier_bits_(a_.scale32 ? 31 : 15),
        values_(draft.in(kInput).values),
        count_(a_.per_channel ? draft.in(kInput).shape.back() : 1) {}

  void make() {
    const bool is_calibrated = s_.style() == Style::Spread;
    if (is_calibrated && !s_.is_in_graph && input_.bits > 16) narrowValues();
    s_.in(kMultiplier) = {
        .type = a_.scale32 ? DType::Int32 : DType::Int16, .shape = {count_}, .values = {}};
    s_.in(kShift) = {.type = DType::Int8, .shape = {count_}, .values = {}};
    for (int64_t channel = 0; channel < count_; ++channel) {
      const Scale scale = is_calibrated ? calibrate(channel) : drawScale();
      s_.in(kMultiplier).values.push_back(static_cast<double>(scale.multiplier));
      s_.in(kShift).values.push_back(scale.shift);
      for (size_t i = channel; !s_.is_in_graph && i < values_.size(); i += count_) {
        const bool reaches_limits =
            !is_calibrated && (s_.stimulus == Stimulus::Ties || s_.random.oneIn(2));
        const int64_t value = reaches_limits ? drawNearTie(scale) : input_.centred(values_[i]);
        values_[i] = input_.stored(legalInputs(scale).clip(input_.range.clip(value)));
      }
    }
  }

 private:
  /// An accumulator seldom fills its type.
  void narrowValues() {
    const auto spare_bits = static_cast<int>(s_.random.between(0, input_.bits - 12));
    for (double& value : values_) value = std::floor(std::ldexp(value, -spare_bits));
  }

  int64_t drawNormalMultiplier() {
    const int64_t most = unsignedRange(multiplier_bits_).highest;
    return s_.random.between(most / 2 + 1, most);
  }

  /// As a quantiser would choose it: the channel's values fill the output, and a few saturate.
  Scale calibrate(int64_t channel) {
    int64_t largest = 1;
    for (size_t i = channel; i < values_.size(); i += count_)
      largest = std::max(largest, std::abs(input_.centred(values_[i])));
    const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(largest)));
    // In a graph, later sums and products need room.
    int wanted_bits = output_.bits < 32 ? output_.bits : s_.is_in_graph ? 15 : 30;
    if (s_.stimulus == Stimulus::Edge) wanted_bits -= 2;
    return {drawNormalMultiplier(),
            static_cast<int>(kScaleShifts.clip(bits + multiplier_bits_ - wanted_bits))};
  }

  Scale drawScale() {
    Random& random = s_.random;
    const int64_t most = unsignedRange(multiplier_bits_).highest;
    const int64_t normal = drawNormalMultiplier();
    const int64_t any_shift = random.between(2, std::min(62, input_.bits + multiplier_bits_));
    if (s_.stimulus == Stimulus::Ladder) return {normal, static_cast<int>(any_shift)};
    if (s_.stimulus == Stimulus::Limits) {
      return {random.pick<int64_t>({0, 1, most / 2 + 1, most, most, most, normal, normal}),
              static_cast<int>(random.pick<int64_t>({2, 31, 32, 33, 62, any_shift, any_shift}))};
    }
    // Only multipliers with few bits set give exact ties.
    const int64_t eighth = (most + 1) / 8;
    return {random.pick({4 * eighth, 4 * eighth, 5 * eighth, 6 * eighth, normal}),
            multiplier_bits_ + static_cast<int>(random.between(0, std::max(input_.bits - 8, 3)))};
  }

  /// An input whose result is at or next to a half. With Stimulus::Limits, that is an end of the
  /// output.
  int64_t drawNearTie(Scale scale) {
    const double step =
        std::ldexp(1, scale.shift) / static_cast<double>(std::max<int64_t>(scale.multiplier, 1));
    const auto reach = [&](int64_t input) {
      return static_cast<int64_t>(clipTo(output_.range, static_cast<double>(input) / step));
    };
    const int64_t lowest = reach(input_.range.lowest) - 1;
    const int64_t highest = reach(input_.range.highest);
    const int64_t below =
        s_.stimulus == Stimulus::Limits
            ? s_.random.pick({lowest - 1, lowest, lowest + 1, highest - 1, highest})
            : s_.random.between(lowest, highest);
    const double tie = clipTo(input_.range, (static_cast<double>(below) + 0.5) * step);
    return static_cast<int64_t>(tie) + s_.random.pick({-1, 0, 0, 1});
  }

  IntegerRange legalInputs(Scale scale) const {
    if (a_.scale32) return scale32Inputs(scale.shift);
    // The output's zero point has to fit too.
    const double largest_result = INT32_MAX - (output_.bits < 32 ? UINT16_MAX : 0);
    const auto most = static_cast<int64_t>(
        clipTo(signedRange(49), std::ldexp(largest_result, scale.shift) /
                                    static_cast<double>(std::max<int64_t>(scale.multiplier, 1))));
    return {-most, most};
  }

  NodeDraft& s_;
  const Attributes& a_;
  Side input_;
  Side output_;
  int multiplier_bits_;
  std::vector<double>& values_;
  int64_t count_;
};

}  // namespace

void makeRescale(NodeDraft& d) {
  d.out().shape = d.first(d.drawShape());
  d.node.attributes = drawAttributes(d, !d.out().shape.empty());
  RescaleMaker(d).make();
}

}  // namespace assay::generate
