// What the model knows about one operator.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/rule.h"
#include "graph/op.h"
#include "ops/accuracy.h"
#include "ops/features.h"
#include "tosa_assay/tensor.h"

namespace assay {

class OpCheck;
class OpContext;
struct TypeRow;

/// As the upper end of a rank range: whatever the level allows.
inline constexpr int kMaxRank = -1;

/// An input or output. Its type is `fixed_type`, or else the type row's entry in `column`.
struct Operand {
  std::string_view name;
  /// kAnyType for an operand that takes every tensor type.
  int column = 0;
  int min_rank = 0;
  int max_rank = kMaxRank;
  DType fixed_type = DType::Unknown;
  /// Has the shape [1].
  bool is_single = false;
  /// Must come from CONST or CONST_SHAPE, unless the target has EXT-DYNAMIC.
  bool is_compile_time_constant = false;
  /// Stands for any number of tensors. Only the last operand can.
  bool is_list = false;

  /// The type that it has in a row. Not for an operand that takes any.
  DType typeIn(const TypeRow& row) const;
};
inline constexpr int kAnyType = -1;

constexpr Operand anyRank(std::string_view name, int column = 0, int min_rank = 0) {
  return {name, column, min_rank};
}
constexpr Operand ofRank(std::string_view name, int column, int rank) {
  return {name, column, rank, rank};
}
/// A zero point or the like.
constexpr Operand singleConstant(std::string_view name, int column, DType fixed = DType::Unknown) {
  return {name, column, 1, 1, fixed, true, true};
}
constexpr Operand vectorConstant(std::string_view name, int column, DType fixed = DType::Unknown) {
  return {name, column, 1, 1, fixed, false, true};
}
constexpr Operand shapeOperand(std::string_view name) {
  return vectorConstant(name, 0, DType::Shape);
}
constexpr Operand listOf(Operand operand) {
  operand.is_list = true;
  return operand;
}

/// One row of the specification's table of supported types.
struct TypeRow {
  /// By default a row needs PRO-FP if it has a float, PRO-INT if it has an integer, and either if
  /// it has neither or has Int64; and the extension of each type in it that has one.
  TypeRow(std::vector<DType> columns, Features also_needs = 0);
  TypeRow(std::initializer_list<DType> columns, Features also_needs = 0)
      : TypeRow(std::vector(columns), also_needs) {}

  std::vector<DType> types;
  Features needs = 0;
  /// By default, the edition that brought the newest of its types.
  Edition since = Edition::Tosa10;
};

/// Marks rows that 1.1 adds, although 1.0 has all their types.
std::vector<TypeRow> draftRows(std::vector<TypeRow> rows);
/// One row of one column for each type.
std::vector<TypeRow> rowsOf(std::initializer_list<DType> types, Features also_needs = 0);
std::vector<TypeRow> operator+(std::vector<TypeRow> a, const std::vector<TypeRow>& b);

/// Fp16, Bf16 and Fp32: the floats that operators compute with.
std::vector<TypeRow> floatRows();
/// The two fp8 types.
std::vector<TypeRow> fp8Rows();
/// The floats of which 1.1 lets a convolution or MATMUL_T multiply any two.
std::vector<DType> mixedFloats();
/// The rows of the operators that only move elements.
std::vector<TypeRow> dataMovementRows();

/// Each is written as the newest edition has it. The registry derives that of 1.0 by leaving out
/// the later rows and rules.
struct OpDef {
  Op op = Op::Unknown;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;

  /// Empty for an operator that takes any types.
  std::vector<TypeRow> rows;
  /// The column that the acc_type attribute selects, if there is one.
  int accumulator_column = kAnyType;
  /// What the operator needs besides what its row does.
  Features needs = 0;

  /// MAX_RANK limits the results of all operators, and the operands of those that set this.
  bool limits_operand_rank = false;

  /// The specification's names of its attributes. A node that has any needs an attribute table.
  std::vector<std::string_view> attributes;
  /// The rules that `check` and `evaluate` can fail. rulesOf() adds those of the signature.
  std::vector<const Rule*> rules;

  /// Checks the level's limits. It runs even if the node is in error, and so trusts nothing.
  void (*check_level)(OpCheck&) = nullptr;
  /// Checks attributes, shapes and constant operands, given operands that fit the signature.
  /// Returns the shapes that the outputs must have, or nothing if those cannot be told.
  std::vector<Shape> (*check)(OpCheck&) = nullptr;
  /// The plain kernel, for a node that passed its checks. Control flow has none: the traverser
  /// runs it.
  void (*evaluate)(OpContext&) = nullptr;

  /// What takes the kernel's place in Mode::Bounds, if the accuracy rule has bounds.
  void (*bound)(OpContext&) = nullptr;
  /// The accuracy rule of the node's results. Without one they are exact.
  Accuracy (*accuracy)(const OpContext&) = nullptr;

  /// Makes what other changes it takes to get the operator of 1.0.
  void (*restrict_to_1_0)(OpDef&) = nullptr;

  /// The signature that the operator has with a second result, if that is another.
  std::shared_ptr<const OpDef> scaled_form;

  const OpDef& formFor(size_t output_count) const {
    return scaled_form && output_count == 2 ? *scaled_form : *this;
  }
  /// The operand that describes the tensor at that position of a node's inputs or outputs.
  const Operand& input(size_t index) const { return inputs[std::min(index, inputs.size() - 1)]; }
  const Operand& output(size_t index) const { return outputs[std::min(index, outputs.size() - 1)]; }
};

/// The edition that brought an operator or a type.
Edition editionOf(Op op);
Edition editionOf(DType type);

/// The operators of an edition, in the order of their numbers.
std::span<const OpDef> allOperators(Edition edition = kNewestEdition);
/// Null for an operator that the edition lacks.
const OpDef* findOperator(Op op, Edition edition = kNewestEdition);

}  // namespace assay
