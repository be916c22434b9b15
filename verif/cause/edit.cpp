#include "cause/edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "cause/datapath.h"
#include "core/text.h"

namespace assay {
namespace {

using enum Symbol;

bool isGroup(std::string_view name) {
  return name == target::kProducts || name == target::kRawProducts || name == target::kAccumulator;
}

std::string whyNoStep(const Edit& edit, const OpDef& def) {
  const Unit unit = unitOf(def);
  bool has_step = unit == Unit::Average || unit == Unit::Scale || unit == Unit::Negate;
  if (edit.target == target::kScaled)
    has_step = has_step || unit == Unit::Multiply || unit == Unit::ShiftRight;
  if (edit.target == target::kCount) has_step = unit == Unit::Average;
  if (edit.target == target::kSum || isGroup(edit.target))
    has_step = unit == Unit::Products || unit == Unit::Average || unit == Unit::Sum;
  if (!has_step) return fmt::format("{} has no step {}", nameOf(def.op), quote(edit.target));
  if (isGroup(edit.target) && edit.terms < 1) return "\"terms\" must be 1 or more";
  const bool has_scale = edit.target == target::kScaled || edit.target == target::kUnclipped;
  std::string_view stray;
  if (!has_scale) stray = edit.formula.variableBeyond({Value, Uncertainty, Area});
  if (stray.empty() && unit != Unit::Average)
    stray = edit.formula.variableBeyond({Value, Uncertainty, Unscaled, Multiplier, Shift});
  if (!stray.empty()) return fmt::format("{} has no value in this formula", quote(stray));
  return {};
}

std::string whyNoOperand(const std::string& name, const OpDef& def) {
  if (operandNamed(def, name)) return {};
  std::vector<std::string> names;
  for (size_t k = 0; k < def.inputs.size(); ++k) names.push_back(operandName(def, k));
  return fmt::format("{} has no operand {}; it has {}", nameOf(def.op), quote(name), join(names));
}

std::string whyNoTarget(const Edit& edit, const OpDef& def) {
  switch (edit.kind) {
    case Edit::Kind::Attribute: {
      if (!hasAttribute(def.op, edit.target))
        return fmt::format("{} has no attribute {}", nameOf(def.op), quote(edit.target));
      Attributes attributes;
      if (parseAttribute(attributes, edit.target, edit.text)) return {};
      return fmt::format("{} is no value of {}", quote(edit.text), edit.target);
    }
    case Edit::Kind::Operator: {
      const std::optional<Op> other = opNamed(edit.text);
      if (!other) return quote(edit.text) + " is no operator";
      const OpDef& taken = *findOperator(*other);
      if (taken.family == def.family && taken.inputs.size() == def.inputs.size() &&
          taken.window.kind == def.window.kind && taken.window.axes == def.window.axes) {
        return {};
      }
      return fmt::format("{} cannot stand in for {}", nameOf(*other), nameOf(def.op));
    }
    case Edit::Kind::Window:
      if (!def.window || def.window.is_in_operands)
        return fmt::format("{} has no window in its attributes", nameOf(def.op));
      if (edit.axis >= 0 && edit.axis <= static_cast<int64_t>(def.window.axes)) return {};
      return fmt::format("axis {} is no spatial axis of {}", edit.axis, nameOf(def.op));
    case Edit::Kind::Carry:
      if (edit.target == target::kSum || edit.target == target::kResult) return {};
      return R"(only "sum" and "result" carry over)";
    default: break;
  }
  if (edit.terms != 0 && !isGroup(edit.target))
    return fmt::format("{} has no \"terms\"", quote(edit.target));
  if (edit.changesStep()) return whyNoStep(edit, def);
  if (!edit.from_operand.empty() && !operandNamed(def, edit.from_operand))
    return whyNoOperand(edit.from_operand, def);
  return edit.target == target::kResult ? "" : whyNoOperand(edit.target, def);
}

std::string_view strayVariable(const Edit& edit) {
  for (const Formula* place : {&edit.where, &edit.order}) {
    const auto name = place->variableBeyond({Index, Channel, Size, Coordinates, Lengths, Steps});
    if (!name.empty()) return name;
  }
  if (edit.kind == Edit::Kind::Window)
    return edit.formula.variableBeyond(
        {Position, Outer, Tap, Stride, Dilation, Pad, Length, Kernel});
  if (edit.changesStep())
    return edit.formula.variableBeyond(
        {Value, Uncertainty, Unscaled, Multiplier, Shift, Count, Area});
  if (edit.kind == Edit::Kind::Value || edit.kind == Edit::Kind::Bits)
    return edit.formula.variableBeyond(
        {Value, Uncertainty, Index, Channel, Size, Coordinates, Lengths, Steps});
  return edit.formula.variableBeyond({Index, Channel, Size, Coordinates, Lengths, Steps});
}

}  // namespace

bool Edit::changesStep() const {
  return kind == Kind::Value &&
         (isGroup(target) || target == target::kSum || target == target::kCount ||
          target == target::kScaled || target == target::kUnclipped);
}

Edit attributeEdit(std::string name, std::string text) {
  return {.kind = Edit::Kind::Attribute, .target = std::move(name), .text = std::move(text)};
}

Edit operatorEdit(Op op) { return {.kind = Edit::Kind::Operator, .text = std::string(nameOf(op))}; }

Edit windowEdit(int64_t axis, std::string position) {
  return {.kind = Edit::Kind::Window, .formula = Formula(std::move(position)), .axis = axis};
}

Edit readEdit(std::string target, std::string index) {
  return {
      .kind = Edit::Kind::Read, .target = std::move(target), .formula = Formula(std::move(index))};
}

Edit operandEdit(std::string target, std::string operand) {
  return {
      .kind = Edit::Kind::Read, .target = std::move(target), .from_operand = std::move(operand)};
}

Edit tensorEdit(std::string target, std::string tensor, Envelope value) {
  return {.kind = Edit::Kind::Read,
          .target = std::move(target),
          .from_tensor = std::move(tensor),
          .source = std::move(value)};
}

Edit valueEdit(std::string target, std::string formula) {
  return {.target = std::move(target), .formula = Formula(std::move(formula))};
}

Edit bitsEdit(std::string target, std::string formula) {
  Edit edit = valueEdit(std::move(target), std::move(formula));
  edit.kind = Edit::Kind::Bits;
  return edit;
}

std::string operandName(const OpDef& def, size_t index) {
  const Operand& operand = def.input(index);
  return operand.is_list ? fmt::format("{}_{}", operand.name, index) : std::string(operand.name);
}

std::optional<size_t> operandNamed(const OpDef& def, std::string_view name) {
  for (size_t k = 0; k < def.inputs.size(); ++k) {
    size_t index = k;
    if (def.inputs[k].is_list) {
      const std::string_view digits = name.substr(name.rfind('_') + 1);
      std::from_chars(digits.data(), digits.data() + digits.size(), index);
    }
    if (operandName(def, index) == name) return index;
  }
  return {};
}

std::string whyInapplicable(const Edit& edit, const OpDef& def) {
  if (def.evaluate == nullptr || def.family == Family::Constant || def.family == Family::Variable)
    return fmt::format("{} computes nothing that an edit could change", nameOf(def.op));
  if (const std::string_view name = strayVariable(edit); !name.empty())
    return fmt::format("{} has no value in this formula", quote(name));
  return whyNoTarget(edit, def);
}

}  // namespace assay
