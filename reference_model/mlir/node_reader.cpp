#include "mlir/node_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/arithmetic.h"
#include "core/block_scaled.h"
#include "core/elements.h"
#include "core/float_format.h"
#include "core/text.h"
#include "graph/origin.h"
#include "mlir/type_names.h"
#include "ops/op_def.h"

namespace assay::mlir {
namespace {

using Kind = Attribute::Kind;

/// Those for which the dialect has a default, or which its earlier releases lack.
bool isOptional(std::string_view name) {
  return name == "nan_mode" || name == "local_bound" || name.ends_with("_unsigned");
}

std::string describe(const Attribute* attribute) {
  if (attribute == nullptr) return "missing";
  std::string type = printable(attribute->type.text);
  switch (attribute->kind) {
    case Kind::Number: return printable(attribute->text) + (type.empty() ? "" : " : " + type);
    case Kind::Word: return printable(attribute->text);
    case Kind::String: return quote(attribute->text);
    case Kind::Type: return type;
    case Kind::Dense:
    case Kind::Resource: return "a " + type;
    case Kind::Array: return "a list";
    default: return "of another kind";
  }
}

/// A CAST takes an unsigned operand for its value, wherever the sign makes a difference.
bool castsUnsigned(const Operation& cast) {
  if (cast.operands.size() != 1 || cast.results.size() != 1) return false;
  const Type& from = cast.operands.front().type;
  const DType to = cast.results.front().type.element;
  return from.is_unsigned && (isFloat(to) || bitWidth(to) > bitWidth(from.element));
}

/// Such a CAST would saturate at the ends of the unsigned range, which none of TOSA's does.
bool castsFloatToUnsigned(const Operation& cast) {
  return cast.operands.size() == 1 && cast.results.size() == 1 &&
         isFloat(cast.operands.front().type.element) && cast.results.front().type.is_unsigned;
}

bool startsUnsigned(const std::vector<Value>& values) {
  return !values.empty() && values.front().type.is_unsigned;
}

/// Whether the operator gives the same bits for unsigned values as for their signed storage, or has
/// attributes for their sign.
bool takesUnsigned(Op op) {
  constexpr std::array kOperators{Op::Cast,       Op::Rescale,          Op::Select,
                                  Op::Equal,      Op::BitwiseAnd,       Op::BitwiseOr,
                                  Op::BitwiseXor, Op::BitwiseNot,       Op::Clz,
                                  Op::Custom,     Op::LogicalLeftShift, Op::LogicalRightShift};
  return std::ranges::count(kOperators, op) > 0 || isOf(Family::Constant, op) ||
         isOf(Family::ControlFlow, op) || (op != Op::Unknown && defOf(op).onlyMoves());
}

}  // namespace

void NodeReader::refuse(std::string_view name, const Attribute* found, std::string_view expected) {
  fail(kAttributeRule, name, describe(found), expected);
}

const Attribute* NodeReader::require(std::string_view name, Kind kind, std::string_view expected) {
  const Attribute* found = find(operation_.attributes, name);
  if (found != nullptr && found->kind == kind) return found;
  refuse(name, found, expected);
  return nullptr;
}

int64_t NodeReader::integerIn(std::string_view name, const Attribute& number) {
  std::optional<int64_t> value;
  if (number.kind == Kind::Number) value = integerOf(number.text);
  // Some converters let out the number that stands for "?" inside MLIR.
  if (value == INT64_MIN) return kDynamicDim;
  if (value && kInt32Range.contains(*value)) return *value;
  refuse(name, &number, "an integer of 32 bits");
  return 0;
}

int64_t NodeReader::integer(std::string_view name) {
  const Attribute* found = find(operation_.attributes, name);
  const Attribute* zero_points = find(operation_.attributes, "quantization_info");
  if (found == nullptr && zero_points != nullptr && zero_points->items)
    found = find(*zero_points->items, name);
  if (found == nullptr) {
    // Zero points are 0 without a quantization_info, but one that is there lists them all.
    if (!name.ends_with("_zp") || zero_points != nullptr) refuse(name, found, "an integer");
    return 0;
  }
  // An enumeration of numbers, such as BLOCK_SIZE_32.
  const std::string prefix = toUpper(name) + "_";
  if (found->kind == Kind::Word && found->text.starts_with(prefix))
    return integerIn(name, {.kind = Kind::Number, .text = found->text.substr(prefix.size())});
  return integerIn(name, *found);
}

std::vector<int64_t> NodeReader::integers(std::string_view name) {
  std::vector<int64_t> values;
  const Attribute* list = require(name, Kind::Array, "a list of integers");
  if (list == nullptr) return values;
  for (const Attribute& item : *list->items) {
    if (!hasFailed()) values.push_back(integerIn(name, item));
  }
  return values;
}

bool NodeReader::flag(std::string_view name) {
  const Attribute* found = require(name, Kind::Number, "true or false");
  if (found == nullptr) return false;
  const std::optional<uint64_t> bit = bitsOf(found->text, DType::Bool);
  if (!bit) refuse(name, found, "true or false");
  return bit.value_or(0) != 0;
}

double NodeReader::real(std::string_view name) {
  const Attribute* found = require(name, Kind::Number, "a number");
  if (found == nullptr) return 0;
  const DType written = found->type.element;
  // Hexadecimal gives the bits of a float, but the value of an integer.
  if (const std::optional<int64_t> value = integerOf(found->text);
      value && !isFloat(written) && found->type.text != "f64")
    return static_cast<double>(*value);
  const DType type = isFloat(written) ? written : DType::Fp64;
  const std::optional<uint64_t> bits = bitsOf(found->text, type);
  if (!bits) refuse(name, found, "a number");
  return decodeFloat(type, bits.value_or(0));
}

/// A number of the first operand's type.
double NodeReader::bound(std::string_view name) {
  const DType type = node_.inputs.empty() ? DType::Unknown : input(0).type;
  const Attribute* found = require(name, Kind::Number, "a number");
  if (found == nullptr || type == DType::Unknown || isBlockScaled(type)) return 0;
  const bool is_other = !found->type.text.empty() && found->type.element != type;
  const std::optional<uint64_t> bits = bitsOf(found->text, type);
  if (is_other || !bits) {
    refuse(name, found, "a number of the input's type, " + formatElementType(type));
    return 0;
  }
  if (isFloat(type)) return decodeFloat(type, *bits);
  return static_cast<double>(signExtend(static_cast<int64_t>(*bits), bitWidth(type)));
}

DType NodeReader::typeNamed(std::string_view name) {
  const Attribute* found = require(name, Kind::Type, "a type");
  if (found == nullptr) return DType::Unknown;
  if (found->type.element == DType::Unknown) fail(kTypeRule, printable(found->type.text));
  return found->type.element;
}

/// A case was a string until 2025.
void NodeReader::readEnumeration(std::string_view name) {
  const Attribute* found = find(operation_.attributes, name);
  const bool is_named =
      found != nullptr && (found->kind == Kind::Word || found->kind == Kind::String);
  if (is_named && parseAttribute(node_.attributes, name,
                                 found->text == "NEAREST_NEIGHBOR" ? "NEAREST" : found->text))
    return;
  refuse(name, found, "one of the specification's names for it");
}

void NodeReader::readAttribute(std::string_view name) {
  if (isOptional(name) && !has(name)) return;
  const auto read = [&]<class T>(const T&) {
    const auto set = [&](T value) { setAttribute(node_.attributes, name, std::move(value)); };
    if constexpr (std::is_same_v<T, bool>) {
      set(flag(name));
    } else if constexpr (std::is_same_v<T, int64_t>) {
      set(integer(name));
    } else if constexpr (std::is_same_v<T, double>) {
      set(bound(name));
    } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
      set(integers(name));
    } else if constexpr (std::is_same_v<T, std::string>) {
      if (const Attribute* text = require(name, Kind::String, "a string")) set(text->text);
    } else if constexpr (std::is_same_v<T, DType>) {
      set(typeNamed(name));
    } else {
      readEnumeration(name);
    }
  };
  std::visit(read, attributeOf(node_.attributes, name));
}

