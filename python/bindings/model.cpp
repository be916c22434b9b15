// A loaded graph that any number of Python threads can run.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>
#include <set>

#include "bindings/bindings.h"
#include "cause/errata_evaluator.h"
#include "io/json.h"
#include "runtime/constant_failures.h"
#include "runtime/graph_loader.h"
#include "runtime/model.h"
#include "testcase/test_case.h"
#include "testcase/test_locator.h"
#include "tools/tensor_dump.h"
#include "tools/text_dump.h"

namespace assay::python {
namespace {

/// Without a value it stands for all tensors but the constants.
using Selection = std::optional<std::set<std::string>>;

/// Collects tensors: those of the entry block by their names, and others by their paths in a dump.
class Keeper : public Observer {
 public:
  bool wants(const LinkedBlock& block, TensorId tensor) const override {
    if (!selection) return !block.isConstant(tensor) || block.tensors[tensor].is_output;
    if (block.block->name == entry) return selection->contains(block.tensor(tensor).name);
    return std::ranges::any_of(
        *selection, [](const std::string& name) { return name.find('/') != std::string::npos; });
  }

  void observe(const Place& place, TensorId tensor, Tensor& value) override {
    std::string name =
        place.frames.empty() ? place.block->tensor(tensor).name : paths.pathOf(place, tensor);
    if (!selection || selection->contains(name)) kept.emplace_back(std::move(name), value);
  }

  std::string entry;
  Selection selection = std::set<std::string>();
  DumpNames paths;
  std::vector<std::pair<std::string, Tensor>> kept;
};

/// What one thread needs to run the graph.
struct Lane {
  explicit Lane(const HeldGraph& held) : runner(held.graph, held.interruptibleOptions()) {
    if (!held.graph->blocks.empty()) keeper.entry = held.graph->blocks.front().name;
  }

  void select(Selection selection) {
    if (selection == keeper.selection) return;
    keeper.selection = std::move(selection);
    observe();
  }

  void apply(const Errata& errata, const HeldGraph& held) {
    if (errata.empty()) return;
    device.emplace(errata, editionOf(held.graph->version), held.options, &keeper);
    observe();
  }

  void observe() {
    const bool keeps = !keeper.selection || !keeper.selection->empty();
    runner.setObserver(device ? static_cast<Observer*>(&*device) : keeps ? &keeper : nullptr);
  }

  Keeper keeper;
  /// It hands the tensors on to the keeper.
  std::optional<ErrataObserver> device;
  Model runner;
};

/// None if there are none, which is the case that has to be quick.
nb::object describeDiagnostics(const std::vector<Diagnostic>& diagnostics) {
  if (diagnostics.empty()) return nb::none();
  return nb::make_tuple(static_cast<int>(statusOf(diagnostics)),
                        asText(formatJson(toJson(diagnostics))), asText(describe(diagnostics)));
}

template <class Declarations>
nb::list describeTensors(const Declarations& tensors) {
  nb::list list;
  for (const auto& tensor : tensors) {
    list.append(describeTensor(tensor));
  }
  return list;
}

std::vector<HeldTensor> outputsForPython(RunResult& result) {
  std::vector<HeldTensor> outputs;
  outputs.reserve(result.outputs.size());
  for (Tensor& output : result.outputs) outputs.push_back(forPython(std::move(output)));
  return outputs;
}

class LoadedModel : public HeldGraph {
 public:
  LoadedModel(nb::bytes file, const Options& chosen, const Path& name)
      : HeldGraph{std::move(file), {}, chosen} {
    // The constants are used in place. They count as shared, since the graph holds this owner.
    SharedBytes bytes{std::make_shared<char>(), bytesOf(viewOf(content))};
    const OutsidePython outside;
    if (reinterpret_cast<uintptr_t>(bytes.bytes.data()) % alignof(std::max_align_t) != 0) {
      bytes = SharedBytes::copyOf(bytes.bytes);
    }
    graph = std::make_shared<const Graph>(parseGraph(bytes, options, name.native()));
    lanes_.push_back(std::make_unique<Lane>(*this));
    idle_ = {lanes_.front().get()};
    first_variables_ = runner().variables().state();
  }
  LoadedModel(const LoadedModel&) = delete;
  LoadedModel& operator=(const LoadedModel&) = delete;

