#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "cause/datapath.h"
#include "cause/neighbours.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// Larger windows are not edited, as every tap of them would have to be unfolded.
constexpr int64_t kMaxTaps = 4096;
constexpr int64_t kMaxWindowShift = 8;

void addSettings(const Operation& operation, Faults& faults) {
  const Attributes& given = operation.node.attributes;
  const auto has = [&](std::string_view name) { return hasAttribute(operation.op(), name); };
  if (has("nan_mode") && isFloat(operation.operand(0).type())) {
    const bool ignores = given.nan_mode == NanMode::Propagate;
    Variants(faults, "nan-handling", 0)
        .add(ignores ? "ignores a NaN that it should pass on"
                     : "passes on a NaN that it should ignore",
             attributeEdit("nan_mode",
                           std::string(nameOf(ignores ? NanMode::Ignore : NanMode::Propagate))));
  }
  Variants others(faults, "wrong-attribute", 5);
  const auto set = [&](std::string_view name, const AttributeValue& value) {
    if (value == attributeOf(given, name)) return;
    const std::string text = formatAttribute(value);
    others.add(fmt::format("takes {} as {}", name, text), attributeEdit(std::string(name), text));
  };
  for (const std::string_view name : attributeNames(operation.op())) {
    const AttributeValue value = attributeOf(given, name);
    // The others say how the operands are laid out, or only widen the legal error.
    const bool is_flag = name != "per_channel" && name != "scale32" && name != "local_bound";
    if (const bool* flag = std::get_if<bool>(&value); flag != nullptr && is_flag) set(name, !*flag);
  }
  if (has("mode"))
    set("mode", given.mode == ResizeMode::Nearest ? ResizeMode::Bilinear : ResizeMode::Nearest);
  for (int64_t axis = 0; has("axis") && axis < operation.operand(0).rank(); ++axis)
    set("axis", axis);
}

void addSkippedLimits(const Operation& operation, Faults& faults) {
  if (!hasAttribute(operation.op(), "min_val")) return;
  const DType type = operation.type();
  const double highest = isFloat(type) ? std::numeric_limits<double>::infinity()
                                       : static_cast<double>(signedRange(bitWidth(type)).highest);
  const Edit lower = attributeEdit("min_val", formatAttribute(-highest - 1));
  const Edit upper = attributeEdit("max_val", formatAttribute(highest));
  const Attributes& given = operation.node.attributes;
  const bool has_lower = given.min_val > (isFloat(type) ? lowestOf(type) : -highest - 1);
  const bool has_upper = given.max_val < (isFloat(type) ? formatOf(type).normal_max : highest);
  Variants skipped(faults, "skipped-clamp", 2);
  if (has_lower && has_upper) skipped.add("skips both limits", {lower, upper});
  if (has_lower) skipped.add("skips its lower limit", lower);
  if (has_upper) skipped.add("skips its upper limit", upper);
}

void addOtherOperators(const Operation& operation, Faults& faults) {
  const OpDef& def = operation.def();
  Variants skipped(faults, "skipped-step", 5);
  for (size_t k = 0; k < std::min<size_t>(operation.operands.size(), 3); ++k) {
    const bool has_size = operation.operand(k).size() == operation.result.value.size();
    if (operation.roleOf(k) != Role::Data || !has_size) continue;
    const std::string name = operandName(def, k);
    skipped.add(fmt::format("is left out, and passes its {} on", name),
                operandEdit(target::kResult, name));
  }
  if (unitOf(def) == Unit::Scale) skipped.add("does not scale", valueEdit(target::kScaled, "x"));

  Variants others(faults, "wrong-operator", 6);
  for (const OpDef& other : allOperators(operation.evaluator->kernels().edition())) {
    const auto has_types = [&](const TypeRow& row) {
      return other.inputs[0].typeIn(row) == operation.operand(0).type() &&
             other.outputs[0].typeIn(row) == operation.type();
    };
    if (other.op == def.op || other.family != def.family ||
        other.inputs.size() != def.inputs.size())
      continue;
    if (def.window || def.onlyMoves() || std::ranges::none_of(other.rows, has_types)) continue;
    if (other.op == Op::LogicalRightShift && unitOf(def) == Unit::ShiftRight) {
      Variants(faults, "signed-as-unsigned", 4)
          .add("shifts zeros in where it should copy the sign", operatorEdit(other.op));
    } else if (!hasAttribute(other.op, "min_val")) {
      others.add(fmt::format("computes {}", nameOf(other.op)), operatorEdit(other.op));
    }
  }
}

