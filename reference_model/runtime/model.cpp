#include "runtime/model.h"

#include "core/float_environment.h"
#include "core/text.h"
#include "graph/origin.h"
#include "runtime/graph_loader.h"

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

bool hasOtherShapes(const LinkedBlock& block, std::span<const Tensor> inputs) {
  for (size_t i = 0; i < std::min(inputs.size(), block.inputs.size()); ++i) {
    if (block.inputs[i] == kNone || !inputs[i]) continue;
    const TensorDecl& declared = block.tensor(block.inputs[i]);
    if (isDynamic(declared) || declared.shape != inputs[i].shape()) return true;
  }
  return false;
}

}  // namespace

struct Model::State {
  /// Makes the traverser that of the graph for these shapes. Variables keep their values.
  void validate(const InputShapes& new_shapes) {
    const DefaultFloatEnvironment exact;
    auto new_graph =
        is_dynamic ? std::make_shared<const Graph>(resolveShapes(*source, new_shapes)) : source;
    auto new_traverser = std::make_unique<SubgraphTraverser>(*new_graph, options);
    new_traverser->validateGraph();
    new_traverser->setObserver(observer);
    if (records_timings) new_traverser->recordTimings();
    if (traverser) new_traverser->variables().restore(traverser->variables().state());
    traverser = std::move(new_traverser);
    graph = std::move(new_graph);
    shapes = new_shapes;
  }

  std::shared_ptr<const Graph> source;
  Options options;
  bool is_dynamic = hasDynamicShapes(*source);
  InputShapes shapes;
  std::shared_ptr<const Graph> graph;
  std::unique_ptr<SubgraphTraverser> traverser;
  Observer* observer = nullptr;
  bool records_timings = false;
  /// These three are for the shapes with which the model was made.
  std::vector<Diagnostic> static_diagnostics;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

Model::Model(std::shared_ptr<const Graph> graph, const Options& options, const InputShapes& shapes)
    : state_(new State{std::move(graph), options}) {
  state_->validate(shapes);
  state_->static_diagnostics = traverser().diagnostics();
  state_->inputs = describeTensors(traverser().linked(), traverser().block().inputs);
  state_->outputs = describeTensors(traverser().linked(), traverser().block().outputs);
}

Model::Model(const Graph& graph, const Options& options)
    : Model(std::shared_ptr<const Graph>(&graph, [](const Graph*) {}), options) {}

Model::Model(Graph&& graph, const Options& options)
    : Model(std::make_shared<const Graph>(std::move(graph)), options) {}

Model::Model(const std::filesystem::path& file, const Options& options)
    : Model(readGraph(file, options), options) {}

Model::Model(std::span<const std::byte> content, const Options& options)
    : Model(parseGraph(SharedBytes::copyOf(content), options), options) {}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Model Model::withOptions(const Options& options) const {
  Model other(state_->source, options, state_->shapes);
  other.variables().restore(variables().state());
  return other;
}

const std::vector<TensorInfo>& Model::inputs() const { return state_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return state_->outputs; }
const std::vector<Diagnostic>& Model::staticDiagnostics() const {
  return state_->static_diagnostics;
}
const Options& Model::options() const { return state_->options; }
const Graph& Model::graph() const { return *state_->graph; }
const SubgraphTraverser& Model::traverser() const { return *state_->traverser; }
GraphStatus Model::status() const { return traverser().status(); }
VariableStore& Model::variables() const { return state_->traverser->variables(); }

void Model::useShapes(const InputShapes& shapes) {
  if (state_->is_dynamic && shapes != state_->shapes) state_->validate(shapes);
}

void Model::setObserver(Observer* observer) {
  state_->observer = observer;
  state_->traverser->setObserver(observer);
}

void Model::recordTimings() {
  state_->records_timings = true;
  state_->traverser->recordTimings();
}

Evaluation Model::evaluate(std::span<const Tensor> inputs) {
  if (state_->is_dynamic && hasOtherShapes(traverser().linked(), inputs))
    useShapes(shapesOf(inputs));
  SubgraphTraverser& entry = *state_->traverser;
  const VariableStore::State earlier = variables().state();
  const auto finish = [&](bool is_cut_short) {
    Evaluation result{{entry.status(), entry.diagnostics(), entry.outputs()}, variables().state()};
    variables().restore(earlier);
    entry.forgetEvaluation();
    // This drops the tensors of the unfinished evaluation.
    if (is_cut_short) entry.setObserver(state_->observer);
    return result;
  };

  const DefaultFloatEnvironment exact;
  try {
    entry.evaluateAll(inputs);
  } catch (const CannotRun& error) {
    Evaluation result = finish(true);
    if (result.status == GraphStatus::Valid) throw;
    result.error = error;
    return result;
  } catch (...) {
    finish(true);
    throw;
  }
  return finish(false);
}

RunResult Model::run(std::span<const Tensor> inputs) {
  // What depends on an empty input would be left out, and the rest called VALID.
  for (size_t i = 0; i < std::min(inputs.size(), state_->inputs.size()); ++i) {
    if (!inputs[i]) throw CannotRun("input " + quote(state_->inputs[i].name) + " has no value");
  }
  // A variable may come to share an input's elements, which the caller is free to change later.
  const bool has_variables = !variables().state().empty();
  std::vector<Tensor> values;
  values.reserve(inputs.size());
  for (const Tensor& input : inputs) values.push_back(has_variables ? input.clone() : input);
  reshapeEdge(values, traverser().linked(), traverser().linked().inputs, true);

  Evaluation result = evaluate(values);
  if (result.error) throw CannotRun(*result.error);
  variables().restore(result.variables);
  reshapeEdge(result.outputs, traverser().linked(), traverser().linked().outputs, false);
  return {result.status, std::move(result.diagnostics), std::move(result.outputs)};
}

Evaluation recordTensors(Model& model, std::span<const Tensor> inputs,
                         std::vector<Tensor>& values) {
  struct Recorder : Observer {
    Recorder(Model& of, std::vector<Tensor>& into) : model(of), values(into) {
      model.setObserver(this);
    }
    ~Recorder() override { model.setObserver(nullptr); }
    bool wants(const LinkedBlock& block, TensorId /*tensor*/) const override {
      return &block == &model.traverser().linked();
    }
    void observe(const Place& /*place*/, TensorId tensor, Tensor& value) override {
      values[tensor] = value;
    }

    Model& model;
    std::vector<Tensor>& values;
  } recorder(model, values);
  values.assign(model.traverser().linked().tensors.size(), Tensor());
  return model.evaluate(inputs);
}

}  // namespace assay
