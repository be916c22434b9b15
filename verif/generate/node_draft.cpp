#include "generate/node_draft.h"

#include "core/shape.h"
#include "generate/edge_layout.h"
#include "ops/level.h"
#include "samples/sample_graph.h"

namespace assay::generate {

Style NodeDraft::style() const {
  switch (stimulus) {
    case Stimulus::Limits: return Style::Limits;
    case Stimulus::Special: return Style::Special;
    case Stimulus::Ties: return Style::Ties;
    case Stimulus::Ladder: return Style::Ladder;
    default: return Style::Spread;
  }
}

void NodeDraft::fill(size_t index, Shape shape, Style in_style, int64_t special_one_in) {
  in(index).values =
      drawValues(random, in(index).type, in_style, elementCount(shape), special_one_in);
  in(index).shape = std::move(shape);
}

void NodeDraft::fillLikeFirst(size_t index, Shape shape) {
  fill(index, std::move(shape));
  if (!is_in_graph || in(index).type != in(0).type) return;
  for (double& value : in(index).values) value = random.pick(in(0).values);
}

Shape NodeDraft::first(Shape wanted, int64_t special_one_in) {
  if (!is_in_graph) fill(0, std::move(wanted), style(), special_one_in);
  return in(0).shape;
}

void NodeDraft::setList(size_t index, const Shape& list) {
  in(index).shape = {std::ssize(list)};
  in(index).values.assign(list.begin(), list.end());
}

void NodeDraft::drawZeroPoint(size_t index) {
  double value = 0;
  if (in(index).type == DType::Int8) {
    if (stimulus == Stimulus::Limits) {
      value = random.pick({INT8_MIN, INT8_MAX});
    } else {
      // Far from the middle, results would saturate.
      const bool is_near = is_in_graph || stimulus == Stimulus::Edge;
      value = is_near ? drawBetween(random, -32, 32) : drawBetween(random, INT8_MIN, INT8_MAX);
    }
  }
  in(index).values = {value};
}

int64_t NodeDraft::drawLength(int64_t least, int64_t most) {
  return stimulus == Stimulus::Tiny ? 1 : random.between(least, most);
}

Shape NodeDraft::drawShape(int min_rank) {
  if (stimulus == Stimulus::Edge) return out().shape;
  if (stimulus == Stimulus::Tiny) return Shape(min_rank, 1);
  const bool is_high = stimulus == Stimulus::HighRank;
  Shape shape(is_high ? limitsOf(Level::EightK).max_rank : random.between(2, 4), 1);
  shape.back() = channels;
  // Enough for every value of 8 bits, and for every pair of corner values.
  constexpr int64_t kMinElements = 256;
  while (elementCount(shape) < kMinElements) ++shape[random.between(0, std::ssize(shape) - 2)];
  return shape;
}

NodeResult NodeDraft::evaluate() {
  std::vector<Tensor> operands;
  operands.reserve(node.inputs.size());
  for (const TensorText& operand : node.inputs) operands.push_back(samples::valueOf(operand));
  return evaluator.evaluate({.op = node.op, .attributes = node.attributes}, operands,
                            declaredResults(node));
}

Recipe recipeOf(Op op) {
  // These are commoner in networks than the rest of their families, or need a recipe of their own.
  switch (op) {
    case Op::Rescale: return {makeRescale, layOutElementwise, 10};
    case Op::Conv2d: return {makeConvolution, layOutWindow, 10};
    case Op::DepthwiseConv2d: return {makeConvolution, layOutWindow, 6};
    case Op::Add:
    case Op::Clamp:
    case Op::Mul: return {makeElementwise, layOutElementwise, 5};
    case Op::Concat: return {makeConcat, layOutConcat, 3};
    case Op::Pad: return {makePad, layOutPad};
    case Op::Reshape: return {makeReshape, layOutReshape, 2};
    case Op::Reverse: return {makeCopy, layOutCopy};
    case Op::Slice: return {makeSlice, layOutSlice};
    case Op::Tile: return {makeTile, layOutTile};
    case Op::Transpose: return {makeTranspose, layOutTranspose, 2};
    case Op::Gather:
    case Op::Scatter: return {makeIndexed, layOutIndexed};
    default: break;
  }
  switch (defOf(op).family) {
    case Family::Elementwise: return {makeElementwise, layOutElementwise};
    case Family::Convolution: return {makeConvolution, layOutWindow, 2};
    case Family::Pool: return {makePool, layOutWindow, 3};
    case Family::MatrixProduct: return {makeMatmul, layOutMatmul, 8};
    case Family::Reduction:
    case Family::IndexReduction: return {makeReduction, layOutReduction};
    case Family::Fourier: return {makeFourier, layOutFourier, 0};
    case Family::Resize: return {makeResize, layOutResize};
    case Family::Identity: return {makeCopy, layOutCopy};
    default: return {nullptr, nullptr, 0};
  }
}

void refillSample(NodeDraft& draft) {
  NodeText& node = draft.node;
  const OpDef& def = findOperator(node.op)->formFor(node.outputs.size());
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Operand& operand = def.input(i);
    const DType type = draft.in(i).type;
    const bool is_data = type != DType::Shape && !operand.is_compile_time_constant &&
                         (isFloat(type) || type == draft.in(0).type);
    if (is_data) draft.fill(i, draft.in(i).shape);
  }
  if (node.inputs.empty()) {
    TensorText& constant = draft.out();
    constant.values =
        drawValues(draft.random, constant.type == DType::Shape ? DType::Int32 : constant.type,
                   draft.style(), elementCount(constant.shape));
  }
}

std::vector<TensorDecl> declaredResults(const NodeText& node) {
  std::vector<TensorDecl> results;
  results.reserve(node.outputs.size());
  for (const TensorText& text : node.outputs) {
    results.push_back(
        {.name = "out" + std::to_string(results.size()), .type = text.type, .shape = text.shape});
  }
  return results;
}

}  // namespace assay::generate
