// CONST, CONST_SHAPE, IDENTITY and the three operators on variables.
//
// In a file, a variable is a tensor that any node may read or write. VARIABLE_READ and
// VARIABLE_WRITE are thus an IDENTITY from or to one, and VARIABLE only names it as its result.
#include "core/elements.h"
#include "core/shape.h"
#include "ops/common_checks.h"
#include "ops/elementwise_def.h"
#include "ops/op_context.h"

namespace assay {
namespace {

constexpr Rule kDataLength{
    "data-length", CheckKind::ErrorIf,
    "the file has {found} bytes for \"{tensor}\", which does not suit {count} elements of {type}"};
constexpr Rule kUndeclared{"undeclared", CheckKind::Require,
                           "\"{tensor}\" is not declared as a variable"};

std::vector<Shape> checkConstant(OpCheck& check) {
  const TensorDecl& tensor = check.output();
  if (!check.inError()) {
    check.failIf(!tensor.value, kDataLength, tensor.misfit_bytes, tensor.name,
                 elementCount(tensor.shape), tensor.type);
  }
  return {};
}

void giveConstant(OpContext& context) {
  const Tensor& value = context.declaredOutput().value;
  context.setOutput(0, withStorage(value, storageIn(context.mode(), value.type())));
}

void passOn(OpContext& context) { context.setOutput(0, context.input(0)); }

std::vector<Shape> checkVariableAccess(OpCheck& check) {
  const TensorDecl& variable = check.op() == Op::VariableRead ? check.input(0) : check.output();
  check.failIf(!variable.is_variable, kUndeclared, variable.name);
  if (check.op() == Op::Variable) return {};
  return checkSameShape(check);
}

OpDef variableOperator(Op op) {
  OpDef def = unaryOperator(op, rowsOf({DType::Int8, DType::Fp16, DType::Fp32}, kExtVariable),
                            passOn, {&kUndeclared});
  def.check = checkVariableAccess;
  if (op == Op::Variable) {
    def.inputs = {};
    def.evaluate = nullptr;
  }
  return def;
}

}  // namespace

std::vector<OpDef> defineDataNodes() {
  const auto rows = rowsOf({DType::Bool, DType::Int8, DType::Int16, DType::Int32}, kAnyProfile) +
                    rowsOf({DType::Int4, DType::Int48}) + fp8Rows() + floatRows();
  return {
      {
          .op = Op::Const,
          .outputs = {anyRank("output")},
          .rows = rows,
          .rules = {&kDataLength},
          .check = checkConstant,
          .evaluate = giveConstant,
      },
      {
          .op = Op::ConstShape,
          .outputs = {shapeOperand("output")},
          .needs = kAnyProfile,
          .rules = {&kDataLength},
          .check = checkConstant,
          .evaluate = giveConstant,
      },
      unaryOperator(Op::Identity, rows, passOn),
      variableOperator(Op::Variable),
      variableOperator(Op::VariableRead),
      variableOperator(Op::VariableWrite),
  };
}

}  // namespace assay
