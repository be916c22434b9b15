// Operations and regions, in the generic form and in the custom ones.
#pragma once

#include "mlir/attribute_parser.h"

namespace assay::mlir {

/// The few operations that are no TOSA operator, but hold a graph together.
bool isReturn(std::string_view name);
bool isCall(std::string_view name);
/// Changes only how much of a value's shape is stated, or hands it to a print call as a buffer.
bool isCast(std::string_view name);

class OperationParser : public AttributeParser {
 public:
  using AttributeParser::AttributeParser;

  /// Refuses any that is neither of the TOSA dialect nor one of the above, nor arith.constant.
  Operation operation();
  /// "{ ... }". `arguments` are those that its operation has already declared.
  Region region(std::vector<Value> arguments = {});
  /// Without the quotes that the generic form puts around it.
  std::string_view peekOperationName();
  /// "%name: type", with the attributes that it may have.
  Value argument(AttributeList& attributes);
  /// "<{...}>", if that comes next.
  void optionalProperties(AttributeList& entries);

 private:
  struct ResultGroup {
    std::string_view name;
    size_t offset;
    int64_t count;
  };

  Value use();
  void optionalUses(Operation& op);
  std::vector<Value> assignments(Operation& op);
  void keywordAttributes(Operation& op);

  // Each of these reads what follows the operation's name, and returns its type.
  FunctionType genericForm(Operation& op);
  FunctionType customForm(Operation& op);
  FunctionType operatorForm(Operation& op);
  FunctionType terminatorForm(Operation& op);
  FunctionType castForm(Operation& op);
  FunctionType variableForm(Operation& op);
  FunctionType condIfForm(Operation& op);
  FunctionType whileLoopForm(Operation& op);

  void applyType(Operation& op, const std::vector<ResultGroup>& groups, FunctionType type);
};

}  // namespace assay::mlir
