#include "ops/block_scaled_products.h"

#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/type_names.h"
#include "ops/window_checks.h"

namespace assay {
namespace {

using namespace type_names;

enum Input : uint8_t { kInput, kInputScale, kWeight, kWeightScale, kBias };

constexpr Rule kBatch{"batch", CheckKind::ErrorIf,
                      "B_data has {found} matrices, but needs 1 or the {count} of A_data"};

void checkOperands(OpCheck& check) {
  const int last = static_cast<int>(check.input(kInput).shape.size()) - 1;
  checkBlockSize(check);
  checkScales(check, kInput);
  checkScales(check, kWeight);
  checkDimension(check, "the number of channels", kInput, last, kWeight, last);
}

std::vector<Shape> checkMatmul(OpCheck& check) {
  checkOperands(check);
  const Shape& a = check.input(kInput).shape;
  const Shape& b = check.input(kWeight).shape;
  check.failIf(b[0] != a[0] && b[0] != 1, kBatch, b[0], a[0]);
  return {{a[0], a[1], b[1]}};
}

std::vector<Shape> checkConvolution(OpCheck& check) {
  checkOperands(check);
  const int64_t channels = check.input(kWeight).shape[0];
  checkBiasLength(check, kBias, channels);
  return checkWindow(check, channels);
}

/// One evaluation of a node's joined form.
class Joined {
 public:
  explicit Joined(const OpContext& outer)
      : node_(joinedNode(outer)),
        output_(&outer.declaredOutput()),
        environment_(outer.environment()) {
    for (size_t i = 0; i < outer.inputCount(); ++i) pointers_.push_back(&outer.input(i));
    operands_ = joinedOperands(outer.op(), pointers_);
    pointers_.clear();
    for (const Tensor& operand : operands_) pointers_.push_back(&operand);
  }

  const OpDef& def() const { return *findOperator(node_.op); }
  OpContext context() { return {node_, pointers_, {&output_, 1}, environment_}; }

 private:
  Node node_;
  const TensorDecl* output_;
  KernelEnvironment environment_;
  std::vector<Tensor> operands_;
  std::vector<const Tensor*> pointers_;
};

void evaluate(OpContext& context) {
  Joined joined(context);
  OpContext inner = joined.context();
  (context.mode() == Mode::Bounds ? joined.def().bound : joined.def().evaluate)(inner);
  context.setOutput(0, inner.output());
}

Accuracy accuracy(const OpContext& context) {
  Joined joined(context);
  return joined.def().accuracy(joined.context());
}

/// The columns are the values of both operands, and the result.
OpDef productOperator(Op op, int rank, const std::array<std::string_view, 5>& names) {
  const Operand input = ofRank(Role::Data, names[0], 0, rank);
  const Operand weight = ofRank(Role::Weight, names[2], 0, rank);
  OpDef def{.op = op,
            .family = Family::BlockScaled,
            .window = kNoWindow,
            .variation = Variation::Unknown,
            .inputs = {input, scalesOf(input, names[1]), weight, scalesOf(weight, names[3])},
            .outputs = {ofRank(Role::Data, names[4], 1, rank)},
            .rules = {&kBlockSizeRule, &kWholeBlocksRule, &kScaleShapeRule, &kDimensionRule},
            .evaluate = evaluate,
            .bound = evaluate,
            .accuracy = accuracy};
  for (const DType type : kBlockScaledTypes)
    def.rows.push_back(scaledValuesRow({valueTypeOf(type), Fp32}));
  return def;
}

}  // namespace

Node joinedNode(const OpContext& context) {
  if (context.op() == Op::MatmulTBlockScaled)
    return {.op = Op::MatmulT, .attributes = context.attributes()};
  Node node{.op = Op::Conv2d, .attributes = windowAttributes(context)};
  node.attributes.acc_type = Fp32;
  // The draft does not say, and this gives the bounds of Arm's tests.
  node.attributes.local_bound = true;
  return node;
}

std::vector<Tensor> joinedOperands(Op op, std::span<const Tensor* const> inputs) {
  std::vector<Tensor> operands{Tensor::blockScaled(*inputs[kInput], *inputs[kInputScale]),
                               Tensor::blockScaled(*inputs[kWeight], *inputs[kWeightScale])};
  if (op == Op::Conv2dBlockScaled) operands.push_back(*inputs[kBias]);
  operands.insert(operands.end(), 2, Tensor::zeros(Fp32, {1}));
  return operands;
}

std::vector<OpDef> defineBlockScaledProducts() {
  OpDef matmul = productOperator(Op::MatmulTBlockScaled, 3,
                                 {"A_data", "A_scale", "B_data", "B_scale", "output_data"});
  matmul.rules.push_back(&kBatch);
  matmul.check = checkMatmul;

  OpDef conv =
      productOperator(Op::Conv2dBlockScaled, 4,
                      {"input_data", "input_scale", "weight_data", "weight_scale", "output"});
  conv.inputs.insert(conv.inputs.end(), {ofRank(Role::Bias, "bias", 1, 1), shapeOperand("pad"),
                                         shapeOperand("stride"), shapeOperand("dilation")});
  conv.window = {WindowDef::Kind::Dense, 2};
  conv.window.is_in_operands = true;
  std::erase_if(conv.rows, [](const TypeRow& row) { return row.types[0] == MxInt8; });
  for (TypeRow& row : conv.rows) row.needs |= kExtMxfpConv;
  conv.rules.push_back(&kBiasLengthRule);
  std::ranges::copy(windowRules(conv.window), std::back_inserter(conv.rules));
  conv.check_level = checkWindowLevel;
  conv.check = checkConvolution;
  return {matmul, conv};
}

}  // namespace assay
