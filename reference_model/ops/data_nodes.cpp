// CONST, CONST_SHAPE, IDENTITY and the three operators on variables.
//
// In a file, a variable is a tensor that any node may read or write. VARIABLE_READ and
// VARIABLE_WRITE are thus an IDENTITY from or to one, and VARIABLE only names it as its result.
#include "core/elements.h"
#include "core/shape.h"
#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/elementwise_def.h"
#include "ops/op_context.h"
#include "ops/range_context.h"

namespace assay {
namespace {

constexpr Rule kDataLength{
    "data-length", CheckKind::ErrorIf,
    "the file has {found} bytes for \"{tensor}\", which does not suit {count} elements of {type}"};
constexpr Rule kInt4Range{"int4-range", CheckKind::ErrorIf,
                          "element {element} of \"{tensor}\" is -8, but INT4 runs from -7 to 7"};
constexpr Rule kUndeclared{"undeclared", CheckKind::Require,
                           "\"{tensor}\" is not declared as a variable"};
constexpr Rule kMismatch{"mismatch", CheckKind::Require,
                         "the operand is {operand_type} {operand_shape}, but the result is "
                         "{result_type} {result_shape}"};

std::vector<Shape> checkConstant(OpCheck& check) {
  const TensorDecl& tensor = check.output();
  if (!check.inError()) {
    check.failIf(!tensor.value && !tensor.is_elided, kDataLength, tensor.misfit_bytes, tensor.name,
                 elementCount(tensor.shape), tensor.type);
  }
  if (tensor.value && tensor.type == DType::Int4) {
    const std::span values(tensor.value.data<int8_t>(), tensor.value.size());
    const auto found = std::ranges::find(values, -8);
    if (found != values.end())
      check.failIf(true, kInt4Range, coordinatesOf(found - values.begin(), tensor.shape),
                   tensor.name);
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
  return {};
}

/// The variable's type and shape are a REQUIRE, where those of any other operand are an ERROR_IF.
bool checkAgreement(OpContext& context) {
  const Tensor& value = context.input(0);
  const TensorDecl& result = context.declaredOutput();
  return context.require(value.type() == result.type && value.shape() == result.shape, kMismatch,
                         OpContext::kWholeNode, value.type(), value.shape(), result.type,
                         result.shape);
}

void checkKnownAccess(OpContext& context) {
  // A dynamic shape may yet turn out right.
  const Shape& shape = context.input(0).shape();
  if (!isDynamic(context.declaredOutput()) && std::ranges::count(shape, kDynamicDim) == 0)
    checkAgreement(context);
}

void accessVariable(OpContext& context) {
  if (checkAgreement(context)) return passOn(context);
  std::ranges::fill(context.output().mutableBytes(), std::byte{0});
}

void transferConstant(RangeContext& context) {
  if (const Tensor& value = context.declaredOutput().value)
    context.setOutput(0, RangeTensor::known(value));
}

void transferIdentity(RangeContext& context) { context.setOutput(0, context.rawInput(0)); }

void transferAccess(RangeContext& context) {
  context.exempt(kUndeclared);
  if (context.op() == Op::Variable) return;
  const bool agrees = context.inputType() == context.outputType() &&
                      context.inputShape() == context.declaredOutput().shape;
  context.require(kMismatch, agrees);
  if (agrees) transferIdentity(context);
}

OpDef variableOperator(Op op, std::vector<Operand> inputs, Operand output) {
  OpDef def{.op = op,
            .family = Family::Variable,
            .window = kNoWindow,
            .variation = op == Op::Variable ? Variation::None : Variation::Increasing,
            .inputs = std::move(inputs),
            .outputs = {output},
            .rows = rowsOf({DType::Int8, DType::Fp16, DType::Fp32}, kExtVariable),
            .limits_operand_rank = op == Op::VariableWrite,
            .rules = {&kUndeclared},
            .check = checkVariableAccess,
            .transfer = transferAccess};
  if (op != Op::Variable) {
    def.rules.push_back(&kMismatch);
    def.check_known = checkKnownAccess;
    def.evaluate = accessVariable;
  }
  return def;
}

}  // namespace

std::vector<OpDef> defineDataNodes() {
  const auto rows = rowsOf({DType::Bool, DType::Int8, DType::Int16, DType::Int32}, kAnyProfile) +
                    rowsOf({DType::Int4, DType::Int48, DType::Int64}) + fp8Rows() + floatRows() +
                    blockScaledRows();
  OpDef identity = unaryOperator(Op::Identity, Variation::Increasing, rows, passOn);
  identity.transfer = transferIdentity;
  identity.family = Family::Identity;
  identity.limits_operand_rank = false;
  return {
      {
          .op = Op::Const,
          .family = Family::Constant,
          .window = kNoWindow,
          .variation = Variation::None,
          .outputs = {anyRank(Role::Data, "output")},
          .rows = rows + rowsOf({DType::Fp8UE8M0, DType::Fp6E3M2, DType::Fp6E2M3, DType::Fp4E2M1,
                                 DType::MxInt8}),
          .rules = {&kDataLength, &kInt4Range},
          .check = checkConstant,
          .evaluate = giveConstant,
          .transfer = transferConstant,
      },
      {
          .op = Op::ConstShape,
          .family = Family::Constant,
          .window = kNoWindow,
          .variation = Variation::None,
          .outputs = {shapeOperand("output")},
          .needs = kAnyProfile,
          .rules = {&kDataLength},
          .check = checkConstant,
          .evaluate = giveConstant,
          .transfer = transferConstant,
      },
      identity,
      variableOperator(Op::Variable, {}, anyRank(Role::Data, "variable")),
      variableOperator(Op::VariableRead, {anyRank(Role::Data, "variable", kAnyType)},
                       anyRank(Role::Data, "output1")),
      variableOperator(Op::VariableWrite, {anyRank(Role::Data, "input1")},
                       anyRank(Role::Data, "variable", kAnyType)),
  };
}

}  // namespace assay
