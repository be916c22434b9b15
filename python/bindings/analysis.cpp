// `diff` on arrays, `compare` with a Python function, and their findings.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.h"
#include "findings/backend_analysis.h"
#include "findings/dump_analysis.h"
#include "findings/second_graph.h"
#include "io/command_files.h"
#include "io/graph_file.h"
#include "report/html.h"
#include "report/json_report.h"
#include "report/junit.h"
#include "report/terminal.h"
#include "testcase/saved_test.h"

namespace assay::python {
namespace {

/// Calls a tosa_assay._analysis._Backend, which must outlive it. It serves one job only.
class PythonBackend : public Backend {
 public:
  explicit PythonBackend(nb::handle backend)
      : backend_(backend), name_(nb::cast<std::string>(backend.attr("name"))) {}

  std::string name() const override { return name_; }

  BackendResult run(const Graph& graph, std::span<const Tensor> inputs) const override {
    const std::string file = serializeGraph(graph);
    std::vector<HeldTensor> copies;
    for (const Tensor& input : inputs) copies.push_back({input.clone()});

    const InsidePython inside;
    nb::list declared;
    for (const TensorDecl* output : outputsOf(graph)) {
      declared.append(describeTensor(TensorInfo{output->name, output->type, output->shape}));
    }
    const nb::object answer =
        backend_(nb::bytes(file.data(), file.size()), std::move(copies), declared);
    if (nb::isinstance<BackendFailure>(answer))
      return {.failure = nb::cast<BackendFailure>(answer)};
    BackendResult result;
    // The backend may use its arrays again in the next run.
    for (const nb::handle output : answer) {
      result.outputs.push_back(nb::cast<const HeldTensor&>(output).tensor.clone());
    }
    return result;
  }

