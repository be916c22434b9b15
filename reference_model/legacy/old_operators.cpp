#include "legacy/old_operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "legacy/upgrades.h"
#include "ops/common_checks.h"

namespace assay {
namespace {

constexpr Rule kOperandCount{
    "operand-count", CheckKind::ErrorIf,
    "the node has {found} operands, but needs {expected} in TOSA {version}"};
constexpr Rule kResultCount{"result-count", CheckKind::ErrorIf,
                            "the node has {found} results, but needs {expected} in TOSA {version}"};
constexpr Rule kAttributes{"attributes", CheckKind::ErrorIf,
                           "the node's {table} is missing, or is that of another operator"};
constexpr Rule kTypes{"types", CheckKind::ErrorIf,
                      "the types are {found}, but TOSA {version} takes {expected}"};

using Types = std::vector<OldType>;
constexpr OldType kBool = OldType::Bool;
constexpr OldType kU8 = OldType::UInt8;
constexpr OldType kU16 = OldType::UInt16;
constexpr OldType kI4 = OldType::Int4;
constexpr OldType kI8 = OldType::Int8;
constexpr OldType kI16 = OldType::Int16;
constexpr OldType kI32 = OldType::Int32;
constexpr OldType kI48 = OldType::Int48;
constexpr OldType kF16 = OldType::Fp16;
constexpr OldType kBf16 = OldType::Bf16;
constexpr OldType kF32 = OldType::Fp32;
constexpr OldType kShape = OldType::ShapeValue;
/// In a pattern, the place of each type in turn.
constexpr OldType kT = OldType::Unknown;

template <class List>
List operator+(List a,
               const List& b) requires std::same_as<List, Types> || std::same_as<List, OldRows> {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

OldRows each(const Types& pattern, const Types& types) {
  OldRows rows(types.size(), pattern);
  for (size_t i = 0; i < types.size(); ++i) std::ranges::replace(rows[i], kT, types[i]);
  return rows;
}

OldRows unary(const Types& types) { return each({kT, kT}, types); }
OldRows binary(const Types& types) { return each({kT, kT, kT}, types); }

/// In the order of their numbers, from 1.
std::vector<OldOperator> defineOperators() {
  using Tag = OldTag;
  using Quant = OldQuantTag;
  const Types floats{kF16, kBf16, kF32};
  const Types integers{kI8, kI16, kI32};
  const Types narrow = Types{kI8, kI16} + floats;
  const Types wide = Types{kI32} + floats;
  const Types numbers = integers + floats;
  const Types movable = Types{kBool} + numbers;
  const Types shapes{kShape};
  const OldRows logical = binary({kBool});
  const OldRows comparison = each({kT, kT, kBool}, wide);
  const OldRows convolution = OldRows{{kI8, kI8, kI32, kI32},
                                      {kI8, kI4, kI32, kI32},
                                      {kI16, kI8, kI48, kI48},
                                      {kF16, kF16, kF16, kF16}} +
                              each({kT, kT, kF32, kF32}, floats);
  const OldRows matmul = OldRows{{kI8, kI8, kI32}, {kI16, kI16, kI48}, {kF16, kF16, kF16}} +
                         each({kT, kT, kF32}, floats);
  const OldRows casts =
      each({kBool, kT}, integers) + each({kI8, kT}, Types{kBool, kI16, kI32} + floats) +
      each({kI16, kT}, Types{kBool, kI8, kI32} + floats) +
      each({kI32, kT}, Types{kBool, kI8, kI16} + floats) +
      each({kF16, kT}, integers + Types{kF32}) + each({kBf16, kT}, integers + Types{kF32}) +
      each({kF32, kT}, integers + Types{kF16, kBf16});
  const OldRows rescales = each({kI8, kT}, integers + Types{kU8}) +
                           each({kI16, kT}, integers + Types{kU16}) + each({kI32, kT}, integers) +
                           each({kI48, kT}, integers) + OldRows{{kU8, kI8}, {kU16, kI16}};
  // clang-format off
  return {
      {"ARGMAX", each({kT, kI32}, narrow), Tag::Axis},
      {"AVG_POOL2D", unary(narrow), Tag::Pool, upgradePool, Quant::Unary},
      {"CONV2D", convolution, Tag::Conv, upgradeConvolution, Quant::Conv},
      {"CONV3D", convolution, Tag::Conv, upgradeConvolution, Quant::Conv},
      {"DEPTHWISE_CONV2D", convolution, Tag::Conv, upgradeConvolution, Quant::Conv},
      {"FULLY_CONNECTED", convolution, Tag::FullyConnected, upgradeFullyConnected, Quant::Conv},
      {"MATMUL", matmul, Tag::MatMul, upgradeMatmul, Quant::MatMul},
      {"MAX_POOL2D", unary(narrow), Tag::Pool, upgradePool},
      {"TRANSPOSE_CONV2D", convolution, Tag::TransposeConv, upgradeTransposeConv2d, Quant::Conv},
      {"CLAMP", unary(narrow), Tag::Clamp, upgradeClamp},
      {"RELUN", unary({kI32, kF32}), Tag::ReluN, upgradeClamp},
      {"SIGMOID", unary(floats)},
      {"TANH", unary(floats)},
      {"ADD", binary(wide + shapes), Tag::None, upgradeBroadcast},
      {"ARITHMETIC_RIGHT_SHIFT", binary(integers), Tag::ArithmeticRightShift, upgradeBroadcast},
      {"BITWISE_AND", binary(integers), Tag::None, upgradeBroadcast},
      {"BITWISE_OR", binary(integers), Tag::None, upgradeBroadcast},
      {"BITWISE_XOR", binary(integers), Tag::None, upgradeBroadcast},
      {"INTDIV", binary({kI32, kShape}), Tag::None, upgradeBroadcast},
      {"LOGICAL_AND", logical, Tag::None, upgradeBroadcast},
      {"LOGICAL_LEFT_SHIFT", binary(integers), Tag::None, upgradeBroadcast},
      {"LOGICAL_RIGHT_SHIFT", binary(integers), Tag::None, upgradeBroadcast},
      {"LOGICAL_OR", logical, Tag::None, upgradeBroadcast},
      {"LOGICAL_XOR", logical, Tag::None, upgradeBroadcast},
      {"MAXIMUM", binary(wide), Tag::None, upgradeBroadcast},
      {"MINIMUM", binary(wide), Tag::None, upgradeBroadcast},
      {"MUL", each({kT, kT, kI32}, integers) + binary(floats + shapes), Tag::Mul, upgradeMul},
      {"POW", binary(floats), Tag::None, upgradeBroadcast},
      {"SUB", binary(wide + shapes), Tag::None, upgradeBroadcast},
      {"TABLE", {{kI8, kI8}, {kI16, kI32}}, Tag::Table, upgradeTable},
      {"ABS", unary(wide)},
      {"BITWISE_NOT", unary(integers)},
      {"CEIL", unary(floats)},
      {"CLZ", unary({kI32})},
      {"EXP", unary(floats)},
      {"FLOOR", unary(floats)},
      {"LOG", unary(floats)},
      {"LOGICAL_NOT", unary({kBool})},
      {"NEGATE", unary(numbers), Tag::Negate, upgradeNegate, Quant::Unary},
      {"RECIPROCAL", unary(floats)},
      {"RSQRT", unary(floats)},
      {"SELECT", each({kBool, kT, kT, kT}, movable), Tag::None, upgradeBroadcast},
      {"EQUAL", comparison, Tag::None, upgradeBroadcast},
      {"GREATER", comparison, Tag::None, upgradeBroadcast},
      {"GREATER_EQUAL", comparison, Tag::None, upgradeBroadcast},
      {"REDUCE_ANY", unary({kBool}), Tag::Axis},
      {"REDUCE_ALL", unary({kBool}), Tag::Axis},
      {"REDUCE_MAX", unary(numbers), Tag::Axis},
      {"REDUCE_MIN", unary(numbers), Tag::Axis},
      {"REDUCE_PRODUCT", unary(floats), Tag::Axis},
      {"REDUCE_SUM", unary(wide), Tag::Axis},
      {.name = "CONCAT", .rows = unary(movable + shapes), .tag = Tag::Axis,
       .upgrade = upgradeConcat, .takes_list = true},
      {"PAD", unary(movable), Tag::Pad, upgradePad, Quant::Pad},
      {"RESHAPE", unary(movable), Tag::Reshape, upgradeReshape},
      {"REVERSE", unary(movable + shapes), Tag::Axis},
      {"SLICE", unary(movable), Tag::Slice, upgradeSlice},
      {"TILE", unary(movable), Tag::Tile, upgradeTile},
      {"TRANSPOSE", unary(movable), Tag::Transpose},
      {"GATHER", each({kT, kI32, kT}, numbers)},
      {"SCATTER", each({kT, kI32, kT, kT}, numbers)},
      {"RESIZE", unary(narrow) + OldRows{{kI8, kI32}, {kI16, kI48}}, Tag::Resize, upgradeResize},
      {"CAST", casts},
      {.name = "RESCALE", .rows = rescales, .tag = Tag::Rescale, .upgrade = upgradeRescale,
       .later_rows = {{kU8, kI16}, {kI16, kU8}}},
      // 2021 does not list INT4 and INT48, but its convolutions need such constants.
      {"CONST", each({kT}, movable + Types{kI4, kI48, kShape})},
      {"IDENTITY", unary(movable)},
      {"CUSTOM", {}, Tag::Custom},
      {"COND_IF", {}, Tag::CondIf, upgradeCondIf},
      {"WHILE_LOOP", {}, Tag::WhileLoop},
      // Not in 2021.
      {.name = "FFT2D", .rows = {{kF32, kF32, kF32, kF32}}, .tag = Tag::Fft, .result_count = 2},
      {.name = "RFFT2D", .rows = binary({kF32}), .result_count = 2},
      {"ERF", unary(floats)},
      {"DIM", each({kT, kShape}, movable), Tag::Axis},
  };
  // clang-format on
}

const std::vector<OldOperator>& oldOperators() {
  static const std::vector<OldOperator> kOperators = defineOperators();
  return kOperators;
}

/// In 0.22 these take as a second operand what 0.23 has as an attribute.
const OldOperator* findFormOf022(uint32_t op) {
  static const OldRows kMoves = each({kT, kI32, kT}, {kBool, kI8, kI16, kI32, kF32});
  static const OldOperator kPad{"PAD", kMoves, OldTag::None, upgradePad, OldQuantTag::Pad};
  static const OldOperator kTranspose{"TRANSPOSE", kMoves, OldTag::None, upgradeTranspose};
  static const OldOperator kTable{"TABLE", {{kI8, kI8, kI8}, {kI16, kI16, kI32}}};
  if (op == old_op::kPad) return &kPad;
  if (op == old_op::kTranspose) return &kTranspose;
  return op == old_op::kTable ? &kTable : nullptr;
}

constexpr std::array<std::string_view, 13> kTypeNames{"UNKNOWN", "BOOL",  "UINT8", "INT4", "INT8",
                                                      "INT16",   "INT32", "INT48", "FP32", "UINT16",
                                                      "FP16",    "BF16",  "SHAPE"};

OldType oldTypeOf(const TensorDecl& tensor) {
  if (isUnsigned(tensor)) return tensor.type == DType::Int8 ? kU8 : kU16;
  return static_cast<OldType>(std::ranges::find(kTypeNames, nameOf(tensor.type)) -
                              kTypeNames.begin());
}

std::string describeRow(const Types& row, size_t result_count) {
  std::string text;
  for (size_t i = 0; i < row.size(); ++i) {
    if (i > 0) text += i + result_count == row.size() ? " -> " : "/";
    text += kTypeNames[static_cast<size_t>(row[i])];
  }
  return text;
}

/// Lists the rows for the first operand's type if there are any, as today's rule does.
std::string describeRows(const OldOperator& def, const Version& version, OldType first_type) {
  const OldRows rows = isVersion023(version) ? def.rows : def.rows + def.later_rows;
  std::vector<std::string> all;
  std::vector<std::string> alike;
  for (const Types& row : rows) {
    if (isVersion023(version) && std::ranges::max(row) > kF32) continue;
    all.push_back(describeRow(row, def.result_count));
    if (row.front() == first_type) alike.push_back(all.back());
  }
  return join(alike.empty() ? all : alike, " or ");
}

std::string shortName(const Version& version) { return fmt::format("0.{}", version.minor); }

bool checkTypes(const OldOperator& def, NodeUpgrade& node) {
  Types found;
  for (const TensorDecl* input : node.inputs()) {
    const OldType type = oldTypeOf(*input);
    // Of a list, only the first type and the first that differs tell anything.
    if (!def.takes_list || found.empty() || (found.size() == 1 && type != found[0]))
      found.push_back(type);
  }
  for (const TensorDecl* output : node.outputs()) found.push_back(oldTypeOf(*output));
  // A file of 2021 cannot name a later type, so the rows that have one need not be left out.
  if (std::ranges::count(def.rows, found) > 0) return true;
  if (!node.isVersion023() && std::ranges::count(def.later_rows, found) > 0) return true;
  return !node.failIf(true, kTypes, describeRow(found, def.result_count), shortName(node.version()),
                      describeRows(def, node.version(), found.front()));
}

bool checkCounts(const OldOperator& def, NodeUpgrade& node) {
  const size_t operands = node.inputs().size();
  const size_t expected = def.rows.front().size() - def.result_count;
  node.failIf(def.takes_list ? operands < expected : operands != expected, kOperandCount, operands,
              expected, shortName(node.version()));
  node.failIf(node.outputs().size() != def.result_count, kResultCount, node.outputs().size(),
              def.result_count, shortName(node.version()));
  return !node.hasFailed();
}

}  // namespace

const OldOperator* findOldOperator(const OldNode& node, const Version& version) {
  const std::vector<OldOperator>& operators = oldOperators();
  const size_t last = isVersion023(version) ? old_op::kWhileLoop : operators.size();
  if (node.op < 1 || node.op > last || (node.op == old_op::kReluN && version.minor != 22))
    return nullptr;
  // Files from between the two releases of 2021 mix their forms.
  const bool has_form_of_022 = isVersion023(version) && node.tag == OldTag::None;
  const OldOperator* early = has_form_of_022 ? findFormOf022(node.op) : nullptr;
  return early != nullptr ? early : &operators[node.op - 1];
}

std::optional<uint32_t> oldOperatorNamed(std::string_view name) {
  const auto found = std::ranges::find(oldOperators(), name, &OldOperator::name);
  if (found == oldOperators().end()) return std::nullopt;
  return static_cast<uint32_t>(found - oldOperators().begin() + 1);
}

bool checkSignature(const OldOperator& def, NodeUpgrade& node) {
  if (!def.rows.empty() && !checkCounts(def, node)) return false;
  const OldNode& given = node.node();
  // In 2021, those tables of 0.80 that hold only zero points did not exist.
  const bool has_quant_table = node.isVersion023() && def.quant_tag != OldQuantTag::None;
  const bool needs_table = def.tag != OldTag::None && !(has_quant_table && def.tag > OldTag::Table);
  node.failIf(needs_table && given.tag != def.tag, kAttributes, "attribute table");
  node.failIf(
      has_quant_table && given.quant_tag != OldQuantTag::None && given.quant_tag != def.quant_tag,
      kAttributes, "table of zero points");
  if (!def.rows.empty()) checkTypes(def, node);
  return !node.hasFailed();
}

std::vector<const Rule*> oldRules() {
  std::vector<const Rule*> rules{&kOperandCount,    &kResultCount,           &kAttributes,
                                 &kTypes,           &old_rule::kRank,        &kLengthRule,
                                 &kDimensionRule,   &old_rule::kOutputShape, &old_rule::kZeroPoint,
                                 &old_rule::kRange, &old_rule::kEmptyTensor};
  for (const auto list : {oldWindowRules, oldResizeRules, oldOperandRules, oldShapeRules})
    std::ranges::copy(list(), std::back_inserter(rules));
  return rules;
}

}  // namespace assay
