#include "runtime/graph_runner.h"

#include "core/float_environment.h"
#include "core/text.h"
#include "graph/origin.h"
#include "runtime/variable_store.h"

namespace assay {
namespace {

std::vector<TensorInfo> describeTensors(const LinkedBlock& block,
                                        const std::vector<std::string>& names) {
  std::vector<TensorInfo> tensors;
  for (const std::string& name : names) {
    const TensorId id = block.find(name);
    const TensorDecl missing;
    const TensorDecl& tensor = id == kNone ? missing : block.tensor(id);
    tensors.push_back(
        {name, tensor.type, originalShape(tensor), tensor.unranked, isUnsigned(tensor)});
  }
  return tensors;
}

/// An upgrade gives a few tensors more dimensions of 1, which the graph's user is not to see.
void reshapeEdge(std::vector<Tensor>& values, const LinkedBlock& block,
                 const std::vector<TensorId>& ids, bool inwards) {
  for (size_t i = 0; i < std::min(values.size(), ids.size()); ++i) {
    if (ids[i] == kNone || !values[i]) continue;
    const TensorDecl& tensor = block.tensor(ids[i]);
    const Shape& from = inwards ? originalShape(tensor) : tensor.shape;
    const Shape& to = inwards ? tensor.shape : originalShape(tensor);
    if (from != to && values[i].shape() == from) values[i] = values[i].reshaped(to);
  }
}

}  // namespace

GraphRunner::GraphRunner(std::shared_ptr<const Graph> graph, const Options& options)
    : graph_(std::move(graph)), options_(options) {
  const DefaultFloatEnvironment exact;
  if (hasDynamicShapes(*graph_)) resolved_ = std::make_unique<Graph>(resolveShapes(*graph_));
  traverser_ = std::make_unique<SubgraphTraverser>(resolved_ ? *resolved_ : *graph_, options);
  traverser_->validateGraph();
  static_diagnostics_ = traverser_->diagnostics();
  inputs_ = describeTensors(traverser_->linked(), traverser_->block().inputs);
  outputs_ = describeTensors(traverser_->linked(), traverser_->block().outputs);
}

void GraphRunner::setObserver(Observer* observer) {
  observer_ = observer;
  traverser_->setObserver(observer);
}

void GraphRunner::useShapes(const InputShapes& shapes) {
  const DefaultFloatEnvironment exact;
  auto graph = std::make_unique<const Graph>(resolveShapes(*graph_, shapes));
  auto traverser = std::make_unique<SubgraphTraverser>(*graph, options_);
  traverser->validateGraph();
  traverser->setObserver(observer_);
  traverser->variables().restore(variables().state());
  traverser_ = std::move(traverser);
  resolved_ = std::move(graph);
  shapes_ = shapes;
}

RunResult GraphRunner::run(std::span<const Tensor> inputs) {
  // The traverser would leave out what depends on an empty input, and call the rest VALID.
  for (size_t i = 0; i < std::min(inputs.size(), inputs_.size()); ++i) {
    if (!inputs[i]) throw CannotRun("input " + quote(inputs_[i].name) + " has no value");
  }
  if (resolved_ && shapesOf(inputs) != shapes_) useShapes(shapesOf(inputs));
  const VariableStore::State earlier = variables().state();
  // A variable may come to share an input's elements, which the caller is free to change later.
  std::vector<Tensor> values;
  values.reserve(inputs.size());
  for (const Tensor& input : inputs) values.push_back(earlier.empty() ? input : input.clone());
  const LinkedBlock& block = traverser_->linked();
  reshapeEdge(values, block, block.inputs, true);

  const DefaultFloatEnvironment exact;
  try {
    const GraphStatus status = traverser_->evaluateAll(values);
    RunResult result{status, traverser_->diagnostics(), traverser_->outputs()};
    reshapeEdge(result.outputs, block, block.outputs, false);
    traverser_->forgetEvaluation();
    return result;
  } catch (...) {
    variables().restore(earlier);
    // This drops the tensors of the unfinished run.
    traverser_->setObserver(observer_);
    throw;
  }
}

}  // namespace assay