 private:
  nb::handle backend_;
  std::string name_;
};

/// By variable name. Those that are left out start as the graph says.
using HeldVariables = std::vector<std::pair<nb::bytes, const HeldTensor*>>;

/// The state goes into the graph, since that is where a backend finds it too.
Graph startingFrom(const HeldGraph& model, const HeldVariables& variables) {
  std::map<std::string, Tensor> values;
  for (const auto& [name, value] : variables) values.emplace(viewOf(name), value->tensor.clone());
  return withVariableValues(*model.graph, values);
}

void setTest(AnalysisRequest& request, const HeldGraph& model, const Graph& graph,
             const std::optional<HeldInputs>& inputs) {
  request.graph = &graph;
  request.model = model.interruptibleOptions();
  // It is the declared types that a device is held to.
  request.model.mode = Mode::Normal;
  if (inputs) request.inputs = tensorsOf(*inputs);
}

/// With the files that were read for them, which saving them must not replace.
using FindingsAndFiles = std::pair<Findings, std::vector<Path>>;

template <class Analyse>
FindingsAndFiles analyseAsCommand(const AnalysisRequest& request, Analyse analyse) {
  const OutsidePython outside;
  CommandFiles files;
  const CommandFiles::Scope scope(&files);
  // Python has read the graph by itself.
  noteRead(request.test);
  Findings findings = analyse();
  files.requireUnchanged();
  return {std::move(findings), files.pathsRead()};
}

FindingsAndFiles diff(DiffRequest request, const HeldGraph& model, const HeldInputs& inputs,
                      const HeldVariables& variables) {
  const Graph graph = startingFrom(model, variables);
  setTest(request, model, graph, inputs);
  return analyseAsCommand(request, [&] { return analyseDumps(request); });
}

FindingsAndFiles compare(CompareRequest request, const HeldGraph& model,
                         const std::optional<HeldInputs>& inputs, const HeldVariables& variables,
                         nb::handle backend, nb::handle reference) {
  const Graph graph = startingFrom(model, variables);
  setTest(request, model, graph, inputs);
  const PythonBackend examined(backend);
  std::optional<PythonBackend> trusted;
  if (!reference.is_none()) request.runner.reference = &trusted.emplace(reference);
  return analyseAsCommand(request, [&] { return analyseBackend(request, examined); });
}

FindingsAndFiles compareGraphs(CompareRequest request, const HeldGraph& model,
                               const std::optional<HeldInputs>& inputs,
                               const HeldVariables& variables, const HeldGraph& other,
                               const Path& other_name) {
  const Graph graph = startingFrom(model, variables);
  const Graph second = startingFrom(other, variables);
  setTest(request, model, graph, inputs);
  return analyseAsCommand(request, [&] {
    noteRead(other_name);
    return analyseSecondGraph(request, other_name, &second);
  });
}

void addArray(DiffRequest& request, const nb::bytes& name, const HeldTensor& array,
              bool may_be_bits, const std::string& type_name) {
  const Path& dump = request.dumps.at(request.dumps.size() - 1);
  const std::string member(viewOf(name));
  const Tensor& tensor = array.tensor;
  request.arrays[dump].push_back(
      {member, openArray(dump.native() + ":" + member,
                         {tensor.type(), may_be_bits, tensor.shape(), type_name},
                         {std::make_shared<Tensor>(tensor), tensor.bytes()})});
}

void bindRequests(nb::module_& module) {
  nb::class_<AnalysisRequest>(module, "Request")
      .def_rw("test", &AnalysisRequest::test)
      .def_rw("limits", &AnalysisRequest::limits)
      .def_rw("errata", &AnalysisRequest::errata)
      .def_rw("save_errata", &AnalysisRequest::save_errata)
      .def_rw("waivers", &AnalysisRequest::waivers)
      .def_rw("debug_info", &AnalysisRequest::debug_info)
      .def_rw("find_causes", &AnalysisRequest::find_causes)
      .def_rw("reproducers", &AnalysisRequest::reproducers);
  nb::class_<DiffRequest, AnalysisRequest>(module, "DiffRequest")
      .def(nb::init<>())
      .def_rw("only_dumped", &DiffRequest::only_dumped)
      .def_rw("trust_flags", &DiffRequest::trust_flags)
      .def_rw("save_map", &DiffRequest::save_map)
      .def("add_dump", [](DiffRequest& self, const Path& path) { self.dumps.push_back(path); })
      .def("add_array", addArray, nb::keep_alive<1, 3>())
      .def("set_map", [](DiffRequest& self, const Path& path) { self.dump_options.map = path; })
      .def("set_dump_option", [](DiffRequest& self, std::string_view flag, std::string_view value) {
        return setDumpOption(self.dump_options, flag, value);
      });
  nb::class_<CompareRequest, AnalysisRequest>(module, "CompareRequest")
      .def(nb::init<>())
      .def_rw("runs", &CompareRequest::runs)
      .def_prop_rw(
          "seed", [](const CompareRequest& self) { return self.random.seed; },
          [](CompareRequest& self, uint64_t seed) { self.random.seed = seed; })
      .def("add_range",
           [](CompareRequest& self, const nb::bytes& flag) {
             self.random.ranges.emplace_back(viewOf(flag));
           })
      .def("add_shape",
           [](CompareRequest& self, const nb::bytes& flag) {
             self.random.shapes.emplace_back(viewOf(flag));
           })
      .def("set_mode",
           [](CompareRequest& self, std::string_view name) { self.mode = compareModeNamed(name); })
      .def("use_bit_rule", [](CompareRequest& self) { self.runner.uses_bit_rule = true; })
      .def("use_threshold",
           [](CompareRequest& self, double limit) { self.runner.threshold = limit; });
}

void bindFailure(nb::module_& module) {
  using Kind = BackendFailure::Kind;
  nb::enum_<Kind>(module, "FailureKind")
      .value("CRASH", Kind::Crash)
      .value("TIMEOUT", Kind::Timeout)
      .value("REJECTED", Kind::Rejected)
      .value("BAD_OUTPUT", Kind::BadOutput);
  nb::class_<BackendFailure>(module, "BackendFailure")
      .def(nb::init<Kind, std::string, std::string>());
}

void writeFiles(const std::vector<std::pair<Path, std::string>>& texts,
                const std::vector<Path>& files_read) {
  const OutsidePython outside;
  CommandFiles command;
  const CommandFiles::Scope scope(&command);
  for (const Path& path : files_read) noteRead(path);
  for (const auto& [path, text] : texts) command.expectReport(path);
  OutputFiles files;
  for (const auto& [path, text] : texts) files.add(path, {bytesOf(text)});
  files.commit();
}

}  // namespace

void bindAnalysis(nb::module_& module) {
  bindRequests(module);
  bindFailure(module);
  nb::class_<Findings>(module, "Findings")
      .def("json", [](const Findings& self) { return asText(jsonReport(self)); })
      .def("html", [](const Findings& self) { return asText(htmlReport(self)); })
      .def("text", [](const Findings& self) { return asText(terminalReport(self)); })
      .def("junit", [](const Findings& self) { return asText(junitReport(self)); })
      .def("overlay", [](const Findings& self) { return asText(explorerOverlay(self)); });
  module.def("write_files", writeFiles);
  module.def("claim_log", claimGrowingFile);
  module.def("diff", diff, nb::arg("request"), nb::arg("model"), nb::arg("inputs").none(),
             nb::arg("variables"));
  module.def("compare", compare, nb::arg("request"), nb::arg("model"), nb::arg("inputs").none(),
             nb::arg("variables"), nb::arg("backend"), nb::arg("reference").none());
  module.def("compare_graphs", compareGraphs, nb::arg("request"), nb::arg("model"),
             nb::arg("inputs").none(), nb::arg("variables"), nb::arg("other"),
             nb::arg("other_name"));
}

}  // namespace assay::python
