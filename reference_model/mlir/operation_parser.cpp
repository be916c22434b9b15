#include "mlir/operation_parser.h"

#include <fmt/format.h>

#include "core/arithmetic.h"
#include "core/text.h"

namespace assay::mlir {
namespace {

void addAttribute(Operation& op, std::string_view name, Attribute value) {
  value.name = name;
  op.attributes.push_back(std::move(value));
}

bool isKnown(std::string_view name) {
  return name.starts_with("tosa.") || name == "arith.constant" || isReturn(name) || isCall(name) ||
         isCast(name);
}

}  // namespace

bool isReturn(std::string_view name) {
  return name == "return" || name == "func.return" || name == "util.return";
}

bool isCall(std::string_view name) {
  return name == "call" || name == "func.call" || name == "util.call";
}

bool isCast(std::string_view name) {
  return name == "tensor.cast" || name == "memref.cast" || name == "bufferization.to_memref" ||
         name == "bufferization.to_buffer";
}

std::string_view OperationParser::peekOperationName() {
  if (peek() != '"') return peekWord();
  Scanner ahead = *this;
  const Range name = ahead.skipString();
  return source().text().substr(name.begin, name.size());
}

Operation OperationParser::operation() {
  std::vector<ResultGroup> groups;
  if (peek() == '%') {
    list("=", [&] {
      const size_t begin = offset();
      const std::string_view name = prefixedName('%');
      groups.push_back({name, begin, take(":") ? decimal() : 1});
    });
  }
  Operation op{.name = peekOperationName(), .offset = offset()};
  if (op.name.empty()) failExpecting("an operation");
  if (!isKnown(op.name))
    fail(fmt::format("{} is no operation of TOSA, so it cannot be run here", quote(op.name)));
  const bool is_generic = peek() == '"';
  is_generic ? static_cast<void>(skipString()) : static_cast<void>(word());
  applyType(op, groups, is_generic ? genericForm(op) : customForm(op));
  if (op.name == "arith.constant" &&
      (op.results.size() != 1 || op.results[0].type.kind != Type::Kind::Tensor))
    source().fail(op.offset, "only a tensor can be a constant of a TOSA graph");
  op.location = optionalLocation();
  return op;
}

void OperationParser::applyType(Operation& op, const std::vector<ResultGroup>& groups,
                                FunctionType type) {
  if (type.inputs.size() != op.operands.size()) {
    source().fail(op.offset, fmt::format("the operation has {} operands, but types for {}",
                                         op.operands.size(), type.inputs.size()));
  }
  for (size_t i = 0; i < op.operands.size(); ++i) op.operands[i].type = std::move(type.inputs[i]);

  int64_t named = 0;
  for (const ResultGroup& group : groups) named = saturatingAdd(named, group.count);
  if (!groups.empty() && named != std::ssize(type.results)) {
    source().fail(op.offset, fmt::format("the operation names {} results, but has types for {}",
                                         named, type.results.size()));
  }
  for (const ResultGroup& group : groups) {
    for (int64_t i = 0; i < group.count; ++i) {
      source().charge(group.offset, group.name.size());
      op.results.push_back(
          {group.count == 1 ? std::string(group.name) : fmt::format("{}#{}", group.name, i),
           group.offset});
    }
  }
  op.results.resize(type.results.size(), {.offset = op.offset});
  for (size_t i = 0; i < op.results.size(); ++i) op.results[i].type = std::move(type.results[i]);
}

Value OperationParser::use() {
  Value value{.offset = offset()};
  value.name = prefixedName('%');
  if (take("#")) value.name += fmt::format("#{}", decimal());
  return value;
}

void OperationParser::optionalUses(Operation& op) {
  if (peek() != '%') return;
  do {
    op.operands.push_back(use());
  } while (take(","));
}

Value OperationParser::argument(AttributeList& attributes) {
  Value value{.offset = offset()};
  value.name = prefixedName('%');
  expect(":");
  value.type = type();
  optionalDictionary(attributes);
  optionalLocation();
  return value;
}

Region OperationParser::region(std::vector<Value> arguments) {
  const Nesting nesting = nest();
  Region body{.arguments = std::move(arguments)};
  expect("{");
  if (peek() == '^') {
    prefixedName('^');
    if (take("(")) {
      body.arguments.clear();
      list(")", [&] {
        AttributeList unused;
        body.arguments.push_back(argument(unused));
      });
    }
    expect(":");
  }
  while (!take("}")) {
    if (peek() == '^') fail("a region of a TOSA graph can have only one block");
    body.operations.push_back(operation());
  }
  return body;
}

void OperationParser::optionalProperties(AttributeList& entries) {
  if (!take("<")) return;
  optionalDictionary(entries);
  expect(">");
}

FunctionType OperationParser::genericForm(Operation& op) {
  expect("(");
  optionalUses(op);
  expect(")");
  optionalProperties(op.attributes);
  if (take("(")) list(")", [&] { op.regions.push_back(region()); });
  optionalDictionary(op.attributes);
  expect(":");
  return functionType();
}

FunctionType OperationParser::customForm(Operation& op) {
  if (isReturn(op.name) || op.name == "tosa.yield") return terminatorForm(op);
  if (isCast(op.name)) return castForm(op);
  if (op.name.starts_with("tosa.variable")) return variableForm(op);
  if (op.name == "tosa.cond_if") return condIfForm(op);
  if (op.name == "tosa.while_loop") return whileLoopForm(op);
  if (op.name == "arith.constant") {
    optionalDictionary(op.attributes);
    addAttribute(op, "value", attribute());
    return {.results = {op.attributes.back().type}};
  }
  if (isCall(op.name)) {
    addAttribute(op, "callee", attribute());
    return genericForm(op);
  }
  return operatorForm(op);
}

/// "kernel([2, 2])" and "nan_mode<IGNORE>".
void OperationParser::keywordAttributes(Operation& op) {
  while (!peekWord().empty()) {
    const std::string_view name = word();
    const bool is_enumeration = take("<");
    if (!is_enumeration) expect("(");
    addAttribute(op, name, attribute());
    op.attributes.back().is_keyword = true;
    expect(is_enumeration ? ">" : ")");
  }
}

FunctionType OperationParser::operatorForm(Operation& op) {
  optionalUses(op);
  optionalProperties(op.attributes);
  keywordAttributes(op);
  optionalDictionary(op.attributes);
  expect(":");
  return functionType();
}

FunctionType OperationParser::terminatorForm(Operation& op) {
  optionalDictionary(op.attributes);
  optionalUses(op);
  optionalDictionary(op.attributes);
  FunctionType signature;
  if (!take(":")) return signature;
  // LLVM writes "tosa.yield :" if there is nothing to yield.
  while (signature.inputs.size() < op.operands.size()) {
    if (!signature.inputs.empty()) expect(",");
    signature.inputs.push_back(type());
  }
  return signature;
}

FunctionType OperationParser::castForm(Operation& op) {
  op.operands.push_back(use());
  takeKeyword("read_only");
  optionalDictionary(op.attributes);
  expect(":");
  Type first = type();
  if (takeKeyword("to")) return {{std::move(first)}, {type()}};
  // Until 2024, to_memref gave only the type of its result.
  return {{Type()}, {std::move(first)}};
}

FunctionType OperationParser::variableForm(Operation& op) {
  addAttribute(op, "name", {.kind = Attribute::Kind::String, .offset = offset(), .text = symbol()});
  if (take(",")) op.operands.push_back(use());
  optionalDictionary(op.attributes);
  const bool is_declaration = op.name == "tosa.variable";
  if (is_declaration && take("=")) {
    addAttribute(op, "initial_value", attribute());
    addAttribute(op, "type", {.kind = Attribute::Kind::Type, .type = op.attributes.back().type});
    return {};
  }
  expect(":");
  Type declared = type();
  if (!is_declaration)
    return op.operands.empty() ? FunctionType{{}, {declared}} : FunctionType{{declared}, {}};
  addAttribute(op, "type", {.kind = Attribute::Kind::Type, .type = std::move(declared)});
  return {};
}

/// "(%argument = %operand, ...)". Returns the arguments, which have no types yet.
std::vector<Value> OperationParser::assignments(Operation& op) {
  std::vector<Value> arguments;
  if (!take("(")) return arguments;
  list(")", [&] {
    arguments.push_back(use());
    expect("=");
    op.operands.push_back(use());
  });
  return arguments;
}

FunctionType OperationParser::condIfForm(Operation& op) {
  op.operands.push_back(use());
  assignments(op);
  // The condition's type was left out until 2025.
  FunctionType signature{.inputs = {take(":") ? type() : Type()}};
  if (peek() == '(') std::ranges::move(resultTypes(), std::back_inserter(signature.inputs));
  if (take("->")) signature.results = resultTypes();
  op.regions.push_back(region());
  op.regions.push_back(takeKeyword("else") ? region() : Region());
  optionalDictionary(op.attributes);
  return signature;
}

FunctionType OperationParser::whileLoopForm(Operation& op) {
  std::vector<Value> arguments = assignments(op);
  expect(":");
  FunctionType signature = functionType();
  for (size_t i = 0; i < std::min(arguments.size(), signature.inputs.size()); ++i)
    arguments[i].type = signature.inputs[i];
  op.regions.push_back(region(std::move(arguments)));
  expectKeyword("do");
  op.regions.push_back(region());
  if (takeKeyword("attributes")) optionalDictionary(op.attributes);
  return signature;
}

}  // namespace assay::mlir