void addSwappedOperands(const Operation& operation, Faults& faults) {
  const OpDef& def = operation.def();
  const size_t a = def.hasInput(Role::Condition) ? 1 : 0;
  const size_t b = a + 1;
  if (b >= operation.operands.size() || !isData(operation.roleOf(b)) || def.window) return;
  if (operation.operand(a).type() != operation.operand(b).type()) return;
  if (!operation.isElementwise() && operation.operand(a).shape() != operation.operand(b).shape())
    return;
  Edits edits;
  const auto swap = [&](size_t first, size_t second) {
    edits.push_back(operandEdit(operandName(def, first), operandName(def, second)));
    edits.push_back(operandEdit(operandName(def, second), operandName(def, first)));
  };
  swap(a, b);
  Variants(faults, "other-tensor", 7).add(fmt::format("reads operand {} twice", b + 1), edits[0]);
  Variants(faults, "other-tensor", 7).add(fmt::format("reads operand {} twice", a + 1), edits[1]);
  if (def.zeroPointOf(a) && def.zeroPointOf(b)) swap(*def.zeroPointOf(a), *def.zeroPointOf(b));
  constexpr std::array kCommutative{Op::Add,        Op::Mul,        Op::Maximum,   Op::Minimum,
                                    Op::Equal,      Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor,
                                    Op::LogicalAnd, Op::LogicalOr,  Op::LogicalXor};
  if (std::ranges::count(kCommutative, def.op) > 0) return;
  Variants(faults, "swapped-operands", 3)
      .add(fmt::format("swaps its operands {} and {}", a + 1, b + 1), edits);
}

/// Lists that are easily mistaken for the given one. The axes of `pad` have two entries each.
std::vector<Shape> mistakesOf(const Shape& given, size_t entries, int64_t plain) {
  std::vector<Shape> lists{Shape(given.size(), plain)};
  const size_t axes = given.size() / entries;
  const auto add = [&](const auto& source) {
    Shape& list = lists.emplace_back(given.size());
    for (size_t k = 0; k < list.size(); ++k) list[k] = source(k / entries, k % entries);
  };
  const auto at = [&](size_t axis, size_t entry) { return given[axis * entries + entry]; };
  add([&](size_t axis, size_t entry) { return at(axes - 1 - axis, entry); });
  add([&](size_t axis, size_t entry) { return at(axis, entries - 1 - entry); });
  add([&](size_t axis, size_t entry) { return given[entry * axes + axis]; });
  for (size_t one = 0; one < axes; ++one) {
    add([&](size_t, size_t entry) { return at(one, entry); });
    add([&](size_t axis, size_t entry) { return axis == one ? plain : at(axis, entry); });
    add([&](size_t axis, size_t entry) {
      return at(axis, axis == one ? entries - 1 - entry : entry);
    });
  }
  for (const int64_t change : {1, -1}) {
    add([&](size_t axis, size_t entry) { return at(axis, entry) + change; });
    for (size_t k = 0; k < given.size(); ++k) lists.emplace_back(given)[k] += change;
  }
  std::set<Shape> seen{given};
  std::erase_if(lists, [&](const Shape& list) { return !seen.insert(list).second; });
  return lists;
}

