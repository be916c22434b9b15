#include "mlir/attribute_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/text.h"
#include "graph/graph.h"
#include "mlir/type_names.h"

namespace assay::mlir {
namespace {

using Kind = Attribute::Kind;

/// Locations that refer to each other can double in length with each line.
constexpr size_t kMaxLocationLength = 4096;

/// Takes "ui8" and "si8", and "u8" as a quantized type has it, for "i8".
void setElement(Type& type, std::string_view name) {
  const size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  const std::string_view prefix = name.substr(0, digits);
  type.is_unsigned = prefix == "ui" || prefix == "u";
  type.element = type.is_unsigned || prefix == "si"
                     ? elementTypeNamed(fmt::format("i{}", name.substr(digits)))
                     : elementTypeNamed(name);
}

bool startsType(std::string_view word) {
  const std::string_view prefix = word.substr(0, word.find_first_of("0123456789"));
  if (prefix.size() < word.size())
    return std::ranges::count(std::array{"i", "si", "ui", "f", "bf", "tf"}, prefix) > 0;
  return std::ranges::count(std::array{"tensor", "index", "memref", "vector", "complex", "tuple"},
                            word) > 0;
}

void addNames(Attribute& place, const std::string& names) {
  if (place.text.empty()) place.text = names.substr(0, kMaxLocationLength);
  if (names.empty() || place.text.size() + names.size() >= kMaxLocationLength) return;
  if (fmt::format(";{};", place.text).find(fmt::format(";{};", names)) != std::string::npos) return;
  place.text += ";" + names;
}

}  // namespace

const Attribute* find(const AttributeList& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

Attribute AttributeParser::useAlias(std::string_view name, size_t offset) {
  const auto found = aliases_.find(name);
  if (found == aliases_.end()) source().fail(offset, quote(name) + " is not defined");
  const Attribute& alias = found->second;
  source().charge(offset, alias.text.size() + sizeof(int64_t) * alias.type.shape.size());
  return alias;
}

Type AttributeParser::type() {
  const Nesting nesting = nest();
  const size_t begin = offset();
  Type type;
  if (peek() == '!') {
    dialectType(type);
  } else if (peek() == '(') {
    functionType();
  } else if (takeKeyword("tensor")) {
    tensorType(type);
  } else if (const std::string_view name = word(); name.empty()) {
    failExpecting("a type");
  } else if (peek() == '<') {
    skipBracketed();
  } else {
    type.kind = Type::Kind::Scalar;
    setElement(type, name);
  }
  if (type.text.empty()) type.text = textFrom(begin);
  if (type.element_text.empty()) type.element_text = type.text;
  return type;
}

void AttributeParser::tensorType(Type& tensor) {
  expect("<");
  tensor.unranked = take("*");
  if (tensor.unranked) expect("x");
  while (!tensor.unranked && (isDigit(peek()) || peek() == '?')) {
    if (tensor.shape.size() == kMaxDimensions)
      fail(fmt::format("a tensor may have at most {} dimensions", kMaxDimensions));
    tensor.shape.push_back(take("?") ? kDynamicDim : decimal());
    expect("x");
  }
  const Type element = type();
  tensor.kind = Type::Kind::Tensor;
  tensor.element = element.kind == Type::Kind::Scalar ? element.element : DType::Unknown;
  tensor.is_unsigned = element.is_unsigned;
  tensor.scales = element.scales;
  tensor.element_text = element.text;
  if (take(",")) attribute();
  expect(">");
}

void AttributeParser::dialectType(Type& result) {
  const size_t begin = offset();
  const std::string_view name = prefixedName('!');
  if (name.find('.') == std::string_view::npos && peek() != '<') {
    result = useAlias(name, begin).type;
  } else if (name == "!tosa.shape") {
    expect("<");
    result = {.kind = Type::Kind::Shape, .element = DType::Shape, .shape = {decimal()}};
    expect(">");
  } else if (name == "!tosa.block_scaled") {
    blockScaledType(result);
  } else {
    result = {.kind = Type::Kind::Scalar, .element = elementTypeNamed(name)};
    if (peek() != '<') return;
    Scanner parameters = *this;
    skipBracketed();
    if (name == "!quant.uniform" || name == "!quant.any") {
      parameters.expect("<");
      setElement(result, parameters.word());
    }
  }
}

void AttributeParser::blockScaledType(Type& result) {
  expect("<");
  const std::string_view block_shape = word();
  expect(":");
  const DType scale_type = type().element;
  expect(":");
  const DType value_type = type().element;
  result.kind = Type::Kind::Scalar;
  if (block_shape == "BLOCK_SHAPE_32" && scale_type == DType::Fp8UE8M0)
    result.element = blockScaledOf(value_type);
  if (take(",")) {
    result.scales.begin = offset();
    skipBracketed();
    result.scales.end = offset();
  }
  expect(">");
}

std::vector<Type> AttributeParser::resultTypes() {
  if (!take("(")) return {type()};
  std::vector<Type> types;
  list(")", [&] { types.push_back(type()); });
  return types;
}

FunctionType AttributeParser::functionType() {
  if (peek() != '(') failExpecting("the types of the operands, in parentheses");
  FunctionType signature{.inputs = resultTypes()};
  expect("->");
  signature.results = resultTypes();
  return signature;
}

std::string AttributeParser::symbol() {
  expect("@");
  if (peek() == '"') return string();
  if (peekWord().empty()) failExpecting("the name of a symbol");
  return std::string(word());
}

Attribute AttributeParser::attribute() {
  const Nesting nesting = nest();
  Attribute result{.offset = offset()};
  AttributeList items;
  const char first = peek();
  if (take("[")) {
    list("]", [&] { items.push_back(attribute()); });
    setItems(result, Kind::Array, std::move(items));
  } else if (first == '{') {
    optionalDictionary(items);
    setItems(result, Kind::Dictionary, std::move(items));
  } else if (first == '@') {
    result.kind = Kind::String;
    do {
      result.text = symbol();
    } while (take("::"));
  } else if (first == '(') {
    result.kind = Kind::Function;
    result.function = std::make_shared<const FunctionType>(functionType());
  } else if (first == '!' || startsType(peekWord())) {
    result.kind = Kind::Type;
    result.type = type();
  } else if (first == '#') {
    dialectAttribute(result);
  } else if (first == '"' || first == '-' || isDigit(first)) {
    result.kind = first == '"' ? Kind::String : Kind::Number;
    result.text = first == '"' ? string() : std::string(number());
    if (take(":")) result.type = type();
  } else {
    keywordAttribute(result);
  }
  return result;
}

void AttributeParser::keywordAttribute(Attribute& result) {
  const std::string_view keyword = word();
  if (keyword.empty()) failExpecting("an attribute");
  if (keyword == "loc") {
    result.kind = Kind::Location;
    expect("(");
    location(result);
    expect(")");
  } else if (keyword == "dense") {
    denseAttribute(result);
  } else if (keyword == "array") {
    expect("<");
    type();
    AttributeList items;
    take(":");
    list(">", [&] { items.push_back(attribute()); });
    setItems(result, Kind::Array, std::move(items));
  } else if (keyword == "dense_resource") {
    result.kind = Kind::Resource;
    expect("<");
    result.text = peek() == '"' ? string() : std::string(word());
    expect(">");
    expect(":");
    result.type = type();
  } else if (peek() == '<') {
    // Until 2022, elided weights were written as opaque<...>.
    result.kind = keyword == "opaque" ? Kind::Resource : Kind::Other;
    skipBracketed();
    if (take(":")) result.type = type();
  } else {
    result.kind = keyword == "true" || keyword == "false" ? Kind::Number : Kind::Word;
    result.text = keyword;
  }
}

/// The type follows the elements, so they are read later. It may also come first, as it does for a
/// block-scaled constant.
void AttributeParser::denseAttribute(Attribute& result) {
  result.kind = Kind::Dense;
  Scanner ahead = *this;
  ahead.expect("<");
  if (ahead.peekWord() != "tensor" && ahead.peek() != '!') {
    const size_t begin = offset();
    skipBracketed();
    result.data = {begin + 1, begin + textFrom(begin).size() - 1};
    expect(":");
    result.type = type();
    return;
  }
  expect("<");
  result.type = type();
  expect(":");
  result.data.begin = offset();
  peek() == '[' ? skipBracketed() : static_cast<void>(attribute());
  result.data.end = offset();
  expect(">");
}

void AttributeParser::dialectAttribute(Attribute& result) {
  const size_t begin = offset();
  const std::string_view name = prefixedName('#');
  if (name.find('.') == std::string_view::npos && peek() != '<') {
    result = useAlias(name, begin);
    return;
  }
  // "#tosa<name<...>>" is the long spelling of "#tosa.name<...>".
  Scanner inner = *this;
  const bool is_long =
      name == "#tosa" && inner.take("<") && !inner.word().empty() && inner.peek() == '<';
  if (is_long) {
    expect("<");
    word();
    expect("<");
  }
  if (is_long || (name.starts_with("#tosa.") && take("<"))) {
    Scanner ahead = *this;
    if (!ahead.word().empty() && ahead.peek() == '=') {
      AttributeList parameters;
      list(">", [&] { entry(parameters); });
      setItems(result, Kind::Dictionary, std::move(parameters));
    } else {
      result = attribute();
      expect(">");
    }
    if (is_long) expect(">");
  } else if (peek() == '<') {
    skipBracketed();
  }
  if (take(":")) type();
}

void AttributeParser::entry(AttributeList& entries) {
  if (peek() != '"' && peekWord().empty()) failExpecting("the name of an attribute");
  const size_t begin = offset();
  std::string name = peek() == '"' ? string() : std::string(word());
  entries.push_back(take("=") ? attribute() : Attribute{.offset = begin});
  entries.back().name = std::move(name);
}

void AttributeParser::optionalDictionary(AttributeList& entries) {
  if (peek() != '{' || startsWith("{-#")) return;
  expect("{");
  std::unordered_set<std::string> names;
  list("}", [&] {
    const size_t begin = offset();
    entry(entries);
    if (!names.insert(entries.back().name).second)
      source().fail(begin,
                    fmt::format("the attribute {} is given twice", quote(entries.back().name)));
  });
}

void AttributeParser::setItems(Attribute& result, Kind kind, AttributeList items) {
  result.kind = kind;
  for (const Attribute& item : items) result.depth = std::max(result.depth, item.depth);
  // Aliases can nest further than the text does.
  int depth = result.depth++;
  const Nesting nesting(depth, source(), result.offset);
  result.items = std::make_shared<const AttributeList>(std::move(items));
}

std::string AttributeParser::optionalLocation() {
  if (peekWord() != "loc") return {};
  Attribute place = attribute();
  return std::move(place.text.empty() ? place.position : place.text);
}

void AttributeParser::location(Attribute& place) {
  const Nesting nesting = nest();
  if (peek() == '#') {
    // Bug reports often quote a function without the aliases that follow it.
    const auto found = aliases_.find(prefixedName('#'));
    if (found == aliases_.end()) return;
    source().charge(offset(), found->second.text.size() + found->second.position.size());
    addNames(place, found->second.text);
    if (place.position.empty()) place.position = found->second.position;
  } else if (takeKeyword("callsite")) {
    expect("(");
    location(place);
    expectKeyword("at");
    Attribute caller;
    location(caller);
    expect(")");
  } else if (takeKeyword("fused")) {
    if (peek() == '<') skipBracketed();
    expect("[");
    list("]", [&] { location(place); });
  } else if (!takeKeyword("unknown")) {
    const size_t begin = offset();
    const std::string name = string();
    if (take(":")) {
      const size_t numbers = offset();
      while (isDigit(peek()) ? decimal() >= 0 : take(":") || takeKeyword("to")) continue;
      if (offset() == numbers) source().fail(begin, "the location has no line");
      if (place.position.empty()) place.position = fmt::format("{}:{}", name, textFrom(numbers));
      return;
    }
    addNames(place, name);
    if (!take("(")) return;
    location(place);
    expect(")");
  }
}

}  // namespace assay::mlir
