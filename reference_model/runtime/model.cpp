#include "tosa_assay/model.h"

#include "core/text.h"
#include "io/graph_file.h"
#include "runtime/subgraph_traverser.h"

namespace assay {

struct Model::State {
  State(Graph loaded, const Options& options)
      : graph(std::move(loaded)), traverser(graph, options) {
    traverser.validateGraph();
    static_diagnostics = traverser.diagnostics();
    inputs = describeTensors(traverser.block().inputs);
    outputs = describeTensors(traverser.block().outputs);
  }

  std::vector<TensorInfo> describeTensors(const std::vector<std::string>& names) const {
    const LinkedBlock& block = traverser.linked();
    std::vector<TensorInfo> tensors;
    for (const std::string& name : names) {
      const TensorId id = block.find(name);
      tensors.push_back(id == kNone
                            ? TensorInfo{name, DType::Unknown, {}}
                            : TensorInfo{name, block.tensor(id).type, block.tensor(id).shape});
    }
    return tensors;
  }

  Graph graph;
  SubgraphTraverser traverser;
  std::vector<Diagnostic> static_diagnostics;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

Model::Model(const std::filesystem::path& file, const Options& options)
    : state_(std::make_unique<State>(readGraph(file, options.tosa_version), options)) {}

Model::Model(std::span<const std::byte> content, const Options& options)
    : state_(std::make_unique<State>(parseGraph(SharedBytes::copyOf(content), options.tosa_version),
                                     options)) {}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

const std::vector<TensorInfo>& Model::inputs() const { return state_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return state_->outputs; }
const std::vector<Diagnostic>& Model::staticDiagnostics() const {
  return state_->static_diagnostics;
}

RunResult Model::run(std::span<const Tensor> inputs) {
  // The traverser would leave out what depends on an empty input, and call the rest VALID.
  for (size_t i = 0; i < std::min(inputs.size(), state_->inputs.size()); ++i) {
    if (!inputs[i]) throw CannotRun("input " + quote(state_->inputs[i].name) + " has no value");
  }
  SubgraphTraverser& traverser = state_->traverser;
  const GraphStatus status = traverser.evaluateAll(inputs);
  return {status, traverser.diagnostics(), traverser.outputs()};
}

}  // namespace assay