  /// A graph with variables is run by one thread at a time, so this runner has them.
  Model& runner() { return lanes_.front()->runner; }

  /// For a model that has not run yet. Returns the warnings about them.
  std::vector<std::string> setErrata(const Path& file) {
    errata_ = readErrataFor(file, *graph);
    lanes_.front()->apply(errata_, *this);
    if (runner().status() != GraphStatus::Valid) return {};
    return ErrataEvaluator(errata_).warnings(runner().traverser());
  }

  /// It takes a model of its own, since the lanes may be running, or hold the shapes of a run.
  nb::object diagnosticsWithoutInputs() const {
    RunResult result{};
    {
      const OutsidePython outside;
      result = checkWithoutInputs(Model(graph, interruptibleOptions()));
    }
    return describeDiagnostics(result.diagnostics);
  }

  nb::tuple run(const HeldInputs& inputs, const std::optional<std::vector<nb::bytes>>& keep) {
    Selection selection;
    if (keep) {
      selection.emplace();
      for (const nb::bytes& name : *keep) selection->emplace(viewOf(name));
    }
    const auto lane = borrowLane();
    RunResult result{};
    std::vector<HeldTensor> outputs;
    std::vector<HeldTensor> kept;
    {
      const OutsidePython outside;
      lane->select(std::move(selection));
      result = lane->runner.run(tensorsOf(inputs));
      for (auto& [name, value] : lane->keeper.kept) kept.push_back(forPython(std::move(value)));
      outputs = outputsForPython(result);
    }
    nb::dict by_name;
    for (size_t i = 0; i < kept.size(); ++i) {
      by_name[asName(lane->keeper.kept[i].first)] = nb::cast(std::move(kept[i]));
    }
    return nb::make_tuple(describeDiagnostics(result.diagnostics), std::move(outputs), by_name);
  }

  nb::tuple runWithLog(const HeldInputs& inputs, int file, bool with_values,
                       const std::string& fp_format) const {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> log(fdopen(dup(file), "w"), std::fclose);
    if (!log) throw CannotRun("cannot write the log");
    RunResult result{};
    std::vector<HeldTensor> outputs;
    {
      const OutsidePython outside;
      TextDumper dumper(log.get(), with_values, fp_format);
      Model logged(graph, interruptibleOptions());
      logged.setObserver(&dumper);
      result = logged.run(tensorsOf(inputs));
      outputs = outputsForPython(result);
      if (std::fflush(log.get()) != 0) throw CannotRun("cannot write the log");
    }
    return nb::make_tuple(describeDiagnostics(result.diagnostics), std::move(outputs), nb::dict());
  }

  /// A run replaces a variable's value and never changes it, so a large one is shared. Python must
  /// copy it before it makes an array of it.
  nb::list variables() {
    nb::list list;
    for (const auto& [name, variable] : runner().variables().state()) {
      const TensorInfo info{name, variable.declared->type, variable.declared->shape};
      const bool is_large = variable.value.bytes().size() >= kLeastBytesToShare;
      list.append(nb::make_tuple(
          describeTensor(info), is_large ? HeldTensor{variable.value} : forPython(variable.value)));
    }
    return list;
  }

  /// `values` are in the order of variables(). None stands for the graph's own first value.
  void resetVariables(const HeldInputs& values) {
    VariableStore::State state = first_variables_;
    for (size_t i = 0; auto& [name, variable] : state) {
      if (const HeldTensor* value = values.at(i++)) {
        variable = {variable.declared, value->tensor.clone(), true};
      }
    }
    runner().variables().restore(state);
  }

