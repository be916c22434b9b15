#include "tosa_assay/model.h"

#include "runtime/graph_loader.h"
#include "runtime/graph_runner.h"

namespace assay {

struct Model::State : GraphRunner {
  State(Graph graph, const Options& options)
      : GraphRunner(std::make_shared<const Graph>(std::move(graph)), options) {}
};

Model::Model(const std::filesystem::path& file, const Options& options)
    : state_(std::make_unique<State>(readGraph(file, options), options)) {}

Model::Model(std::span<const std::byte> content, const Options& options)
    : state_(std::make_unique<State>(parseGraph(SharedBytes::copyOf(content), options), options)) {}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

const std::vector<TensorInfo>& Model::inputs() const { return state_->inputs(); }
const std::vector<TensorInfo>& Model::outputs() const { return state_->outputs(); }
const std::vector<Diagnostic>& Model::staticDiagnostics() const {
  return state_->staticDiagnostics();
}

RunResult Model::run(std::span<const Tensor> inputs) { return state_->run(inputs); }

}  // namespace assay
