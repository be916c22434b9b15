// Types, attributes and locations. Those of other dialects are passed over.
#pragma once

#include <string_view>
#include <unordered_map>

#include "mlir/scanner.h"
#include "mlir/syntax.h"

namespace assay::mlir {

/// By name with its sigil. That of a type is an attribute of kind Type.
using Aliases = std::unordered_map<std::string_view, Attribute>;

class AttributeParser : public Scanner {
 public:
  AttributeParser(Source& source, Range range, const Aliases& aliases)
      : Scanner(source, range), aliases_(aliases) {}

  Type type();
  /// One type, or any number in parentheses.
  std::vector<Type> resultTypes();
  /// "(inputs) -> results".
  FunctionType functionType();

  Attribute attribute();
  /// Appends the entries of "{name = value, ...}", if that comes next.
  void optionalDictionary(AttributeList& entries);
  /// "@name" or "@"name"", without the sigil.
  std::string symbol();
  /// Reads "loc(...)" if that comes next, and returns it as Node::location has it.
  std::string optionalLocation();

 protected:
  Nesting nest() { return {depth_, source(), offset()}; }

 private:
  void tensorType(Type& type);
  void dialectType(Type& type);
  void blockScaledType(Type& type);
  Attribute useAlias(std::string_view name, size_t offset);

  void keywordAttribute(Attribute& attribute);
  void dialectAttribute(Attribute& attribute);
  void denseAttribute(Attribute& attribute);
  void entry(AttributeList& entries);
  void setItems(Attribute& attribute, Attribute::Kind kind, AttributeList items);
  void location(Attribute& place);

  const Aliases& aliases_;
  int depth_ = 0;
};

}  // namespace assay::mlir
