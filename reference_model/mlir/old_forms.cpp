#include "mlir/old_forms.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "legacy/old_operators.h"
#include "ops/op_def.h"

namespace assay::mlir {
namespace {

using List = std::vector<int64_t>;

constexpr std::pair<std::string_view, Op> kOldNames[] = {
    {"tosa.fully_connected", Op::Unknown},
    {"tosa.div", Op::Intdiv},
    {"tosa.int_div", Op::Intdiv},
    {"tosa.reduce_prod", Op::ReduceProduct},
    {"tosa.variable.read", Op::VariableRead},
    {"tosa.variable.write", Op::VariableWrite},
};

class OldFormReader {
 public:
  OldFormReader(NodeReader& reader, OldNode& node, std::unordered_set<std::string>& folded)
      : reader_(reader), node_(node), old_(node.old), folded_(folded) {}

  void read() {
    const Op op = reader_.node().op;
    if (op == Op::Unknown) return zeroPoints("input_zp", "weight_zp");
    if (isOf(Family::Convolution, op)) return convolution();
    switch (op) {
      case Op::AvgPool2d: return averagePool();
      case Op::Matmul: return zeroPoints("a_zp", "b_zp");
      case Op::Negate:
        return zeroPoints(reader_.has("input1_zp") ? "input1_zp" : "input_zp", "output_zp");
      case Op::Clamp: return clamp();
      case Op::Mul: old_.shift = reader_.has("shift") ? reader_.integer("shift") : 0; return;
      case Op::Pad: return pad();
      case Op::Reshape: old_.size = reader_.integers("new_shape"); return;
      case Op::Slice:
        old_.offset = reader_.integers("start");
        old_.size = reader_.integers("size");
        return;
      case Op::Tile: old_.values = reader_.integers("multiples"); return;
      case Op::Transpose: attributes().perms = takeIntegers(1); return;
      case Op::Resize: return resize();
      case Op::Rescale: return rescale();
      case Op::Custom: return custom();
      default: return reader_.readAttributes();
    }
  }

 private:
  Attributes& attributes() { return reader_.node().attributes; }
  DType inputType() const { return node_.inputs.empty() ? DType::Unknown : reader_.input(0).type; }

  void readAll(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) reader_.readAttribute(name);
  }

  /// Removes the last operand, if it is at that position, and returns its value.
  Tensor takeConstant(size_t index, std::string_view expected, bool (*fits)(const Tensor&)) {
    if (node_.inputs.size() != index + 1) return {};
    const TensorDecl& operand = reader_.input(index);
    node_.inputs.pop_back();
    if (!operand.value || operand.is_variable || !fits(operand.value)) {
      reader_.fail(kConstantOperandRule, operand.name, expected);
      return {};
    }
    folded_.insert(operand.name);
    return operand.value;
  }

  List takeIntegers(size_t index) {
    const Tensor value = takeConstant(index, "integers of 32 bits", [](const Tensor& tensor) {
      return !isFloat(tensor.type()) && std::ranges::all_of(integersOf(tensor), [](int64_t entry) {
        return kInt32Range.contains(entry);
      });
    });
    return value ? integersOf(value) : List();
  }

  void zeroPoints(std::string_view first, std::string_view second) {
    old_.input_zp = reader_.integer(first);
    old_.other_zp = reader_.integer(second);
  }

  void convolution() {
    zeroPoints("input_zp", "weight_zp");
    if (reader_.has("acc_type")) reader_.readAttribute("acc_type");
    if (windowOf(reader_.node().op).hasDilation())
      return readAll({"pad", "stride", "dilation", "local_bound"});
    readAll({"out_pad", "stride", "local_bound"});
    if (node_.outputs.empty()) return;
    const Shape& declared = reader_.output().shape;
    old_.size = reader_.has("out_shape") ? reader_.integers("out_shape") : declared;
    for (size_t axis = 0; axis < std::min(declared.size(), old_.size.size()); ++axis) {
      if (old_.size[axis] == kDynamicDim || declared[axis] == kDynamicDim)
        old_.size[axis] = declared[axis];
    }
  }

  void averagePool() {
    zeroPoints("input_zp", "output_zp");
    readAll({"kernel", "stride", "pad"});
    // It came in mid-2023.
    attributes().acc_type = isFloat(inputType()) ? DType::Fp32 : DType::Int32;
    if (reader_.has("acc_type")) reader_.readAttribute("acc_type");
  }

  void clamp() {
    const auto bound = [&](std::string_view end) -> OldAttributes::Number {
      if (isFloat(inputType())) return {.real = reader_.real(fmt::format("{}_fp", end))};
      // Converters write the ends of int64 for "no bound".
      const double value = reader_.real(fmt::format("{}_int", end));
      return {.integer = static_cast<int64_t>(std::clamp<double>(value, INT32_MIN, INT32_MAX))};
    };
    old_.min = bound("min");
    old_.max = bound("max");
    reader_.readAttribute("nan_mode");
  }

