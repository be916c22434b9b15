// The operators whose attributes have become operands, and those with small changes of meaning.
#include <algorithm>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"
#include "legacy/upgrades.h"

namespace assay {
namespace {

constexpr Rule kBoundsOrder{"bounds-order", CheckKind::ErrorIf,
                            "the lower bound {lower} is above the upper bound {upper}"};
constexpr Rule kConstantOperand{"constant-operand", CheckKind::ErrorIf,
                                "the second operand must be a constant of shape {expected}"};
constexpr Rule kOpenDimension{
    "open-dimension", CheckKind::ErrorIf,
    "{name} is {shape}, but may have only one -1, and that must make it hold {count} elements"};

/// In 2021 an axis of 1 stretches to the declared output, even if no operand is longer there.
std::vector<TensorDecl> stretchedOperands(NodeUpgrade& node) {
  std::vector<TensorDecl> operands = node.operands();
  const Shape& output = node.output().shape;
  const auto has_rank = [&](const TensorDecl& t) { return t.shape.size() == output.size(); };
  if (!node.isVersion023() || !std::ranges::all_of(operands, has_rank)) return operands;
  Shape multiples(output.size(), 1);
  for (size_t axis = 0; axis < output.size(); ++axis) {
    if (std::ranges::all_of(operands, [&](const TensorDecl& t) { return t.shape[axis] == 1; }))
      multiples[axis] = std::max<int64_t>(output[axis], 1);
  }
  operands[0] = node.tile("stretched", operands[0], multiples);
  return operands;
}

/// The entries of the operand that 0.22 has in place of an attribute.
std::vector<int64_t> secondOperand(NodeUpgrade& node, const Shape& expected) {
  const TensorDecl operand = node.operand(1);
  if (node.failIf(!operand.value || operand.shape != expected, kConstantOperand, expected))
    return {};
  return integersOf(operand.value);
}

void resolveOpenDimension(NodeUpgrade& node, std::string_view name, Shape& shape) {
  const auto open = std::ranges::find(shape, -1);
  if (open == shape.end()) return;
  Shape rest = shape;
  rest[open - shape.begin()] = 1;
  const int64_t count = elementCount(node.input().shape);
  const int64_t known = elementCount(rest);
  if (node.failIf(known == 0 || count % known != 0 || count / known > INT32_MAX, kOpenDimension,
                  name, shape, count))
    return;
  *open = count / known;
}

/// Saturation keeps a shift that is out of range so, for today's REQUIRE to find.
TensorDecl shiftOperand(NodeUpgrade& node, std::vector<int64_t> shifts) {
  for (int64_t& shift : shifts) shift = signedRange(8).clip(shift);
  return node.list("shift", DType::Int8, shifts);
}

/// Applies an elementwise operator to a tensor and a number.
TensorDecl addWithNumber(NodeUpgrade& node, const std::string& role, Op op,
                         const TensorDecl& tensor, double number) {
  const Shape ones(tensor.shape.size(), 1);
  return node.add(role, op, {tensor, node.filled(role + "_by", tensor.type, number, ones)},
                  tensor.type, tensor.shape);
}

/// One end of a RESCALE.
struct Coding {
  DType type;
  int64_t zero_point = 0;
  bool is_unsigned = false;
};

TensorDecl addRescale(NodeUpgrade& node, std::string_view role, const TensorDecl& input,
                      const Coding& from, const Coding& to, const OldNode& scaling) {
  Attributes attributes = scaling.attributes;
  attributes.rounding_mode =
      scaling.old.double_round ? RoundingMode::DoubleRound : RoundingMode::SingleRound;
  attributes.input_unsigned = from.is_unsigned;
  attributes.output_unsigned = to.is_unsigned;
  return node.add(role, Op::Rescale,
                  {input,
                   node.list("multiplier", attributes.scale32 ? DType::Int32 : DType::Int16,
                             scaling.old.values),
                   shiftOperand(node, scaling.old.shifts),
                   node.zeroPoint("input_zp", from.type, from.zero_point, from.is_unsigned),
                   node.zeroPoint("output_zp", to.type, to.zero_point, to.is_unsigned)},
                  to.type, input.shape, attributes);
}

/// 1.0 has unsigned values only opposite signed ones of up to 16 bits, where 0.80 allows more.
bool needsDetour(const Coding& end, const Coding& other) {
  return end.is_unsigned && end.type == DType::Int8 &&
         (other.is_unsigned || bitWidth(other.type) > 16);
}

/// Int16 holds any unsigned byte less its zero point, and saturates only where the byte would.
TensorDecl rescaleByWayOfInt16(NodeUpgrade& node, Coding from, const Coding& to) {
  constexpr Coding kDetour{DType::Int16};
  const OldNode times_one{.old = {.values = {1 << 14}, .shifts = {14}}};
  TensorDecl value = node.operand();
  if (needsDetour(from, to)) {
    value = addRescale(node, "centred", value, from, kDetour, times_one);
    from = kDetour;
  }
  const bool ends_in_detour = needsDetour(to, from);
  value = addRescale(node, "scaled", value, from, ends_in_detour ? kDetour : to, node.node());
  return ends_in_detour ? addRescale(node, "unsigned", value, kDetour, to, times_one) : value;
}

bool isUInt16(const Coding& end) { return end.is_unsigned && end.type == DType::Int16; }

/// From UInt16 or Int48 to UInt16, whose values less a zero point fit only Int32.
TensorDecl rescaleByWayOfInt32(NodeUpgrade& node, Coding from, const Coding& to) {
  const auto zero_point = [&](std::string_view name, const Coding& end) {
    node.checkZeroPoint(name, end.type, end.zero_point, true);
    return static_cast<double>(zeroExtend(end.zero_point, 16));
  };
  constexpr Coding kDetour{DType::Int32};
  TensorDecl value = node.operand();
  if (isUInt16(from)) {
    value = node.widen("wide", value, kDetour.type);
    value = addWithNumber(node, "masked", Op::BitwiseAnd, value, UINT16_MAX);
    value = addWithNumber(node, "centred", Op::Sub, value, zero_point("input_zp", from));
    from = kDetour;
  }
  value = addRescale(node, "scaled", value, from, kDetour, node.node());
  value = addWithNumber(node, "moved", Op::Add, value, zero_point("output_zp", to));
  value = addWithNumber(node, "raised", Op::Maximum, value, 0);
  value = addWithNumber(node, "lowered", Op::Minimum, value, UINT16_MAX);
  return node.add("unsigned", Op::Cast, {value}, to.type, value.shape);
}

}  // namespace

void upgradeBroadcast(NodeUpgrade& node) {
  node.finish(node.op(), stretchedOperands(node), node.node().attributes);
}

void upgradeMul(NodeUpgrade& node) {
  std::vector<TensorDecl> operands = stretchedOperands(node);
  // Old writers leave any number in the shift of the types that ignore it.
  operands.push_back(
      shiftOperand(node, {node.input().type == DType::Int32 ? node.old().shift : 0}));
  node.finish(Op::Mul, operands);
}

void upgradeMatmul(NodeUpgrade& node) {
  const DType type = node.input().type;
  node.finish(Op::Matmul,
              {node.operand(0), node.operand(1), node.zeroPoint("a_zp", type, node.old().input_zp),
               node.zeroPoint("b_zp", type, node.old().other_zp)},
              // Fp16 sums then get the bits that were stored at the time.
              {.rounds_each_step = true});
}

void upgradeNegate(NodeUpgrade& node) {
  const DType type = node.input().type;
  node.finish(Op::Negate, {node.operand(), node.zeroPoint("input_zp", type, node.old().input_zp),
                           node.zeroPoint("output_zp", type, node.old().other_zp)});
}

void upgradeClamp(NodeUpgrade& node) {
  const TensorDecl input = node.operand();
  const double lower = node.old().min.valueFor(input.type);
  const double upper = node.old().max.valueFor(input.type);
  if (node.failIf(upper < lower, kBoundsOrder, lower, upper)) return;
  if (input.type != DType::Int32) {
    return node.finish(Op::Clamp, {input},
                       {.nan_mode = node.node().attributes.nan_mode,
                        .min_val = nearestOf(input.type, lower),
                        .max_val = nearestOf(input.type, upper)});
  }
  // RELUN takes Int32, which CLAMP does not.
  addWithNumber(node, "lowered", Op::Minimum,
                addWithNumber(node, "raised", Op::Maximum, input, lower), upper);
  node.finishWithLast();
}

void upgradeTable(NodeUpgrade& node) {
  node.finish(Op::Table,
              {node.operand(), node.list("table", node.input().type, node.old().values)});
}

void upgradeRescale(NodeUpgrade& node) {
  const Attributes& given = node.node().attributes;
  const Coding from{node.input().type, node.old().input_zp,
                    given.input_unsigned || isUnsigned(node.input())};
  const Coding to{node.output().type, node.old().other_zp,
                  given.output_unsigned || isUnsigned(node.output())};
  const bool is_static = !node.hasDynamicShapes();
  if (is_static && !node.checkOutputShape("the input", node.input().shape)) return;
  const bool needs_int32 =
      isUInt16(to) && (isUInt16(from) || (from.type == DType::Int48 && !from.is_unsigned));
  const TensorDecl value =
      needs_int32 ? rescaleByWayOfInt32(node, from, to) : rescaleByWayOfInt16(node, from, to);
  if (is_static) node.reshape("matrix", value, node.output().shape);
  node.finishWithLast();
}

void upgradeConcat(NodeUpgrade& node) {
  std::vector<TensorDecl> operands = node.operands();
  // 0.80 joins tensors of rank 0 into a vector.
  const auto is_scalar = [](const TensorDecl& tensor) {
    return tensor.shape.empty() && !tensor.unranked;
  };
  if (!node.isVersion023() && std::ranges::all_of(operands, is_scalar)) {
    for (TensorDecl& operand : operands) operand = node.reshape("entry", operand, {1});
  }
  node.finish(Op::Concat, operands, node.node().attributes);
}

void upgradePad(NodeUpgrade& node) {
  const TensorDecl input = node.operand();
  const std::vector<int64_t> padding = node.inputs().size() == 2
                                           ? secondOperand(node, {std::ssize(input.shape), 2})
                                           : node.node().attributes.pad;
  // Only 2021 has a zero point here, and adds it to the constant.
  const int64_t zero_point = node.old().input_zp;
  node.checkZeroPoint("input_zp", input.type, zero_point);
  double fill = node.old().pad_const.valueFor(input.type);
  if (zero_point != 0) fill += static_cast<double>(zero_point);
  node.finish(Op::Pad,
              {input, node.shape("padding", padding), node.filled("pad_const", input.type, fill)});
}

void upgradeReshape(NodeUpgrade& node) {
  Shape shape = node.old().size;
  const bool is_static = !node.hasDynamicShapes();
  if (is_static) resolveOpenDimension(node, "new_shape", shape);
  TensorDecl& output = node.output();
  if (is_static && !node.isVersion023() && std::ranges::count(output.shape, -1) > 0) {
    resolveOpenDimension(node, "the output's shape", output.shape);
    output.origin =
        std::make_shared<TensorOrigin>(TensorOrigin{node.version(), false, output.shape});
  }
  node.finish(Op::Reshape, {node.operand(), node.shape("shape", shape)});
}

void upgradeSlice(NodeUpgrade& node) {
  node.finish(Op::Slice, {node.operand(), node.shape("start", node.old().offset),
                          node.shape("size", node.old().size)});
}

void upgradeTile(NodeUpgrade& node) {
  node.finish(Op::Tile, {node.operand(), node.shape("multiples", node.old().values)});
}

void upgradeTranspose(NodeUpgrade& node) {
  node.finish(Op::Transpose, {node.operand()},
              {.perms = secondOperand(node, {std::ssize(node.input().shape)})});
}

void upgradeCondIf(NodeUpgrade& node) {
  if (node.isVersion023() && !node.inputs().empty())
    node.checkRank("the condition", node.input(), 0);
  node.finish(Op::CondIf, node.operands(), node.node().attributes);
}

std::vector<const Rule*> oldOperandRules() {
  return {&kBoundsOrder, &kConstantOperand, &kOpenDimension};
}

}  // namespace assay
