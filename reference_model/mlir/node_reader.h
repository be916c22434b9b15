// The attributes of one operation, and the faults in them that only MLIR text can have.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/rule.h"
#include "graph/graph.h"
#include "mlir/elements.h"

namespace assay::mlir {

/// The scope of the rules below.
inline constexpr std::string_view kScope = "mlir";

inline constexpr Rule kTypeRule{"type", CheckKind::ErrorIf, "TOSA has no type {type}"};
inline constexpr Rule kAttributeRule{"attribute", CheckKind::ErrorIf,
                                     "attribute {attribute} is {found}, but must be {expected}"};
inline constexpr Rule kConstantOperandRule{
    "constant-operand", CheckKind::ErrorIf,
    "\"{tensor}\" stands for an attribute in TOSA 0.80, so it must be a constant of {expected}"};
inline constexpr Rule kUndeclaredRule{"undeclared-variable", CheckKind::Require,
                                      "no tosa.variable declares \"{variable}\""};
inline constexpr Rule kDroppedRule{"dropped-operator", CheckKind::ErrorIf,
                                   "{operation} is an operator of TOSA 0.80 only"};

using TensorsByName = std::unordered_map<std::string_view, TensorDecl*>;

/// A getter whose attribute is missing or of the wrong kind notes a failure, and gives a default.
class NodeReader {
 public:
  NodeReader(Node& node, const Operation& operation, const TensorsByName& tensors)
      : node_(node), operation_(operation), tensors_(tensors) {}

  Node& node() const { return node_; }
  const Operation& operation() const { return operation_; }
  const TensorDecl& input(size_t index) const { return *tensors_.at(node_.inputs.at(index)); }
  TensorDecl& output() const { return *tensors_.at(node_.outputs.front()); }

  bool has(std::string_view name) const { return find(operation_.attributes, name) != nullptr; }
  /// Also looks among the zero points of `quantization_info`. Integers must fit 32 bits.
  int64_t integer(std::string_view name);
  std::vector<int64_t> integers(std::string_view name);
  bool flag(std::string_view name);
  /// Any number, rounded to the type that it is written with.
  double real(std::string_view name);

  /// Sets one of the node's attributes, or all that the table of operators lists for it.
  void readAttribute(std::string_view name);
  void readAttributes();
  /// Makes a RESCALE's input or output unsigned if its type is.
  void readSignsFromTypes();
  /// Sets the value of a constant, or the first value of a variable.
  void readValue(ElementReader& elements);
  /// Fails for a type that TOSA lacks, and for a variable that is not declared.
  void checkOperands();

  template <class... Values>
  void fail(const Rule& rule, const Values&... values) {
    failures_.push_back(makeDiagnostic(kScope, rule, {toRuleValue(values)...}));
  }
  bool hasFailed() const { return !failures_.empty(); }
  /// If anything failed, makes the node a stand-in that validation reports. Call it last.
  void conclude(int position);

 private:
  const Attribute* require(std::string_view name, Attribute::Kind kind, std::string_view expected);
  void refuse(std::string_view name, const Attribute* found, std::string_view expected);
  int64_t integerIn(std::string_view name, const Attribute& number);
  double bound(std::string_view name);
  DType typeNamed(std::string_view name);
  void readEnumeration(std::string_view name);

  Node& node_;
  const Operation& operation_;
  const TensorsByName& tensors_;
  std::vector<Diagnostic> failures_;
};

}  // namespace assay::mlir
