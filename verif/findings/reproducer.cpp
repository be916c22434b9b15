#include "findings/reproducer.h"

#include <fmt/format.h>

#include "core/elements.h"
#include "graph/builder.h"
#include "graph/subgraph.h"
#include "io/npy.h"
#include "testcase/mlir_program.h"
#include "testcase/test_case.h"
#include "tools/tensor_dump.h"

namespace assay {
namespace {

struct Case {
  Graph graph;
  std::vector<Tensor> inputs;
};

/// With no operator to blame, the case only stores the tensor.
Case storingCase(const Origin& origin) {
  const TensorDecl& declared = origin.declared();
  BlockBuilder builder;
  const std::string input = builder.input(declared.type, declared.shape, declared.name + "_source");
  builder.output(
      builder.add(Op::Identity, {input}, declared.type, declared.shape, {}, declared.name));
  return {builder.graph(), {origin.expected().value}};
}

Case spanCase(const Span& span) {
  const TensorId result = span.result();
  Block block = cutSubgraph(span.block(), span.nodes(), {&result, 1});
  const auto value_of = [&](const std::string& name) {
    return span.at(span.block().find(name)).value;
  };
  // The device's copy of a constant may differ from the graph's.
  for (TensorDecl& tensor : block.tensors) {
    if (tensor.value) tensor.value = value_of(tensor.name);
  }
  Case cut;
  for (const std::string& name : block.inputs) cut.inputs.push_back(value_of(name));
  makeShapeInputsConstant(block, cut.inputs);
  cut.graph.blocks.push_back(std::move(block));
  return cut;
}

/// The device's tensor for $readmemh, the one format that can hold X and gaps. Its gaps hold
/// the expected values.
std::string hexWithGaps(const DeviceTensor& device) {
  const size_t digits = 2 * storageBytes(device.values.type());
  const bool is_float = isFloat(device.values.type());
  std::string text;
  for (int64_t i = 0; i < device.values.size(); ++i) {
    if (device.states[i] == ElementState::Unknown) {
      text.append(digits, 'x').push_back('\n');
      continue;
    }
    const Tensor& source = device.values;
    const auto bits = is_float ? bitsAt(source, i) : static_cast<uint64_t>(integerAt(source, i));
    text += fmt::format(
        "{:0{}x}{}\n", bits & (~uint64_t{0} >> (64 - 4 * digits)), digits,
        device.states[i] == ElementState::Known ? "" : " // not dumped: the expected value");
  }
  return text;
}

}  // namespace

void addReproducer(OutputFiles& files, const Path& folder, const Origin& origin) {
  Case cut = origin.span.nodes().empty() ? storingCase(origin) : spanCase(origin.span);
  cut.graph.version = versionOf(origin.span.evaluator().kernels().edition());
  addTestCase(files, folder, cut.graph, cut.inputs);
  addMlirProgram(files, folder, cut.graph, cut.inputs);
  addNpy(files, folder / "expected" / "output-0.npy", origin.expected().value);

  std::vector<Diagnostic> none;
  const LinkedBlock linked = linkBlock(cut.graph.blocks.front(), none);
  const Path stem = folder / "dump" / DumpNames().pathOf({&linked, {}}, linked.outputs.front());
  if (origin.device.states.empty()) {
    addNpy(files, stem.native() + ".npy", origin.device.values);
    return;
  }
  Tensor filled = origin.device.values.clone();
  for (int64_t i = 0; i < filled.size(); ++i) {
    if (origin.device.states[i] != ElementState::Known)
      setBits(filled, i, bitsAt(origin.expected().value, i));
  }
  files.add(stem.native() + ".hex",
            {bytesOf(hexWithGaps({filled.values(), origin.device.states}))});
  if (const Tensor scales = filled.scales())
    addNpy(files, scaleFileOf(stem.native() + ".npy"), scales);
}

}  // namespace assay
