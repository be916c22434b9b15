// What the model knows about one operator.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/rule.h"
#include "graph/graph.h"
#include "ops/accuracy.h"
#include "ops/features.h"
#include "tosa_assay/tensor.h"

namespace assay {

class OpCheck;
class OpContext;
class RangeContext;
struct TypeRow;

/// A field without a default: a definition that leaves it out does not compile.
template <class T>
class Required {
 public:
  constexpr Required(T value) : value_(value) {}
  constexpr operator T() const { return value_; }

 private:
  T value_;
};

/// Which elements of the operands make an element of the result.
enum class Family : uint8_t {
  /// One of each data operand, after broadcasting. CAST, RESCALE, SELECT and TABLE are such too.
  Elementwise,
  /// Those in a window, times weights, plus a bias.
  Convolution,
  /// Those in a window, in one channel.
  Pool,
  /// A row of the first operand and a column of the second.
  MatrixProduct,
  /// Those along `axis`, which is left with length 1.
  Reduction,
  /// Those along `axis`, which is dropped: the result is the position of one.
  IndexReduction,
  Fourier,
  Resize,
  /// A copy of one, which attributes and shapes choose: CONCAT, PAD, SLICE and the like.
  DataLayout,
  /// A copy of one, which an operand of indices chooses.
  GatherScatter,
  Identity,
  Constant,
  Variable,
  ControlFlow,
  /// The operators that compute or compare shapes.
  ShapeArithmetic,
  /// The operators named *_BLOCK_SCALED, which have the scales as tensors of their own.
  BlockScaled,
  Custom,
};

/// How the results move as the data operands do. Interval arithmetic needs no more than this.
enum class Variation : uint8_t {
  /// No result falls as any element rises.
  Increasing,
  /// A result only rises or only falls with an element, while the others stay.
  Monotone,
  /// Monotone on either side of zero.
  TurnsAtZero,
  /// Monotone on either side of zero, and infinite there.
  PoleAtZero,
  /// It turns again and again, with a second derivative of at most 1.
  Wave,
  /// True only where the two operands meet.
  Equality,
  /// A product, or a sum of products, in which no element occurs twice.
  Multilinear,
  /// A sum of elements with fixed coefficients from -1 to 1.
  Linear,
  /// The position of the largest, or of the smallest, element.
  IndexOfMaximum,
  IndexOfMinimum,
  /// Each block of values is rounded under a scale that its largest one sets.
  BlockQuantised,
  /// An elementwise function of integers with no order to it: each value has to be tried.
  Irregular,
  /// It reads no element.
  None,
  /// Nothing is known.
  Unknown,
};

/// How a window slides over the spatial axes. window.h works out the geometry of a node.
struct WindowDef {
  enum class Kind : uint8_t {
    None,
    /// It has no weights and no dilation, and `kernel` gives its size.
    Pool,
    /// The weights are [output channel, spatial axes, input channel].
    Dense,
    /// The weights are [spatial axes, input channel, multiplier].
    Depthwise,
    /// The weights are as for Dense. The stride spreads the input out, and `pad` is the out_pad.
    Transposed,
  };

  constexpr WindowDef(Kind of_kind, size_t spatial_axes) : kind(of_kind), axes(spatial_axes) {}
  constexpr explicit operator bool() const { return kind != Kind::None; }
  constexpr bool hasDilation() const { return kind == Kind::Dense || kind == Kind::Depthwise; }

