// The checks of COND_IF and WHILE_LOOP. The traverser runs their blocks.
#include "ops/control_flow.h"

#include <fmt/format.h>

#include <optional>

#include "core/shape.h"
#include "ops/op_def.h"

namespace assay {
namespace {

using enum CheckKind;

constexpr Rule kNesting{
    "nesting", ErrorIf,
    "control flow is nested {found} deep here, or calls itself, but level {level} allows {limit}"};
constexpr Rule kCondition{"condition", ErrorIf,
                          "the condition is {found}, but must be one BOOL element"};
constexpr Rule kBlockInputs{"block-inputs", ErrorIf,
                            "the {role} block takes {found}, but the node passes {expected}"};
constexpr Rule kBlockOutputs{"block-outputs", ErrorIf,
                             "the {role} block gives {found}, but the node needs {expected}"};
constexpr Rule kCarried{"carried-values", ErrorIf,
                        "the node's results are {found}, but its operands are {expected}"};

using Signature = std::vector<const TensorDecl*>;

Signature operandsOf(const OpCheck& check, size_t first) {
  Signature signature;
  for (size_t i = first; i < check.inputCount(); ++i) signature.push_back(&check.input(i));
  return signature;
}

Signature resultsOf(const OpCheck& check) {
  Signature signature;
  for (size_t i = 0; i < check.outputCount(); ++i) signature.push_back(&check.output(i));
  return signature;
}

std::string describeTensor(const TensorDecl& tensor) {
  return fmt::format("{} {}", nameOf(tensor.type), formatShape(tensor.shape));
}

bool mayAgree(const OpCheck& check, const TensorDecl& a, const TensorDecl& b) {
  return a.type == b.type && (a.shape == b.shape || check.isUnresolved(a) || check.isUnresolved(b));
}

/// Describes both sides of the first difference between two lists, if there is one.
template <class TensorAt>
std::optional<std::array<std::string, 2>> differenceOf(const OpCheck& check, size_t count,
                                                       TensorAt found, const Signature& expected) {
  if (count != expected.size())
    return {{fmt::format("{} tensors", count), std::to_string(expected.size())}};
  for (size_t i = 0; i < count; ++i) {
    if (mayAgree(check, found(i), *expected[i])) continue;
    return {{fmt::format("{} at position {}", describeTensor(found(i)), i),
             describeTensor(*expected[i])}};
  }
  return std::nullopt;
}

void checkBlockList(OpCheck& check, const Rule& rule, size_t index, const LinkedBlock& block,
                    const std::vector<TensorId>& list, const Signature& expected) {
  const auto found = [&](size_t i) -> const TensorDecl& { return block.tensor(list[i]); };
  if (const auto difference = differenceOf(check, list.size(), found, expected)) {
    check.failIf(true, rule, roleOfBlock(check.op(), index), (*difference)[0], (*difference)[1]);
  }
}

void checkCondition(OpCheck& check, const TensorDecl& condition) {
  if (condition.type != DType::Bool ||
      (elementCount(condition.shape) != 1 && !check.isUnresolved(condition))) {
    check.failIf(true, kCondition, describeTensor(condition));
  }
}

std::vector<Shape> checkCondIf(OpCheck& check) {
  if (check.input(0).type == DType::Bool) checkCondition(check, check.input(0));
  return {};
}

std::vector<Shape> checkWhileLoop(OpCheck& check) {
  const auto found = [&](size_t i) -> const TensorDecl& { return check.output(i); };
  if (const auto difference =
          differenceOf(check, check.outputCount(), found, operandsOf(check, 0))) {
    check.failIf(true, kCarried, (*difference)[0], (*difference)[1]);
  }
  return {};
}

}  // namespace

std::string_view roleOfBlock(Op op, size_t index) {
  if (op == Op::CondIf) return index == 0 ? "then" : "else";
  return index == 0 ? "cond" : "body";
}

void checkCalledBlocks(OpCheck& check, const std::array<const LinkedBlock*, 2>& blocks,
                       int64_t depth) {
  const LevelLimits& limits = check.limits();
  check.failIf(depth >= limits.max_nesting, kNesting, depth + 1, limits.name, limits.max_nesting);

  const bool is_loop = check.op() == Op::WhileLoop;
  const Signature operands = operandsOf(check, is_loop ? 0 : 1);
  for (size_t index = 0; index < blocks.size(); ++index) {
    const LinkedBlock& block = *blocks[index];
    checkBlockList(check, kBlockInputs, index, block, block.inputs, operands);
    if (!is_loop || index == 1) {
      checkBlockList(check, kBlockOutputs, index, block, block.outputs,
                     is_loop ? operands : resultsOf(check));
    } else if (block.outputs.size() == 1) {
      checkCondition(check, block.tensor(block.outputs.front()));
    } else {
      check.failIf(true, kCondition, fmt::format("{} tensors", block.outputs.size()));
    }
  }
}

std::vector<OpDef> defineControlFlow() {
  constexpr Operand kInputs = listOf(anyRank(Role::Data, "input_list", kAnyType));
  constexpr Operand kOutputs = listOf(anyRank(Role::Data, "output_list", kAnyType));
  return {
      {
          .op = Op::CondIf,
          .family = Family::ControlFlow,
          .window = kNoWindow,
          .variation = Variation::Unknown,
          .inputs = {{.role = Role::Condition, .name = "condition", .fixed_type = DType::Bool},
                     kInputs},
          .outputs = {kOutputs},
          .needs = kAnyProfile | kExtControlFlow,
          .limits_operand_rank = true,
          .rules = {&kNesting, &kCondition, &kBlockInputs, &kBlockOutputs},
          .check = checkCondIf,
      },
      {
          .op = Op::WhileLoop,
          .family = Family::ControlFlow,
          .window = kNoWindow,
          .variation = Variation::Unknown,
          .inputs = {kInputs},
          .outputs = {kOutputs},
          .needs = kAnyProfile | kExtControlFlow,
          .rules = {&kNesting, &kCondition, &kCarried, &kBlockInputs, &kBlockOutputs},
          .check = checkWhileLoop,
      },
  };
}

}  // namespace assay