void NodeReader::readSignsFromTypes() {
  node_.attributes.input_unsigned |= startsUnsigned(operation_.operands);
  node_.attributes.output_unsigned |= startsUnsigned(operation_.results);
}

void NodeReader::readAttributes() {
  if (node_.op == Op::Unknown) return fail(kDroppedRule, operation_.name);
  if (isOf(Family::ControlFlow, node_.op)) return;
  if (node_.op == Op::Cast) node_.attributes.input_unsigned = castsUnsigned(operation_);
  if (node_.op == Op::Rescale) readSignsFromTypes();
  for (const std::string_view name : attributeNames(node_.op)) readAttribute(name);
}

void NodeReader::readValue(ElementReader& elements) {
  const bool is_variable = node_.op == Op::Variable;
  const std::string_view name = is_variable ? "initial_value" : has("value") ? "value" : "values";
  const Attribute* found = find(operation_.attributes, name);
  if (node_.outputs.size() != 1 || hasFailed() || (is_variable && found == nullptr)) return;
  TensorDecl& tensor = output();
  if (tensor.type == DType::Unknown) return;
  const std::string expected = "the dense elements of a " + formatType(tensor);
  if (found == nullptr || found->kind == Kind::Type) return refuse(name, found, expected);

  const Type& type = found->type;
  // A shape of rank 0 is written with one entry, which means nothing.
  if (tensor.type == DType::Shape && tensor.shape == Shape{0} && type.shape == Shape{1}) {
    tensor.value = Tensor::zeros(DType::Shape, {0});
    return;
  }
  if (type.kind != Type::Kind::Tensor || type.element != tensor.type || type.unranked ||
      std::ranges::any_of(type.shape, [](int64_t dim) { return dim < 0 || dim > INT32_MAX; }) ||
      !fitsDeclaration(type.shape, tensor))
    return refuse(name, found, expected);
  tensor.shape = type.shape;
  tensor.unranked = false;
  // The operator's own rule reports that.
  if (isBlockScaled(tensor.type) && !hasWholeBlocks(tensor.shape)) return;
  tensor.value = elements.read(*found);
  tensor.is_elided = !tensor.value;
}