  Kind kind;
  size_t axes;
  /// The kernel, stride, pad and dilation are shape operands of those names, and no attributes.
  bool is_in_operands = false;
};
inline constexpr WindowDef kNoWindow{WindowDef::Kind::None, 0};

/// What an operand or result is for.
enum class Role : uint8_t {
  Data,
  /// The second factor of a convolution or a matrix product.
  Weight,
  Bias,
  Condition,
  PadValue,
  InputZeroPoint,
  WeightZeroPoint,
  OutputZeroPoint,
  Multiplier,
  /// That of RESCALE or MUL. The amounts of the shift operators are Data.
  Shift,
  Table,
  Indices,
  /// The scales of the blocks of the operand before it.
  BlockScale,
  /// A shape_t, or an integer that sets a size or a position as one does.
  Size,
};

/// Whether its values flow into the result, as opposed to saying how that is computed.
constexpr bool isData(Role role) {
  return role == Role::Data || role == Role::Weight || role == Role::Bias ||
         role == Role::Condition || role == Role::PadValue;
}

/// As the upper end of a rank range: whatever the level allows.
inline constexpr int kMaxRank = -1;

/// An input or output. Its type is `fixed_type`, or else the type row's entry in `column`.
struct Operand {
  Required<Role> role;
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

constexpr Operand anyRank(Role role, std::string_view name, int column = 0, int min_rank = 0) {
  return {role, name, column, min_rank};
}
constexpr Operand ofRank(Role role, std::string_view name, int column, int rank) {
  return {role, name, column, rank, rank};
}
/// A zero point or the like.
constexpr Operand singleConstant(Role role, std::string_view name, int column,
                                 DType fixed = DType::Unknown) {
  return {role, name, column, 1, 1, fixed, true, true};
}
constexpr Operand vectorConstant(Role role, std::string_view name, int column,
                                 DType fixed = DType::Unknown) {
  return {role, name, column, 1, 1, fixed, false, true};
}
constexpr Operand shapeOperand(std::string_view name) {
  return vectorConstant(Role::Size, name, 0, DType::Shape);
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
  Required<Family> family;
  WindowDef window;
  /// variationOf() tells that of a node.
  Required<Variation> variation;
  /// What takes its place, if it depends on the attributes or on the first operand's and result's
  /// types.
  Variation (*variation_for)(const Attributes&, DType input, DType output) = nullptr;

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

  /// The attributes that a node cannot leave out. The registry takes them from graph/op.def.
  std::vector<std::string_view> attributes;
  /// The rules that `check` and `evaluate` can fail. rulesOf() adds those of the signature.
  std::vector<const Rule*> rules;

  /// Checks the level's limits. It runs even if the node is in error, and so trusts nothing.
  void (*check_level)(OpCheck&) = nullptr;
  /// Checks attributes, shapes and constant operands, given operands that fit the signature.
  /// Returns the shapes that the outputs must have, or nothing if those cannot be told.
  std::vector<Shape> (*check)(OpCheck&) = nullptr;
  /// The REQUIREs that some operands decide alone, for a node that passed its checks. They are
  /// found without the graph's inputs: an operand that is not known has a type and a shape only.
  void (*check_known)(OpContext&) = nullptr;
  /// The plain kernel, for a node that passed its checks. Control flow has none: the traverser
  /// runs it.
  void (*evaluate)(OpContext&) = nullptr;

  /// What takes the kernel's place in Mode::Bounds, if the accuracy rule has bounds.
  void (*bound)(OpContext&) = nullptr;
  /// The accuracy rule of the node's results. Without one they are exact.
  Accuracy (*accuracy)(const OpContext&) = nullptr;
  /// The transfer function: from the ranges of the operands, those of the results and whether each
  /// REQUIRE holds. Without one, no REQUIRE of the operator is ever proved.
  void (*transfer)(RangeContext&) = nullptr;

  /// Makes what other changes it takes to get the operator of 1.0.
  void (*restrict_to_1_0)(OpDef&) = nullptr;
  /// Adds rows of 1.1 that are so many that making them would slow the start of every run.
  void (*add_mixed_rows)(OpDef&) = nullptr;

  /// The signature that the operator has with a second result, if that is another.
  std::shared_ptr<const OpDef> scaled_form;

  const OpDef& formFor(size_t output_count) const {
    return scaled_form && output_count == 2 ? *scaled_form : *this;
  }
  /// The operand that describes the tensor at that position of a node's inputs or outputs.
  const Operand& input(size_t index) const { return inputs[std::min(index, inputs.size() - 1)]; }
  const Operand& output(size_t index) const { return outputs[std::min(index, outputs.size() - 1)]; }

  /// The position of the first input in that role.
  std::optional<size_t> findInput(Role role) const;
  bool hasInput(Role role) const { return findInput(role).has_value(); }
  /// The same, for an operator that has one.
  size_t inputIndex(Role role) const { return findInput(role).value(); }
  /// The position of the zero point of the input at `index`, if it has one.
  std::optional<size_t> zeroPointOf(size_t index) const;

  /// A convolution or a matrix product: its factors are the inputs in Role::Data and Role::Weight.
  bool sumsProducts() const {
    return family == Family::Convolution || family == Family::MatrixProduct;
  }
  /// Whether each element of the result is a copy of an operand's, bit for bit.
  bool onlyMoves() const {
    return family == Family::DataLayout || family == Family::GatherScatter ||
           family == Family::Identity || family == Family::Variable;
  }
  Variation variationOf(const Attributes& given, DType input_type, DType output_type) const {
    return variation_for != nullptr ? variation_for(given, input_type, output_type)
                                    : Variation(variation);
  }
};

/// The edition that brought a type.
Edition editionOf(DType type);

/// The operators of an edition, in the order of graph/op.def.
std::span<const OpDef> allOperators(Edition edition = kNewestEdition);
/// Null for an operator that the edition lacks.
const OpDef* findOperator(Op op, Edition edition = kNewestEdition);
/// The newest definition of an operator, which must not be Op::Unknown.
const OpDef& defOf(Op op);
/// The same, in the form that the node has.
inline const OpDef& defOf(const Node& node) { return defOf(node.op).formFor(node.outputs.size()); }

/// These answer for Op::Unknown too, and without making the rows of a later edition.
bool isOf(Family family, Op op);
WindowDef windowOf(Op op);

}  // namespace assay
