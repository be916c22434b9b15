#include "samples/sample_graph.h"

#include <algorithm>

#include "core/elements.h"
#include "graph/builder.h"
#include "io/graph_file.h"
#include "ops/op_def.h"
#include "runtime/graph_loader.h"
#include "runtime/model.h"

namespace assay::samples {
namespace {

std::vector<Block> calledBlocksOf(const NodeText& node) {
  const bool is_loop = !defOf(node.op).hasInput(Role::Condition);
  std::vector<Block> blocks;
  for (const std::string& name : node.attributes.blocks) {
    BlockBuilder block(name);
    const bool is_condition = is_loop && blocks.empty();
    for (size_t i = is_loop ? 0 : 1; i < node.inputs.size(); ++i) {
      const std::string input = block.input(node.inputs[i].type, node.inputs[i].shape);
      if (!is_condition) block.output(input);
    }
    if (is_condition) block.output(block.constant(Tensor::zeros(DType::Bool, {})));
    blocks.push_back(block.block());
  }
  return blocks;
}

}  // namespace

Tensor valueOf(const TensorText& text) {
  const std::vector<double> values = text.elements();
  if (isFloat(text.type)) return tensorOfReals(text.type, text.shape, values);
  std::vector<int64_t> integers(values.size());
  // A generated tensor may have millions of elements. This library is not optimised, so an
  // algorithm would make several calls for each.
  int64_t* integer = integers.data();
  for (const double *value = values.data(), *end = value + values.size(); value != end; ++value) {
    *integer++ = *value >= 0x1p63    ? INT64_MAX
                 : *value <= -0x1p63 ? INT64_MIN
                                     : static_cast<int64_t>(*value);
  }
  return tensorOfIntegers(text.type, text.shape, integers);
}

SampleGraph::SampleGraph(const NodeText& node) : options(node.options), evaluate(node.evaluate) {
  const OpDef& def = findOperator(node.op)->formFor(node.outputs.size());
  BlockBuilder block;
  Node built{.op = node.op, .attributes = node.attributes};
  // A graph that is only validated may have tensors of gigabytes.
  const auto value_if_used = [&](const TensorText& text) {
    return evaluate ? valueOf(text) : Tensor();
  };
  for (const TensorText& text : node.inputs) {
    const size_t index = built.inputs.size();
    const std::string& name = built.inputs.emplace_back("in" + std::to_string(index));
    const bool is_constant =
        text.type == DType::Shape ||
        (index < def.inputs.size() && def.inputs[index].is_compile_time_constant);
    if (text.is_variable) {
      block.variable(text.type, text.shape, value_if_used(text), name);
    } else if (is_constant && !text.is_dynamic) {
      block.constant(valueOf(text), name);
    } else {
      block.input(text.type, text.shape, name);
      inputs.push_back(value_if_used(text));
    }
  }
  for (const TensorText& text : node.outputs) {
    const std::string& name =
        built.outputs.emplace_back("out" + std::to_string(built.outputs.size()));
    block.output(block.declare(text.type, text.shape, name));
    TensorDecl& declared = block.block().tensors.back();
    declared.is_variable = text.is_variable;
    if (def.inputs.empty()) declared.value = value_if_used(text);
  }
  block.add(built);
  graph = block.graph(calledBlocksOf(node));
  graph.version = versionOf(node.edition);
}

TensorDecl& SampleGraph::tensor(std::string_view name) {
  return *std::ranges::find(main().tensors, name, &TensorDecl::name);
}

// Our writer stores every shape_t value as a list.
bool fitsFile(const Graph& graph) {
  return !graph.blocks.empty() &&
         std::ranges::none_of(graph.blocks.front().tensors, [](const TensorDecl& tensor) {
           return tensor.type == DType::Shape && tensor.shape.size() != 1;
         });
}

SampleResult judge(const SampleGraph& example) {
  const Graph graph = fitsFile(example.graph)
                          ? parseGraph(SharedBytes::copyOf(bytesOf(serializeGraph(example.graph))))
                          : example.graph;
  Options options = example.options;
  options.threads = 1;
  if (options.max_memory == 0) options.max_memory = int64_t{1} << 30;
  Model model(graph, options);
  if (!example.evaluate) return {model.status(), model.staticDiagnostics()};
  const Evaluation result = model.evaluate(example.inputs);
  if (result.error) throw CannotRun(*result.error);
  return {result.status, result.diagnostics, result.outputs};
}

}  // namespace assay::samples