void addWindowSizes(const Operation& operation, Faults& faults) {
  const Attributes& given = operation.node.attributes;
  Variants sizes(faults, "window-geometry", 4);
  for (const std::string name : {"dilation", "stride", "kernel", "pad", "out_pad"}) {
    if (!hasAttribute(operation.op(), name)) continue;
    const bool is_pad = name.ends_with("pad");
    const Shape list = std::get<Shape>(attributeOf(given, name));
    for (const Shape& other : mistakesOf(list, is_pad ? 2 : 1, is_pad ? 0 : 1)) {
      if (!is_pad && std::ranges::min(other) < 1) continue;
      const std::string text = formatShape(other);
      Fault& fault = sizes.add(fmt::format("takes {} as {}, not {}", name, text, formatShape(list)),
                               attributeEdit(name, text));
      if (std::ranges::count(other, is_pad ? 0 : 1) == std::ssize(other)) {
        fault.shared_effect = "ignores its " + name;
      } else if (std::ranges::is_permutation(other, list)) {
        fault.shared_effect = "reads its " + name + " in another order";
      }
    }
  }
  if (!given.dilation.empty() && given.dilation != given.stride) {
    sizes.add("swaps its stride and its dilation",
              {attributeEdit("stride", formatShape(given.dilation)),
               attributeEdit("dilation", formatShape(given.stride))});
    sizes.add("dilates by its stride", attributeEdit("dilation", formatShape(given.stride)));
  }
}

void addPaddingValues(const Operation& operation, Faults& faults) {
  const DType type = operation.operand(0).type();
  const bool is_maximum = operation.def().family == Family::Pool && !operation.def().zeroPointOf(0);
  std::vector<double> values;
  if (!isFloat(type)) {
    const IntegerRange range = signedRange(bitWidth(type));
    const auto lowest = static_cast<double>(range.lowest);
    values = {0, lowest, static_cast<double>(range.highest)};
    std::erase(values, is_maximum ? lowest : operation.zeroPointOf(0));
  } else if (is_maximum) {
    values = {0};
  }
  Variants padding(faults, "padding-value", 1);
  for (const double value : values)
    padding.add(fmt::format("reads raw {} outside its input", value),
                {.kind = Edit::Kind::Window, .fill = value});
  // A maximum does not change when a pixel of the window is repeated.
  if (!is_maximum)
    padding.add("reads the nearest edge pixel outside its input",
                windowEdit(0, "clip(p, 0, length - 1)"));
  Variants unchecked(faults, "window-geometry", 6);
  unchecked.add("reads on into the neighbouring row, in place of padding",
                {.kind = Edit::Kind::Window, .is_unchecked = true});
  unchecked.add("mirrors its input at the edges",
                windowEdit(0, "length - 1 - abs(length - 1 - abs(p))"));
  unchecked.add("reads the opposite edge outside its input", windowEdit(0, "p % length"));
}

void addWindowPlaces(const Operation& operation, Faults& faults) {
  const size_t axes = operation.def().window.axes;
  const auto for_each_axis = [&](const auto& add) {
    add(0, axes == 2 ? "height and width" : "all axes");
    for (size_t axis = 1; axis <= axes; ++axis)
      add(axis, std::array{"width", "height", "depth"}[axes - axis]);
  };
  Variants shifts(faults, "window-shift", 3);
  Variants others(faults, "window-geometry", 7);
  int64_t reach = 1;
  for (const WindowAxis& axis : operation.windowAxes())
    reach = std::max({reach, (axis.kernel - 1) * axis.dilation, axis.stride});
  for (int64_t distance = 1; distance <= std::min(reach, kMaxWindowShift); ++distance) {
    for (const int64_t offset : {distance, -distance}) {
      for_each_axis([&](int64_t axis, std::string_view along) {
        const std::string effect =
            fmt::format("places its window {} too {} in {}",
                        distance == 1 ? "one pixel" : fmt::format("{} pixels", distance),
                        offset > 0 ? "late" : "early", along);
        shifts.add(effect, windowEdit(axis, fmt::format("p + {}", offset)));
        if (distance <= 2)
          others.add(effect + ", after the first",
                     windowEdit(axis, fmt::format("o > 0 ? p + {} : p", offset)));
      });
    }
  }
  for_each_axis([&](int64_t axis, std::string_view along) {
    const auto add = [&](std::string_view effect, const char* position) {
      others.add(fmt::format("{} in {}", effect, along), windowEdit(axis, position));
    };
    add("starts a window that overhangs the input at its edge", "max(p, k * dilation)");
    add("ends a window that overhangs the input at its edge",
        "min(p, length - 1 - (kernel - 1 - k) * dilation)");
    add("takes the first pixel for padding", "p == 0 ? -1 : p");
    add("takes the last pixel for padding", "p == length - 1 ? -1 : p");
    add("holds positions in a signed byte", "wrap(p, 8)");
    add("holds positions in a byte", "p < 0 ? p : p % 256");
  });
}

