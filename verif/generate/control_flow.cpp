#include "generate/control_flow.h"

#include "core/elements.h"
#include "core/shape.h"
#include "graph/builder.h"

namespace assay::generate {
namespace {

using DType::Bool, DType::Int32;

/// Small enough for some sums.
TensorText drawAddend(NodeDraft& d, const Shape& shape) {
  TensorText addend{.type = Int32, .shape = shape};
  addend.values.resize(elementCount(shape));
  for (double& value : addend.values) value = drawBetween(d.random, -(1 << 27), 1 << 27);
  return addend;
}

Block branch(const std::string& name, Op op, const Shape& shape) {
  BlockBuilder block(name);
  const std::vector<std::string> operands{block.input(Int32, shape), block.input(Int32, shape)};
  block.output(block.add(op, operands, Int32, shape));
  return block.block();
}

/// The loop carries a sum, its addend and a queue of flags. It goes on while the first is set.
std::vector<Block> loopBlocks(const NodeText& loop) {
  const Shape& shape = loop.inputs[0].shape;
  const int64_t length = loop.inputs[2].shape[0];
  BlockBuilder condition(loop.attributes.blocks[0]);
  BlockBuilder body(loop.attributes.blocks[1]);
  for (BlockBuilder* block : {&condition, &body}) {
    block->input(Int32, shape, "sum");
    block->input(Int32, shape, "addend");
    block->input(Bool, {length}, "flags");
  }
  const auto slice = [](BlockBuilder& block, int64_t start, int64_t size) {
    const std::vector<std::string> operands{"flags", block.shape({start}), block.shape({size})};
    return block.add(Op::Slice, operands, Bool, {size});
  };
  condition.output(slice(condition, 0, 1));
  body.output(body.add(Op::Add, {"sum", "addend"}, Int32, shape));
  body.output(body.add(Op::Identity, {"addend"}, Int32, shape));
  const std::vector<std::string> rotated{slice(body, 1, length - 1), slice(body, 0, 1)};
  body.output(body.add(Op::Concat, rotated, Bool, {length}));
  return {condition.block(), body.block()};
}

}  // namespace

samples::SampleGraph drawControlFlow(NodeDraft& d) {
  NodeText& node = d.node;
  const Shape shape = d.drawShape();
  node.inputs = {drawAddend(d, shape), drawAddend(d, shape)};
  std::vector<Block> blocks;
  if (node.op == Op::CondIf) {
    node.outputs = {node.inputs.front()};
    node.inputs.insert(node.inputs.begin(),
                       {.type = Bool, .values = {drawBetween(d.random, 0, 1)}});
    blocks = {branch(node.attributes.blocks[0], Op::Add, shape),
              branch(node.attributes.blocks[1], Op::Sub, shape)};
  } else {
    TensorText flags{
        .type = Bool, .shape = {6}, .values = std::vector<double>(d.random.between(0, 5), 1)};
    flags.values.push_back(0);
    node.inputs.push_back(flags);
    node.outputs = node.inputs;
    blocks = loopBlocks(node);
  }
  samples::SampleGraph example(node);
  std::ranges::move(blocks, example.graph.blocks.begin() + 1);
  return example;
}

}  // namespace assay::generate
