#include "compare/backend.h"

#include <fmt/format.h>

#include <array>

#include "core/shape.h"
#include "core/text.h"
#include "runtime/model.h"

namespace assay {
namespace {

/// Empty if the outputs are as the graph declares them.
std::string flawOf(const Graph& graph, std::span<const Tensor> outputs) {
  const std::vector<const TensorDecl*> declared = outputsOf(graph);
  if (outputs.size() != declared.size()) {
    return fmt::format("the backend gave {} outputs, not {}", outputs.size(), declared.size());
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    const Tensor& given = outputs[k];
    const TensorDecl& due = *declared[k];
    if (given && given.storage() == due.type && given.shape() == due.shape) continue;
    return fmt::format("the backend gave {} as {} {}, not as {} {}", quote(due.name),
                       nameOf(given.storage()), formatShape(given.shape()), nameOf(due.type),
                       formatShape(due.shape));
  }
  return {};
}

}  // namespace

std::string_view nameOf(BackendFailure::Kind kind) {
  constexpr std::array kNames{"backend-crash", "backend-timeout", "backend-rejected",
                              "backend-bad-output"};
  return kNames[static_cast<size_t>(kind)];
}

std::vector<const TensorDecl*> outputsOf(const Graph& graph) {
  const Block& block = graph.blocks.front();
  std::unordered_map<std::string_view, const TensorDecl*> declared;
  for (const TensorDecl& tensor : block.tensors) declared.emplace(tensor.name, &tensor);
  std::vector<const TensorDecl*> outputs;
  outputs.reserve(block.outputs.size());
  for (const std::string& name : block.outputs) outputs.push_back(declared.at(name));
  return outputs;
}

BackendResult runChecked(const Backend& backend, const Graph& graph,
                         std::span<const Tensor> inputs) {
  BackendResult result = backend.run(graph, inputs);
  if (result.failure) return {.failure = std::move(result.failure)};
  std::string flaw = flawOf(graph, result.outputs);
  if (flaw.empty()) return result;
  return {.failure = {{BackendFailure::Kind::BadOutput, std::move(flaw)}}};
}

BackendResult ModelBackend::run(const Graph& graph, std::span<const Tensor> inputs) const {
  const Evaluation result = Model(graph, options_).evaluate(inputs);
  if (result.status == GraphStatus::Valid) return {result.outputs};
  return {.failure = {{BackendFailure::Kind::Rejected,
                       fmt::format("the model calls the graph {}", nameOf(result.status)),
                       describe(result.diagnostics)}}};
}

}  // namespace assay