Edit listEdit(const Operation& operation, size_t operand, const Shape& list) {
  return valueEdit(operandName(operation.def(), operand), fmt::format("{}[i]", list));
}

/// The conventions by which frameworks place a RESIZE's samples, each with three roundings.
void addSamplings(const Operation& operation, Faults& faults) {
  const Shape given = integersOf(operation.operand(1));
  // An interpolated integer is scaled by the numerators, so those must stay.
  const bool keeps_numerators =
      operation.node.attributes.mode == ResizeMode::Bilinear && !isFloat(operation.type());
  Variants samplings(faults, "sampling-position", 3);
  for (const std::string_view from : {"corners", "centres", "aligned corners"}) {
    for (const int rounding : {0, -1, 1}) {
      Shape scale;
      Shape offset;
      for (size_t k = 0; k < 2; ++k) {
        const int64_t less = from == "aligned corners" ? 1 : 0;
        int64_t numerator = 2 * std::max<int64_t>(operation.shape()[k + 1] - less, 1);
        int64_t denominator = 2 * std::max<int64_t>(operation.operand(0).shape()[k + 1] - less, 1);
        if (keeps_numerators)
          denominator = denominator * given[2 * k] / std::exchange(numerator, given[2 * k]);
        scale.insert(scale.end(), {numerator, denominator});
        const int64_t centre = from == "centres" ? (denominator - numerator) / 2 : 0;
        offset.push_back(centre + rounding * (numerator / 2) - (rounding > 0 ? 1 : 0));
      }
      samplings.add(
          fmt::format("samples at the {} of its pixels{}", from,
                      std::array{", and rounds down", "", ", and rounds up"}[rounding + 1]),
          {listEdit(operation, 1, scale), listEdit(operation, 2, offset)});
    }
  }
  samplings.add("rounds its sampling positions half down", valueEdit("offset", "v - 1"));
}

void addOtherSizes(const Operation& operation, Faults& faults) {
  Variants sizes(faults, "wrong-attribute", 5);
  for (size_t k = 0; k < operation.operands.size(); ++k) {
    if (operation.roleOf(k) != Role::Size) continue;
    const std::string name = operandName(operation.def(), k);
    // These only repeat what the result's declaration says.
    if (name == "shape" || name == "size" || name == "multiples" || name == "border") continue;
    const Shape given = integersOf(operation.operand(k));
    const size_t entries = given.size() == 2 * operation.shape().size() || name == "scale" ? 2 : 1;
    std::vector<Shape> lists = mistakesOf(given, entries, 0);
    // The result keeps its size if padding moves from one end of an axis to the other.
    for (size_t first = 0; name == "padding" && first < given.size(); first += 2) {
      for (const int64_t moved : {int64_t{1}, int64_t{-1}, -given[first], given[first + 1]}) {
        lists.emplace_back(given)[first] += moved;
        lists.back()[first + 1] -= moved;
      }
    }
    for (const Shape& list : lists)
      sizes.add(fmt::format("takes {} as {}, not {}", name, formatShape(list), formatShape(given)),
                listEdit(operation, k, list));
  }
}

}  // namespace

bool canEditWindow(const Operation& operation) {
  if (!operation.hasWindow()) return false;
  int64_t taps = 1;
  for (const WindowAxis& axis : operation.windowAxes())
    taps = saturatingMultiply(taps, axis.kernel);
  return taps <= kMaxTaps && !isBlockScaled(operation.operand(0).type());
}

void addAttributeFaults(const Operation& operation, Faults& faults) {
  addSettings(operation, faults);
  addSkippedLimits(operation, faults);
  addSwappedOperands(operation, faults);
  addOtherOperators(operation, faults);
  if (operation.def().family == Family::Resize) addSamplings(operation, faults);
  addOtherSizes(operation, faults);
  if (!canEditWindow(operation)) return;
  const bool is_padded =
      std::ranges::any_of(operation.node.attributes.pad, [](int64_t pad) { return pad > 0; });
  if (is_padded && operation.def().window.kind != WindowDef::Kind::Transposed)
    addPaddingValues(operation, faults);
  addWindowPlaces(operation, faults);
  addWindowSizes(operation, faults);
}

}  // namespace assay