void NodeReader::checkOperands() {
  for (const auto* values : {&operation_.operands, &operation_.results}) {
    for (const Value& value : *values) {
      const Type& type = value.type;
      const bool is_tensor = type.kind == Type::Kind::Tensor;
      const bool exists =
          type.kind == Type::Kind::Shape || type.text.empty() ||
          (is_tensor && type.element != DType::Unknown && type.element != DType::Shape);
      if (!exists && !hasFailed())
        fail(kTypeRule, printable(is_tensor ? type.element_text : type.text));
      if (type.is_unsigned && !takesUnsigned(node_.op) && !hasFailed()) {
        fail(kTypeRule, fmt::format("{}, and {} would take its values as signed",
                                    printable(type.element_text), operation_.name));
      }
    }
  }
  if (node_.op == Op::Cast && castsFloatToUnsigned(operation_) && !hasFailed()) {
    fail(kTypeRule, printable(operation_.results.front().type.element_text) +
                        " as the result of a CAST from floats");
  }
  const bool lacks_variable =
      (node_.op == Op::VariableRead && node_.inputs.size() == operation_.operands.size()) ||
      (node_.op == Op::VariableWrite && node_.outputs.size() == operation_.results.size());
  if (lacks_variable) {
    const Attribute* name = find(operation_.attributes, "name");
    fail(kUndeclaredRule, name == nullptr ? "" : printable(name->text));
  }
}

void NodeReader::conclude(int position) {
  if (!hasFailed()) return;
  const std::string_view name = operation_.name.substr(operation_.name.find('.') + 1);
  node_.origin = std::make_shared<NodeOrigin>(
      NodeOrigin{position, node_.op == Op::Unknown ? toUpper(name) : std::string(nameOf(node_.op)),
                 node_.inputs, node_.outputs, std::move(failures_)});
  node_.op = Op::Unknown;
  node_.attributes = {};
}

}  // namespace assay::mlir
