#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cause/datapath.h"
#include "cause/neighbours.h"
#include "cause/rounding.h"
#include "core/elements.h"

namespace assay {
namespace {

using enum Rounding;

constexpr std::array kRoundings{Down, TowardZero, HalfAway, HalfEven, HalfUp, Up, HalfDown};
constexpr const char* kKeepsLowBits = "keeps the low bits of a result that it should clip";

std::string rounds(Rounding rounding) { return fmt::format("rounds {}", nameOf(rounding)); }
Edit scaledEdit(std::string formula) { return valueEdit(target::kScaled, std::move(formula)); }

Edit groupEdit(const char* target, int64_t terms, std::string formula) {
  Edit edit = valueEdit(target, std::move(formula));
  edit.terms = terms;
  return edit;
}

void addShiftRoundings(Variants& variants, std::optional<Rounding> specified) {
  for (const Rounding rounding : kRoundings) {
    if (rounding != specified)
      variants.add(rounds(rounding),
                   scaledEdit(fmt::format("{}(x * multiplier, 1 << shift)", functionOf(rounding))));
  }
}

void addScaleRoundings(const Operation& operation, Faults& faults) {
  const Attributes& given = operation.node.attributes;
  Variants one_step(faults, "rounding-mode", 0);
  if (given.scale32 && given.rounding_mode != RoundingMode::InexactRound) {
    const RoundingMode taken = given.rounding_mode == RoundingMode::DoubleRound
                                   ? RoundingMode::SingleRound
                                   : RoundingMode::DoubleRound;
    one_step.add(fmt::format("uses {} in place of {}", nameOf(taken), nameOf(given.rounding_mode)),
                 attributeEdit("rounding_mode", std::string(nameOf(taken))));
  }
  addShiftRoundings(one_step, HalfUp);
  // The high half of the product is rounded, and then what is left of the shift.
  Variants two_steps(faults, "rounding-mode", 4);
  for (const int high : given.scale32 ? std::array{31, 32} : std::array{15, 16}) {
    for (const Rounding first : {HalfUp, HalfAway, Down, TowardZero}) {
      for (const Rounding second : {HalfUp, HalfAway, HalfEven, Down, TowardZero}) {
        if (first == second && first <= TowardZero) continue;
        two_steps.add(
            fmt::format("rounds {} after a shift of {}, and {} after the rest", nameOf(first), high,
                        nameOf(second)),
            scaledEdit(fmt::format(
                "{0}({1}(x * multiplier, 1 << min(shift, {2})), 1 << max(shift - {2}, 0))",
                functionOf(second), functionOf(first), high)));
      }
    }
  }
  Variants in_floats(faults, "rounding-mode", 7);
  for (const char* type : {"fp32", "fp16", "bf16"}) {
    for (const Rounding rounding : {HalfEven, HalfAway, HalfUp, TowardZero, Down}) {
      in_floats.add(
          fmt::format("scales in {} and {}", type, rounds(rounding)),
          scaledEdit(fmt::format("{0}({1}(fp32(x) * {1}(1.0 * multiplier / (1 << shift))))",
                                 functionOf(rounding), type)));
    }
  }
  Variants narrow(faults, "narrow-value", 7);
  for (const char* overflow : {"wrap", "saturate"}) {
    for (const int bits : {32, 48}) {
      narrow.add(
          fmt::format("{}s its product to {} bits", overflow, bits),
          scaledEdit(fmt::format("half_up({}(x * multiplier, {}), 1 << shift)", overflow, bits)));
    }
    narrow.add(
        fmt::format("{}s its input to 32 bits as it shifts it left", overflow),
        scaledEdit(fmt::format(
            "shift < 31 ? half_up({}(x << 31 - shift, 32) * multiplier, 1 << 31) : v", overflow)));
  }
  Variants early(faults, "rounding-mode", 8);
  for (const Rounding rounding : {Down, HalfUp, HalfAway}) {
    early.add(fmt::format("shifts before it multiplies, and {} there", rounds(rounding)),
              scaledEdit(fmt::format(
                  "shift > 31 ? half_up({}(x, 1 << shift - 31) * multiplier, 1 << 31) : v",
                  functionOf(rounding))));
  }
}

/// An average may divide, or multiply by the specification's reciprocal, which is a little large.
void addAverageRoundings(Faults& faults) {
  Variants variants(faults, "rounding-mode", 0);
  for (const Rounding rounding : kRoundings) {
    if (rounding != HalfAway)
      variants.add(rounds(rounding), scaledEdit(fmt::format("{}(x, count)", functionOf(rounding))));
  }
  variants.add("rounds its product with the reciprocal down",
               scaledEdit("x * multiplier >> shift"));
  Variants others(faults, "rounding-mode", 6);
  others.add("adds half the count, whatever the sign, and then rounds toward zero",
             scaledEdit("toward_zero(x + count / 2, count)"));
  for (const int bits : {8, 15, 16}) {
    for (const Rounding rounding : {Down, HalfUp, Up}) {
      others.add(
          fmt::format("has a reciprocal of {} fraction bits, rounded {}", bits, nameOf(rounding)),
          scaledEdit(fmt::format("half_up(x * {0}(1 << {1}, count), 1 << {1})",
                                 functionOf(rounding), bits)));
    }
  }
}

/// Devices often average the stored values, and leave the zero point in them.
void addStoredAverages(const Operation& operation, Faults& faults) {
  const auto zero_point = static_cast<int64_t>(operation.zeroPointOf(0));
  Variants variants(faults, "rounding-mode", 4);
  for (const Rounding rounding : {HalfAway, TowardZero, HalfEven}) {
    if (zero_point == 0) break;
    variants.add(fmt::format("{} before it takes off its zero point", rounds(rounding)),
                 scaledEdit(fmt::format("{0}(x + {1} * count, count) - {1}", functionOf(rounding),
                                        zero_point)));
  }
}

void addDivisors(Faults& faults) {
  // ulp(v, 0) is the largest power of two that does not exceed v.
  constexpr std::array<std::array<const char*, 2>, 7> kDivisors{{
      {"the kernel's area, padding included", "area"},
      {"the count plus 1", "v + 1"},
      {"the count less 1", "v - 1"},
      {"the count rounded up to a power of two", "ulp(2 * v - 1, 0)"},
      {"the count rounded down to a power of two", "ulp(v, 0)"},
      {"the next power of two above the count", "2 * ulp(v, 0)"},
      {"the next power of two below the count", "ulp(v - 1, 0)"},
  }};
  Variants divisors(faults, "pool-divisor", 1);
  for (const auto& [name, formula] : kDivisors)
    divisors.add(fmt::format("divides by {}", name), valueEdit(target::kCount, formula));
}

void addNarrowSums(const Operation& operation, Faults& faults) {
  const int widest = unitOf(operation.def()) == Unit::Average ? 31 : bitWidth(operation.type()) - 1;
  Variants finished(faults, "narrow-accumulator", 1);
  // The usual widths come first. Of the others, the widest that fits claims the least.
  std::vector<int> widths{32, 16, 24};
  for (int bits = widest; bits >= 8; --bits) {
    if (bits % 8 != 0 || bits == 8 || bits == 40) widths.push_back(bits);
  }
  for (const int bits : widths) {
    for (const char* overflow : {"wrap", "saturate"}) {
      if (bits <= widest)
        finished.add(fmt::format("{}s its sum to {} bits", overflow, bits),
                     valueEdit(target::kSum, fmt::format("{}(v, {})", overflow, bits)));
    }
  }
}

void addNarrowGroups(const Operation& operation, Faults& faults) {
  const OpDef& def = operation.def();
  Variants groups(faults, "narrow-accumulator", 6);
  for (const int bits : {16, 32, 24, 20}) {
    if (bits >= std::max(bitWidth(operation.type()), 32)) continue;
    const std::string saturate = fmt::format("saturate(v, {})", bits);
    for (const int64_t terms : {1, 2, 4, 8, 16}) {
      groups.add(
          fmt::format("saturates its running sum to {} bits after every {} terms", bits, terms),
          groupEdit(target::kAccumulator, terms, saturate));
    }
  }
  for (const int bits : {16, 32, 24}) {
    for (const char* overflow : {"wrap", "saturate"}) {
      if (operation.zeroPointOf(0) == 0 || bits >= std::max(bitWidth(operation.type()), 32))
        continue;
      groups.add(
          fmt::format("{}s its sum to {} bits, before it corrects for zero points", overflow, bits),
          groupEdit(target::kRawProducts, INT32_MAX, fmt::format("{}(v, {})", overflow, bits)));
    }
  }
  if (!def.sumsProducts()) return;
  Variants coarse(faults, "narrow-value", 8);
  for (int low = 1; low <= 8; ++low) {
    for (const Rounding rounding : {Down, HalfUp}) {
      const std::string formula = fmt::format("{0}(v, 1 << {1}) << {1}", functionOf(rounding), low);
      coarse.add(fmt::format("{} the low {} bits of each product",
                             rounding == Down ? "drops" : "rounds away", low),
                 groupEdit(target::kProducts, 1, formula));
      coarse.add(fmt::format("{} the low {} bits of its sum",
                             rounding == Down ? "drops" : "rounds away", low),
                 valueEdit(target::kSum, formula));
    }
  }
  const int bits = bitWidth(operation.operand(0).type()) > 8 ? 32 : 16;
  for (const int64_t terms : {2, 1, 4, 8, 16}) {
    for (const char* overflow : {"saturate", "wrap"}) {
      const std::string formula = fmt::format("{}(v, {})", overflow, bits);
      const std::string effect = fmt::format(
          "{}s the sum of each {} neighbouring products to {} bits", overflow, terms, bits);
      groups.add(effect, groupEdit(target::kProducts, terms, formula));
      const Edit raw = groupEdit(target::kRawProducts, terms, formula);
      groups.add(effect + ", before it corrects for zero points", raw);
      // Instructions that multiply bytes often want one factor unsigned.
      for (size_t factor = 0; factor < 2 && bits == 16 && terms <= 4; ++factor) {
        const std::string name = operandName(def, factor);
        groups.add(fmt::format("offsets {} to unsigned bytes, and {}", name, effect),
                   {valueEdit(name, "v + 128"),
                    valueEdit(operandName(def, def.zeroPointOf(factor).value()), "v + 128"), raw});
      }
    }
  }
}

void addClippings(const Operation& operation, Faults& faults) {
  const int bits = bitWidth(operation.type());
  const char* keep = operation.node.attributes.output_unsigned ? "unsigned" : "wrap";
  const auto unclipped = [&](const std::string& value) {
    return valueEdit(target::kUnclipped, fmt::format("{}({}, {})", keep, value, bits));
  };
  Variants(faults, "wrap-for-saturate", 0).add(kKeepsLowBits, unclipped("v"));
  const IntegerRange range = signedRange(bits);
  Variants one_side(faults, "wrap-for-saturate", 5);
  one_side.add("clips only at the bottom, and keeps the low bits of larger results",
               unclipped(fmt::format("max(v, {})", range.lowest)));
  one_side.add("clips only at the top, and keeps the low bits of smaller results",
               unclipped(fmt::format("min(v, {})", range.highest)));
  one_side.add("clips to the unsigned range, and keeps the low bits",
               unclipped(fmt::format("clip(v, 0, {})", 2 * range.highest + 1)));
  Variants early(faults, "narrow-value", 5);
  for (const int width : {8, 16}) {
    for (const char* overflow : {"saturate", "wrap"})
      early.add(fmt::format("{}s to {} bits before it adds its zero point", overflow, width),
                scaledEdit(fmt::format("{}(v, {})", overflow, width)));
  }
}

void addCastFaults(const Operation& operation, Faults& faults) {
  const std::string input = operandName(operation.def(), 0);
  const int bits = bitWidth(operation.type());
  if (isFloat(operation.type()) || operation.type() == DType::Bool) return;
  if (!isFloat(operation.operand(0).type())) {
    Variants(faults, "narrow-value", 3)
        .add("clips where it should keep the low bits",
             valueEdit(input, fmt::format("saturate(v, {})", bits)));
    return;
  }
  Variants(faults, "wrap-for-saturate", 1)
      .add(kKeepsLowBits, valueEdit(input, fmt::format("wrap(v, {})", bits)));
  Variants roundings(faults, "rounding-mode", 2);
  for (const Rounding rounding : kRoundings) {
    if (rounding != HalfEven)
      roundings.add(rounds(rounding), valueEdit(input, fmt::format("{}(v)", functionOf(rounding))));
  }
  roundings.add("adds a half and then rounds toward zero",
                valueEdit(input, "toward_zero(v + 0.5)"));
}

/// Within three bits of the type's own, a loss of precision is hard to tell from legal rounding.
std::vector<int> fractionWidths(DType type) {
  if (type == DType::Fp32) return {7, 10, 8, 9, 11, 12, 13, 14, 15, 16};
  if (type == DType::Fp16) return {7, 3, 4, 5, 6};
  return type == DType::Bf16 ? std::vector{2, 3, 4} : std::vector<int>();
}

void addPrecisions(Variants variants, DType type, std::string_view what,
                   const std::vector<std::string>& targets) {
  // A device may mask the stored bits of subnormals, which are common in FP16, or widen them first.
  std::vector<std::string> magnitudes{fmt::format("max(abs(v), {})", formatOf(type).normal_min),
                                      "v"};
  if (type != DType::Fp16) magnitudes = {"v"};
  for (const int bits : fractionWidths(type)) {
    for (const Rounding rounding : {HalfEven, TowardZero, HalfAway}) {
      for (const std::string& magnitude : magnitudes) {
        Edits edits;
        for (const std::string& name : targets)
          edits.push_back(valueEdit(name, fmt::format("{0}(v, ulp({1}, {2})) * ulp({1}, {2})",
                                                      functionOf(rounding), magnitude, bits)));
        variants.add(fmt::format("{} {} to {} fraction bits{}",
                                 rounding == TowardZero ? "truncates" : "rounds", what, bits,
                                 rounding == HalfAway ? ", halves away from zero" : ""),
                     std::move(edits));
      }
    }
  }
}

void addLowPrecisions(const Operation& operation, Faults& faults) {
  const OpDef& def = operation.def();
  if (isFloat(operation.type()))
    addPrecisions({faults, "low-precision", 2}, operation.type(), "its result", {target::kResult});
  const DType type = operation.operand(0).type();
  if (!isFloat(type)) return;
  const std::string first = operandName(def, 0);
  Variants narrow(faults, "narrow-value", 6);
  if (operation.type() == DType::Fp32) {
    Fault& fault = narrow.add("holds its result in fp16", valueEdit(target::kResult, "fp16(v)"));
    double largest = 0;
    for (const double value : realsOf(operation.result.value))
      largest = std::max(largest, std::abs(value));
    // An overflow needs no threshold to be told, and the largest values are the first to meet it.
    if (const double share = formatOf(DType::Fp16).normal_max / largest; share < 1) {
      fault.effect += ", where it overflows";
      fault.bits = 2 + share;
    }
  }
  if (type == DType::Fp32)
    narrow.add(fmt::format("holds {} in fp16", first), valueEdit(first, "fp16(v)"));
  if (!def.sumsProducts() && unitOf(def) != Unit::Multiply) return;
  const std::string second = operandName(def, 1);
  addPrecisions({faults, "low-precision", 2}, type, "both factors", {first, second});
  addPrecisions({faults, "low-precision", 6}, type, "its first factor", {first});
  addPrecisions({faults, "low-precision", 6}, operation.operand(1).type(), "its second factor",
                {second});
}

void addFlushes(DType type, Faults& faults) {
  if (!isFloat(type) || bitWidth(valueTypeOf(type)) < 16) return;
  // Where no value lies between two limits both fit, and the lower claims less.
  for (int exponent = type == DType::Fp16 ? 13 : 40; exponent >= 4; --exponent) {
    Variants(faults, "flush-to-zero", 5)
        .add(fmt::format("flushes results under 2^-{} to zero", exponent),
             valueEdit(target::kResult, fmt::format("abs(v) * (1 << {}) < 1 ? 0 : v", exponent)))
        .shared_effect = "flushes small normal results to zero";
  }
}

void addSpecialValues(const Operation& operation, Faults& faults) {
  const auto has = [](const Envelope& envelope, bool (*test)(double)) {
    return isFloat(envelope.value.type()) && std::ranges::any_of(realsOf(envelope.value), test);
  };
  const auto is_nan = [](double value) { return std::isnan(value); };
  Variants nans(faults, "nan-handling", 1);
  if (has(operation.result, is_nan))
    nans.add("gives zero in place of NaN", valueEdit(target::kResult, "v != v ? 0 : v"));
  Edits edits;
  for (size_t k = 0; k < operation.operands.size(); ++k) {
    if (has(operation.operands[k], is_nan))
      edits.push_back(valueEdit(operandName(operation.def(), k), "v != v ? 0 : v"));
  }
  if (!edits.empty()) nans.add("reads NaN as zero", edits);
  if (!has(operation.result, [](double value) { return std::isinf(value); })) return;
  Variants(faults, "wrong-limits", 3)
      .add("gives the largest finite value in place of infinity",
           valueEdit(target::kResult,
                     fmt::format("clip(v, -{0:#}, {0:#})", formatOf(operation.type()).normal_max)));
}

}  // namespace

void addArithmeticFaults(const Operation& operation, Faults& faults) {
  const OpDef& def = operation.def();
  const Unit unit = unitOf(def);
  if (unit == Unit::Average) addDivisors(faults);
  if (unit == Unit::Cast) addCastFaults(operation, faults);
  addLowPrecisions(operation, faults);
  addFlushes(operation.type(), faults);
  addSpecialValues(operation, faults);
  if (!hasDatapath(operation)) return;
  if (unit == Unit::Scale) addScaleRoundings(operation, faults);
  if (unit == Unit::Average) {
    addAverageRoundings(faults);
    addStoredAverages(operation, faults);
  }
  if (unit == Unit::ShiftRight ||
      (unit == Unit::Multiply && integerAt(operation.operand(2), 0) > 0)) {
    Variants variants(faults, "rounding-mode", 2);
    addShiftRoundings(variants,
                      unit == Unit::Multiply || operation.node.attributes.round ? HalfUp : Down);
  }
  if (def.hasInput(Role::OutputZeroPoint)) addClippings(operation, faults);
  if (unit == Unit::Products || unit == Unit::Average || unit == Unit::Sum) {
    addNarrowSums(operation, faults);
    addNarrowGroups(operation, faults);
  }
}

}  // namespace assay
