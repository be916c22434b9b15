// RESCALE as instructions of an Epilogue.
#include "ops/rescale.h"

#include <algorithm>
#include <cstdlib>

#include "core/elements.h"
#include "fast/elementwise.h"

namespace assay::fast {
namespace {

constexpr size_t kPadding = kMaxVectorBytes / 4;

/// The results for inputs in `centred`, before they are clipped.
IntegerRange scaledRange(const RescaleParameters& p, IntegerRange centred) {
  if (p.scales.size() > 1) return kInt32Range;
  const auto scaled = [&](int64_t value) {
    return kInt32Range.clip(applyScale(value, p.scales[0], p.double_round) + p.output_zp);
  };
  return {scaled(centred.lowest), scaled(centred.highest)};
}

/// Whether the scale is a whole number, by which all of `centred` may be multiplied.
bool isWholeFactor(const RescaleParameters& p, IntegerRange centred) {
  const Scale scale = p.scales[0];
  return p.scales.size() == 1 && scale.shift < 32 &&
         scale.multiplier % (int64_t{1} << scale.shift) == 0 &&
         covers(scale32Inputs(scale.shift), centred);
}

Value multiplyByWholeFactor(EpilogueBuilder& builder, const RescaleParameters& p,
                            const Value& input, IntegerRange range) {
  const int64_t factor = p.scales[0].multiplier >> p.scales[0].shift;
  const int64_t offset = p.output_zp - p.input_zp * factor;
  if (factor != 1) {
    return builder.apply(LaneOp::MultiplyAdd,
                         {input, builder.integer(factor), builder.integer(offset)}, range);
  }
  return offset == 0 ? input : builder.apply(LaneOp::Add, {input, builder.integer(offset)}, range);
}

/// See LaneConstants::is_simple.
bool isSimple(const RescaleParameters& p) {
  const auto suits = [&](Scale scale) {
    return scale.shift > 32 && std::abs(p.output_zp) << (scale.shift - 32) <= 1 << 29;
  };
  return !p.double_round && p.input_zp == 0 && std::ranges::all_of(p.scales, suits);
}

Value scaleAndClip(EpilogueBuilder& builder, const RescaleParameters& p, LaneOp op,
                   const Value& input, IntegerRange range) {
  std::vector<int32_t> multipliers(p.scales.size() + kPadding,
                                   static_cast<int32_t>(p.scales[0].multiplier));
  std::vector<int32_t> shifts(multipliers.size(), p.scales[0].shift);
  for (size_t i = 1; i < p.scales.size(); ++i) {
    multipliers[i] = static_cast<int32_t>(p.scales[i].multiplier);
    shifts[i] = p.scales[i].shift;
  }
  const LaneConstants constants{.bounds = boundsOf(p.output_range),
                                .per_column = p.scales.size() > 1,
                                .double_round = p.double_round,
                                .is_simple = isSimple(p),
                                .input_zero_point = static_cast<int32_t>(p.input_zp),
                                .output_zero_point = static_cast<int32_t>(p.output_zp)};
  return builder.apply(op, {input},
                       {p.output_range.clip(range.lowest), p.output_range.clip(range.highest)},
                       constants, std::move(multipliers), std::move(shifts));
}

Value scale32BitLanes(EpilogueBuilder& builder, RescaleParameters& p, bool is_scale32,
                      Value input) {
  // The same factor with a wider multiplier passes the kernel's check on values unless the result
  // is near to failing its own.
  if (!is_scale32) {
    for (Scale& scale : p.scales) {
      const int extra = std::min(16, static_cast<int>(kScaleShifts.highest) - scale.shift);
      scale = {scale.multiplier << extra, scale.shift + extra};
    }
  }
  if (p.input_mask != -1) {
    input = builder.apply(LaneOp::And, {input, builder.integer(p.input_mask)}, {0, p.input_mask});
  }
  const IntegerRange centred{input.range.lowest - p.input_zp, input.range.highest - p.input_zp};
  const IntegerRange range = scaledRange(p, centred);
  if (isWholeFactor(p, centred)) {
    return builder.clamp(multiplyByWholeFactor(builder, p, input, range), p.output_range);
  }
  return scaleAndClip(builder, p, LaneOp::Scale, input, range);
}

}  // namespace

bool canLowerRescale(const NodeView& node) {
  if (!node.hasConstantsFrom(1)) return false;
  // The other modes ask for the ends of the interval that INEXACT_ROUND allows.
  if (node.mode() != Mode::Normal && node.attributes().rounding_mode == RoundingMode::InexactRound)
    return false;
  const std::span shifts(node.constant(2).data<int8_t>(), node.constant(2).size());
  return std::ranges::all_of(shifts, [](int8_t shift) { return kScaleShifts.contains(shift); }) &&
         std::ranges::min(integersOf(node.constant(1))) >= 0;
}

Value lowerRescale(EpilogueBuilder& builder, const NodeView& node, Value input) {
  const std::array operands{&node.constant(0), &node.constant(1), &node.constant(2),
                            &node.constant(3), &node.constant(4)};
  const DType type = node.output().type;
  RescaleParameters p(node.attributes(), operands, type);
  const Value result = input.lane == DType::Fp64
                           ? scaleAndClip(builder, p, LaneOp::ScaleInt48, input, kInt32Range)
                           : scale32BitLanes(builder, p, node.attributes().scale32, input);
  return wrapTo(builder, type, result);
}

}  // namespace assay::fast
