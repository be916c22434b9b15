#include "graph/builder.h"

#include <algorithm>

#include "core/elements.h"

namespace assay {
namespace {

Op constantOperator(DType type) { return type == DType::Shape ? Op::ConstShape : Op::Const; }

}  // namespace

std::string BlockBuilder::declare(DType type, Shape shape, std::string name) {
  if (name.empty()) name = std::string("t").append(std::to_string(block_.tensors.size()));
  block_.tensors.push_back({.name = name, .type = type, .shape = std::move(shape)});
  return name;
}

std::string BlockBuilder::input(DType type, Shape shape, std::string name) {
  return block_.inputs.emplace_back(declare(type, std::move(shape), std::move(name)));
}

std::string BlockBuilder::constant(const Tensor& value, std::string name) {
  name = add(constantOperator(value.type()), {}, value.type(), value.shape(), {}, std::move(name));
  block_.tensors.back().value = value;
  return name;
}

std::string BlockBuilder::shape(const std::vector<int64_t>& values, std::string name) {
  return constant(tensorOfIntegers(DType::Shape, {std::ssize(values)}, values), std::move(name));
}

std::string BlockBuilder::variable(DType type, Shape shape, const Tensor& value, std::string name) {
  name = declare(type, std::move(shape), std::move(name));
  block_.tensors.back().is_variable = true;
  block_.tensors.back().value = value;
  return name;
}

std::string BlockBuilder::add(Op op, std::vector<std::string> inputs, DType type, Shape shape,
                              Attributes attributes, std::string name) {
  name = declare(type, std::move(shape), std::move(name));
  add({.op = op,
       .inputs = std::move(inputs),
       .outputs = {name},
       .attributes = std::move(attributes)});
  return name;
}

Graph BlockBuilder::graph(const std::vector<Block>& nested_blocks) const {
  Graph graph{.blocks = {block_}};
  graph.blocks.insert(graph.blocks.end(), nested_blocks.begin(), nested_blocks.end());
  return graph;
}

void bindInput(Block& block, size_t position, const Tensor& value) {
  const std::string name = block.inputs.at(position);
  std::ranges::find(block.tensors, name, &TensorDecl::name)->value = value;
  block.nodes.insert(block.nodes.begin(),
                     {.op = constantOperator(value.type()), .outputs = {name}});
  block.inputs.erase(block.inputs.begin() + static_cast<ptrdiff_t>(position));
}

}  // namespace assay