 private:
  struct LaneReturn {
    void operator()(Lane* lane) const {
      lane->keeper.kept.clear();
      lane->keeper.paths = {};
      idle->push_back(lane);
    }
    std::vector<Lane*>* idle;
  };

  /// Python's lock guards the lists. A lock of our own could be copied by fork() while it is held.
  std::unique_ptr<Lane, LaneReturn> borrowLane() {
    if (idle_.empty()) {
      if (!first_variables_.empty()) throw CannotRun("the graph has variables, and is running");
      std::unique_ptr<Lane> lane;
      {
        const OutsidePython outside;
        lane = std::make_unique<Lane>(*this);
        lane->apply(errata_, *this);
      }
      idle_.push_back(lanes_.emplace_back(std::move(lane)).get());
    }
    Lane* lane = idle_.back();
    idle_.pop_back();
    return {lane, {&idle_}};
  }

  Errata errata_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<Lane*> idle_;
  VariableStore::State first_variables_;
};

std::vector<HeldTensor> readInputs(const LoadedModel& model, const Path& test) {
  const OutsidePython outside;
  std::vector<HeldTensor> inputs;
  for (const Tensor& input : loadInputs(locateTest(test), *model.graph)) {
    inputs.push_back({input.clone()});
  }
  return inputs;
}

/// Numbers, flags and lists stay what they are, and the rest is given by name.
nb::object describeAttribute(const AttributeValue& value) {
  return std::visit(
      [&]<class Value>(const Value& held) -> nb::object {
        if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::vector<int64_t>>) {
          return nb::cast(held);
        } else {
          return asName(formatAttribute(value));
        }
      },
      value);
}

nb::list describeOperators(const LoadedModel& model) {
  const auto names = [](const std::vector<std::string>& tensors) {
    nb::list list;
    for (const std::string& name : tensors) list.append(asName(name));
    return nb::tuple(list);
  };
  nb::list operators;
  for (const Block& block : model.graph->blocks) {
    for (const Node& node : block.nodes) {
      nb::dict attributes;
      for (const std::string_view name : attributeNames(node.op)) {
        attributes[asText(name)] = describeAttribute(attributeOf(node.attributes, name));
      }
      operators.append(nb::make_tuple(asText(nameOf(node.op)), asName(block.name),
                                      names(node.inputs), names(node.outputs), attributes));
    }
  }
  return operators;
}

}  // namespace

void bindModel(nb::module_& module) {
  module.def("locate_graph", locateGraph);
  const nb::class_<HeldGraph> base(module, "Graph");
  nb::class_<LoadedModel, HeldGraph>(module, "Model")
      .def(nb::init<nb::bytes, const Options&, const Path&>())
      .def("inputs", [](LoadedModel& self) { return describeTensors(self.runner().inputs()); })
      .def("outputs", [](LoadedModel& self) { return describeTensors(self.runner().outputs()); })
      .def("tensors",
           [](const LoadedModel& self) {
             const std::vector<Block>& blocks = self.graph->blocks;
             return blocks.empty() ? nb::list() : describeTensors(blocks.front().tensors);
           })
      .def("operators", describeOperators)
      .def("diagnostics",
           [](LoadedModel& self) { return describeDiagnostics(self.runner().staticDiagnostics()); })
      .def("diagnostics_without_inputs", &LoadedModel::diagnosticsWithoutInputs)
      .def("run", &LoadedModel::run, nb::arg("inputs"), nb::arg("keep").none())
      .def("set_errata", &LoadedModel::setErrata)
      .def("run_with_log", &LoadedModel::runWithLog)
      .def("variables", &LoadedModel::variables)
      .def("reset_variables", &LoadedModel::resetVariables, nb::arg("values").none())
      .def("read_inputs", readInputs);
}

}  // namespace assay::python
