#include "ops/rescale.h"
#include "ops/type_names.h"

#include <array>
#include <cmath>

#include "core/elements.h"
#include "ops/common_checks.h"
#include "ops/elementwise.h"
#include "ops/op_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

using enum CheckKind;
using namespace type_names;

enum Input : uint8_t { kInput, kMultiplier, kShift, kInputZp, kOutputZp };

constexpr Rule kRoundingMode{"rounding-mode", ErrorIf,
                             "rounding_mode is {found}, which is no mode"};
constexpr Rule kMultiplierType{"multiplier-type", ErrorIf,
                               "the multiplier is {found}, but scale32 calls for {expected}"};
constexpr Rule kScale32Input{"scale32-input", ErrorIf,
                             "scale32 is set, but an {type} input needs a 16-bit multiplier"};
constexpr Rule kDoubleRound{"double-round", ErrorIf,
                            "rounding_mode is {mode}, which needs scale32"};
constexpr Rule kBothUnsigned{
    "both-unsigned", ErrorIf,
    "the {input_type} input and the {output_type} output are both unsigned"};
constexpr Rule kUnsignedWidth{"unsigned-width", ErrorIf,
                              "{flag} is set, but then neither the {input_type} input nor the "
                              "{output_type} output may be wider than 16 bits"};
constexpr Rule kPerChannelRank{"per-channel-rank", ErrorIf,
                               "per_channel is set, but an input of shape {shape} has no channels"};
constexpr Rule kZeroPoint{"zero-point", ErrorIf,
                          "{operand} is {found}, but {signedness} {type} allows only {allowed}"};
constexpr Rule kMultiplierSign{"multiplier-sign", Require,
                               "the multiplier is {multiplier}, but must not be negative"};
constexpr Rule kShiftRange{"shift-range", Require, "the shift is {shift}, but must be 2 to 62"};
constexpr Rule kValueRange{
    "value-range", Require,
    "the input less its zero point is {value}, but shift {shift} allows {lowest} to {highest}"};
constexpr Rule kResultRange{"result-range", Require,
                            "{value} with multiplier {multiplier} and shift {shift} gives "
                            "{result}, which does not fit INT32"};
constexpr Rule kZeroPointOverflow{
    "zero-point-overflow", Require,
    "the scaled value {value} plus output_zp {output_zp} does not fit INT32"};

int64_t zeroPointOf(const Tensor& tensor, bool is_unsigned) {
  const int64_t stored = integerAt(tensor, 0);
  return is_unsigned ? zeroExtend(stored, bitWidth(tensor.type())) : stored;
}

void checkRescaleZeroPoint(OpCheck& check, Input index, bool is_unsigned) {
  const DType type = check.input(index).type;
  const Tensor* tensor = type == Int8 || type == DType::Shape ? nullptr : check.value(index);
  if (tensor == nullptr) return;
  const int64_t value = zeroPointOf(*tensor, is_unsigned);
  const bool allows_half = type == Int16 && is_unsigned;
  check.failIf(value != 0 && !(allows_half && value == 32768), kZeroPoint,
               index == kInputZp ? "input_zp" : "output_zp", value,
               is_unsigned ? "unsigned" : "signed", type, allows_half ? "0 or 32768" : "0");
}

void checkModes(OpCheck& check) {
  const Attributes& a = check.attributes();
  const DType in = check.input(kInput).type;
  const DType out = check.output().type;
  const RoundingMode mode = a.rounding_mode;
  check.failIf(mode == RoundingMode::Unknown, kRoundingMode, nameOf(mode));
  check.failIf(mode == RoundingMode::DoubleRound && !a.scale32, kDoubleRound, nameOf(mode));
  check.failIf(a.scale32 && in == Int48, kScale32Input, in);
  check.failIf(a.input_unsigned && a.output_unsigned, kBothUnsigned, in, out);
  const bool is_wide = bitWidth(in) > 16 || bitWidth(out) > 16;
  check.failIf(is_wide && (a.input_unsigned || a.output_unsigned), kUnsignedWidth,
               a.input_unsigned ? "input_unsigned" : "output_unsigned", in, out);
  if (mode == RoundingMode::DoubleRound) check.need(kExtDoubleRound);
  if (mode == RoundingMode::InexactRound) check.need(kExtInexactRound);
}

std::vector<Shape> check(OpCheck& check) {
  const Attributes& a = check.attributes();
  checkModes(check);
  checkRescaleZeroPoint(check, kInputZp, a.input_unsigned);
  checkRescaleZeroPoint(check, kOutputZp, a.output_unsigned);

  const DType found = check.input(kMultiplier).type;
  const DType expected = a.scale32 ? Int32 : Int16;
  check.failIf(found != expected, kMultiplierType, found, expected);
  const Shape& shape = check.input(kInput).shape;
  if (!check.failIf(a.per_channel && shape.empty(), kPerChannelRank, shape)) {
    const int64_t channels = a.per_channel ? shape.back() : 1;
    for (const Input index : {kMultiplier, kShift}) {
      const int64_t length = check.input(index).shape[0];
      check.failIf(length != channels, kLengthRule, index == kShift ? "shift" : "multiplier",
                   length, channels);
    }
  }
  return {shape};
}

