// MLIR as it is written, whichever of its forms that is. Views point into the Source.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mlir/source.h"
#include "tosa_assay/tensor.h"

namespace assay::mlir {

struct Type {
  enum class Kind : uint8_t { Scalar, Tensor, Shape, Other };

  Kind kind = Kind::Other;
  /// Unknown if TOSA has no such type, Shape for index, and the storage of a quantized type.
  DType element = DType::Unknown;
  bool is_unsigned = false;
  bool unranked = false;
  Shape shape;
  /// The list of scales in the type of a block-scaled constant, with its braces.
  Range scales;
  std::string_view text;
  std::string_view element_text;
};

struct FunctionType {
  std::vector<Type> inputs;
  std::vector<Type> results;
};

struct Attribute;
using AttributeList = std::vector<Attribute>;

struct Attribute {
  enum class Kind : uint8_t {
    Number,      ///< `text` is its spelling, or "true" or "false". `type` is Other if it has none.
    Word,        ///< The case of an enumeration.
    String,      ///< Also the name of a symbol.
    Type,        ///< In `type`.
    Function,    ///< A function type, in `function`.
    Array,       ///< The `items`.
    Dictionary,  ///< The `items`, which have names. Also the parameters of a #tosa attribute.
    Dense,       ///< Elements of `type`, still as text in `data`.
    Resource,    ///< Elements of `type` in the blob that `text` names, if there is one.
    Location,    ///< `text` has its names, and `position` its first "file:line:column".
    Other,
  };

  Kind kind = Kind::Other;
  /// Within a dictionary.
  std::string name;
  /// It is written as name(...) or name<...>, which only the operator's own attributes can be.
  bool is_keyword = false;
  size_t offset = 0;
  std::string text;
  std::string position;
  Type type;
  Range data;
  /// Shared, as an alias may be used many times.
  std::shared_ptr<const AttributeList> items;
  std::shared_ptr<const FunctionType> function;
  /// How deeply `items` are nested.
  int depth = 0;
};

/// Null if there is none of that name.
const Attribute* find(const AttributeList& attributes, std::string_view name);

/// A value where it is defined or used. One of several results has a name such as "%3#1".
struct Value {
  std::string name;
  size_t offset = 0;
  Type type;
};

struct Operation;

/// TOSA's regions have one block each.
struct Region {
  std::vector<Value> arguments;
  std::vector<Operation> operations;
};

struct Operation {
  std::string_view name;
  size_t offset = 0;
  std::vector<Value> operands;
  std::vector<Value> results;
  AttributeList attributes;
  std::vector<Region> regions;
  /// As Node::location has it.
  std::string location;
};

}  // namespace assay::mlir