  void pad() {
    old_.pad_const.integer = reader_.integer("input_zp");
    const auto is_single = [](const Tensor& tensor) { return tensor.size() == 1; };
    if (const Tensor fill = takeConstant(2, "one element", is_single)) {
      if (fill.type() != inputType())
        reader_.fail(kConstantOperandRule, reader_.input(2).name, "the input's type");
      old_.pad_const = {isFloat(fill.type()) ? 0 : integerAt(fill, 0), realAt(fill, 0)};
    }
    attributes().pad = takeIntegers(1);
  }

  void resize() {
    old_.values = reader_.integers("scale");
    old_.offset = reader_.integers("offset");
    old_.border = reader_.integers("border");
    reader_.readAttribute("mode");
  }

  void rescale() {
    zeroPoints("input_zp", "output_zp");
    const bool has_operands = node_.inputs.size() == 3;
    old_.shifts = has_operands ? takeIntegers(2) : reader_.integers("shift");
    old_.values = has_operands ? takeIntegers(1) : reader_.integers("multiplier");
    readAll({"scale32", "per_channel", "input_unsigned", "output_unsigned"});
    if (reader_.has("rounding_mode")) {
      reader_.readAttribute("rounding_mode");
      old_.double_round = attributes().rounding_mode == RoundingMode::DoubleRound;
    } else {
      old_.double_round = reader_.flag("double_round");
    }
    reader_.readSignsFromTypes();
  }

  void custom() {
    if (!reader_.has("identifier")) return reader_.readAttributes();
    const auto text = [&](std::string_view name) {
      const Attribute* found = find(reader_.operation().attributes, name);
      return found == nullptr ? std::string() : found->text;
    };
    attributes().operator_name = text("identifier");
    attributes().domain_name = text("config");
    attributes().implementation_attrs = text("implementation_attrs");
  }

  NodeReader& reader_;
  OldNode& node_;
  OldAttributes& old_;
  std::unordered_set<std::string>& folded_;
};

/// Nothing for an operator whose operands and attributes have stayed as they were.
std::optional<bool> hasOldOperands(const Operation& operation, Op op) {
  const size_t count = operation.operands.size();
  const auto has = [&](std::string_view name) {
    return find(operation.attributes, name) != nullptr;
  };
  if (isOf(Family::Convolution, op)) return count == 3;
  switch (op) {
    case Op::Unknown: return true;
    case Op::AvgPool2d:
    case Op::Negate: return count == 1;
    case Op::Matmul:
    case Op::Mul: return count == 2;
    case Op::Clamp: return !has("min_val") && (has("min_int") || has("min_fp"));
    case Op::Pad:
      return count == 2 ||
             (count == 3 &&
              (operation.operands[1].type.kind != Type::Kind::Shape ||
               (operation.operands[2].type.shape.empty() && !operation.operands[2].type.unranked)));
    case Op::Reshape: return count == 1 && has("new_shape");
    case Op::Slice: return count == 1 && has("start");
    case Op::Tile: return count == 1 && has("multiples");
    case Op::Transpose: return count == 2;
    case Op::Resize: return count == 1 && has("offset");
    case Op::Rescale: return (count == 1 || count == 3) && has("input_zp");
    // The dialect has always had the table as an operand.
    case Op::Table: return false;
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Op> operatorOfOldName(std::string_view name) {
  const auto* found = std::ranges::find(kOldNames, name, [](const auto& e) { return e.first; });
  return found == std::end(kOldNames) ? std::nullopt : std::optional(found->second);
}

bool hasOldForm(const Operation& operation, Op op) {
  const auto has = [&](std::string_view name) {
    return find(operation.attributes, name) != nullptr;
  };
  return operatorOfOldName(operation.name) || hasOldOperands(operation, op).value_or(false) ||
         (op == Op::Custom && has("identifier")) ||
         (isOf(Family::Constant, op) && operation.name.starts_with("tosa.") && has("value"));
}

OldNode readOldNode(NodeReader& reader, std::unordered_set<std::string>& folded) {
  Node& node = reader.node();
  OldNode old{.inputs = node.inputs, .outputs = node.outputs};
  const std::optional<uint32_t> number =
      oldOperatorNamed(node.op == Op::Unknown ? "FULLY_CONNECTED" : nameOf(node.op));
  // The dialect's constants have more types than those of 0.80, and its DIM is that of 1.1.
  const bool stays = !number || isOf(Family::Constant, node.op) ||
                     editionOf(node.op) != Edition::Tosa10 ||
                     !hasOldOperands(reader.operation(), node.op).value_or(true);
  if (stays) {
    reader.readAttributes();
    return old;
  }
  old.op = *number;
  old.tag = findOldOperator(old, kVersionOfOldForms)->tag;
  OldFormReader(reader, old, folded).read();
  old.attributes = node.attributes;
  return old;
}

}  // namespace assay::mlir