void checkKnownScales(OpContext& context) {
  // While the shapes are dynamic, the multiplier's type has not been checked.
  if (isFloat(context.input(kMultiplier).type())) return;
  forEachKnown<int64_t>(context, kMultiplier, [&](int64_t channel, int64_t multiplier) {
    context.require(multiplier >= 0, kMultiplierSign, channel, multiplier);
  });
  forEachKnown<int64_t>(context, kShift, [&](int64_t channel, int64_t shift) {
    context.require(kScaleShifts.contains(shift), kShiftRange, channel, shift);
  });
}

/// apply_scale_32 or apply_scale_16, and the apply_add_s of the output zero point. The result is
/// not yet clipped.
int64_t rescaleElement(OpContext& context, const RescaleParameters& p, int64_t element,
                       int64_t stored) {
  const int64_t value = p.centred(stored);
  const Scale& scale = p.scaleOf(element);
  context.require(scale.multiplier >= 0, kMultiplierSign, element, scale.multiplier);
  if (!context.require(kScaleShifts.contains(scale.shift), kShiftRange, element, scale.shift)) {
    return p.output_zp;
  }
  const int64_t exact = applyScale(value, scale, p.double_round);
  if (context.attributes().scale32) {
    const IntegerRange allowed = scale32Inputs(scale.shift);
    context.require(allowed.contains(value), kValueRange, element, value, scale.shift,
                    allowed.lowest, allowed.highest);
  } else {
    context.require(kInt32Range.contains(exact), kResultRange, element, value, scale.multiplier,
                    scale.shift, exact);
  }
  const int64_t scaled = signExtend(exact, 32);
  context.require(kInt32Range.contains(scaled + p.output_zp), kZeroPointOverflow, element, scaled,
                  p.output_zp);
  return signExtend(scaled + p.output_zp, 32);
}

/// The lowest (side -1) or highest (side 1) result that INEXACT_ROUND allows, not yet clipped.
int64_t inexactLimit(const RescaleParameters& p, int64_t element, int64_t stored, int side) {
  const Scale& scale = p.scaleOf(element);
  const double product =
      static_cast<double>(p.centred(stored)) * static_cast<double>(scale.multiplier);
  const double ideal = std::ldexp(product, -scale.shift);
  const auto zero_point = static_cast<double>(p.output_zp);
  const double error = 0.5 + (3 * std::abs(ideal) + std::abs(ideal + zero_point)) * 0x1p-24;
  const double limit =
      side < 0 ? std::ceil(ideal - error + zero_point) : std::floor(ideal + error + zero_point);
  return static_cast<int64_t>(std::clamp(limit, -0x1p32, 0x1p32));
}

/// INEXACT_ROUND allows an interval, in which the result of SINGLE_ROUND always lies. Precise mode
/// gives the interval's lower end, and the bounds are its upper end.
void evaluate(OpContext& context) {
  const std::array inputs{&context.input(0), &context.input(1), &context.input(2),
                          &context.input(3), &context.input(4)};
  const RescaleParameters p(context.attributes(), inputs, context.declaredOutput().type);
  const bool gives_limit = context.mode() != Mode::Normal &&
                           context.attributes().rounding_mode == RoundingMode::InexactRound;
  const int side = context.mode() == Mode::Bounds ? 1 : -1;
  forEachChunk<int64_t>(context, 1, [&](IntegerChunk& c) {
    for (Eigen::Index i = 0; i < c.a.size(); ++i) {
      c.result[i] = rescaleElement(context, p, c.first_element + i, c.a[i]);
      if (gives_limit) c.result[i] = inexactLimit(p, c.first_element + i, c.a[i], side);
    }
    c.result = c.result.max(p.output_range.lowest).min(p.output_range.highest);
  });
}

/// The stored value of an unsigned number falls where the number passes half its range.
Variation variation(const Attributes& a, DType /*input*/, DType /*output*/) {
  return a.input_unsigned || a.output_unsigned ? Variation::Irregular : Variation::Monotone;
}

Accuracy accuracy(const OpContext& context) {
  if (context.attributes().rounding_mode != RoundingMode::InexactRound) return {};
  return {.kind = Accuracy::Kind::RescaleInexact,
          .unsigned_data = context.attributes().output_unsigned};
}

/// The values times the multipliers, shifted. applyScale is monotonic in both on each side of zero.
Range scaledRange(const Range& values, const Range& multipliers, int shift, bool double_round) {
  Range scaled;
  for (const Range& side : bySign(values)) {
    if (side.isEmpty()) continue;
    scaled =
        join(scaled, overCorners(side, multipliers, [&](WideInteger value, WideInteger factor) {
               return applyScale(static_cast<int64_t>(value), {static_cast<int64_t>(factor), shift},
                                 double_round);
             }));
  }
  return scaled;
}

void transfer(RangeContext& context) {
  const Attributes& a = context.attributes();
  const int input_bits = bitWidth(context.inputType());
  const int output_bits = bitWidth(context.outputType());
  const Range int32 = Range::integers(kInt32Range);
  const Range shifts = Range::integers(kScaleShifts);
  context.exempt(a.scale32 ? kResultRange : kValueRange);
  context.mapElements(5, [&](std::span<const Range> x) {
    const auto read = [&](Input index, bool is_unsigned, int bits) {
      return is_unsigned ? zeroExtended(x[index], bits) : x[index];
    };
    // A wide type has no zero point in a node that is evaluated.
    Range values = read(kInput, a.input_unsigned, input_bits);
    if (input_bits < 32) values = values - read(kInputZp, a.input_unsigned, input_bits);
    const Range output_zp = read(kOutputZp, a.output_unsigned, output_bits);

    bool is_defined = context.require(
        kMultiplierSign, x[kMultiplier],
        between(anyValue(context.inputType(kMultiplier)), 0, INT32_MAX), kMultiplier);
    is_defined &= context.require(kShiftRange, x[kShift], shifts, kShift);
    const Range legal_shifts = meet(x[kShift], shifts);
    Range results;
    for (auto shift = static_cast<int>(legal_shifts.lowest); shift <= legal_shifts.highest;
         ++shift) {
      const Range scaled =
          scaledRange(values, x[kMultiplier], shift, a.rounding_mode == RoundingMode::DoubleRound);
      is_defined &= a.scale32 ? context.require(kValueRange, values,
                                                Range::integers(scale32Inputs(shift)), kInput)
                              : context.require(kResultRange, scaled, int32, kInput);
      const Range moved = wrappedTo(Int32, scaled) + output_zp;
      is_defined &= context.require(kZeroPointOverflow, moved, int32, kInput);
      results = join(results, moved);
    }
    if (!is_defined) return anyValue(context.outputType());
    if (a.rounding_mode == RoundingMode::InexactRound) {
      // No less than the error of inexactLimit(), taken from the rounded result.
      const auto error =
          static_cast<WideInteger>(1 + (results.magnitude() + output_zp.magnitude() + 1) * 0x1p-22);
      results = results + Range::integers(-error, error);
    }
    const IntegerRange limits = (a.output_unsigned ? unsignedRange : signedRange)(output_bits);
    return wrappedTo(context.outputType(), clipped(results, limits));
  });
}

}  // namespace

RescaleParameters::RescaleParameters(const Attributes& attributes,
                                     std::span<const Tensor* const> inputs, DType output_type)
    : input_mask(attributes.input_unsigned ? zeroExtend(-1, bitWidth(inputs[kInputZp]->type()))
                                           : -1),
      input_zp(zeroPointOf(*inputs[kInputZp], attributes.input_unsigned)),
      output_zp(zeroPointOf(*inputs[kOutputZp], attributes.output_unsigned)),
      output_range(
          (attributes.output_unsigned ? unsignedRange : signedRange)(bitWidth(output_type))),
      double_round(attributes.rounding_mode == RoundingMode::DoubleRound) {
  const auto* shifts = inputs[kShift]->data<int8_t>();
  for (const int64_t multiplier : integersOf(*inputs[kMultiplier]))
    scales.push_back({multiplier, *shifts++});
}

std::vector<OpDef> defineRescale() {
  std::vector<TypeRow> rows;
  for (const DType in : {Int8, Int16, Int32, Int48}) {
    for (const DType out : {Int8, Int16, Int32}) rows.push_back(TypeRow({in, out}));
  }
  return {{
      .op = Op::Rescale,
      .family = Family::Elementwise,
      .window = kNoWindow,
      .variation = Variation::Monotone,
      .variation_for = variation,
      .inputs = {anyRank(Role::Data, "input"),
                 vectorConstant(Role::Multiplier, "multiplier", kAnyType),
                 vectorConstant(Role::Shift, "shift", 0, Int8),
                 singleConstant(Role::InputZeroPoint, "input_zp", 0),
                 singleConstant(Role::OutputZeroPoint, "output_zp", 1)},
      .outputs = {anyRank(Role::Data, "output", 1)},
      .rows = rows,
      .limits_operand_rank = true,
      .rules = {&kRoundingMode, &kMultiplierType, &kScale32Input, &kDoubleRound, &kBothUnsigned,
                &kUnsignedWidth, &kPerChannelRank, &kLengthRule, &kZeroPoint, &kMultiplierSign,
                &kShiftRange, &kValueRange, &kResultRange, &kZeroPointOverflow},
      .check = check,
      .check_known = checkKnownScales,
      .evaluate = evaluate,
      .accuracy = accuracy,
      .transfer = transfer,
  }};
}

}  // namespace assay
