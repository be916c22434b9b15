#include "tools/test_run.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <unordered_set>

#include "core/elements.h"
#include "core/progress_bar.h"
#include "core/text.h"
#include "io/command_files.h"
#include "io/json.h"
#include "io/npy.h"
#include "ops/op_context.h"
#include "runtime/constant_failures.h"
#include "testcase/input_sets.h"
#include "tools/tensor_dump.h"
#include "tools/text_dump.h"
#include "tools/timing_table.h"

namespace assay {
namespace {

struct ObserverList : Observer {
  bool wants(const LinkedBlock& block, TensorId tensor) const override {
    return std::any_of(members.begin(), members.end(),
                       [&](auto* member) { return member->wants(block, tensor); });
  }
  void observe(const Place& place, TensorId tensor, Tensor& value) override {
    for (Observer* member : members) {
      if (member->wants(*place.block, tensor)) member->observe(place, tensor, value);
    }
  }

  std::vector<Observer*> members;
};

/// A descriptor of 0.80 has no key for it, but asks by the accuracy rules that it names.
bool asksForBounds(const TestDescriptor& descriptor, const Version& version) {
  if (descriptor.bounds_file_required) return true;
  if (!isBefore10(version) || descriptor.source.empty()) return false;
  const Json root = readJsonFile(descriptor.source);
  const Json::json_pointer place("/meta/compliance/tensors");
  return root.contains(place) && std::ranges::any_of(root.at(place), [](const Json& rule) {
           const auto mode = rule.find("mode");
           return mode != rule.end() && (*mode == "DOT_PRODUCT" || *mode == "ABS_ERROR");
         });
}

Path withPrefix(Path path, const std::string& prefix) {
  return path.replace_filename(prefix + path.filename().native());
}

/// Where the results of one set of inputs go. The descriptor's own set has no name.
struct OutputPlaces {
  Path ofOutput(const std::string& file) const {
    return set.empty() ? settings.output_dir / file
                       : settings.output_dir / set / Path(file).filename();
  }
  /// No normal run could start from the fp64 values of a precise one, so those go elsewhere.
  Path ofVariable(const std::string& file) const {
    const Path own = settings.descriptor.folder / file;
    if (settings.options.mode != Mode::Precise) return set.empty() ? own : ofOutput(file);
    const Path beside_outputs = ofOutput(Path(file).filename());
    const bool is_own = resolvePath(beside_outputs) == resolvePath(own);
    return withPrefix(beside_outputs, is_own ? "precise_" : "");
  }

  /// All that a VALID run may write, but for the test's own variable files.
  void appendTo(std::vector<Path>& paths) const {
    if (settings.validate_only || !settings.evaluate || !settings.write_outputs) return;
    const bool is_precise = settings.options.mode == Mode::Precise;
    std::vector<std::string> files = settings.descriptor.outputs.files;
    if (files.empty() && settings.descriptor.source.empty()) {
      // The graph, which may be unreadable, would tell how many numbered outputs there are.
      while (statusOf(ofOutput(numberedFile("output", files.size()))))
        files.push_back(numberedFile("output", files.size()));
    }
    for (const std::string& file : files) {
      if (file.empty()) continue;
      paths.push_back(ofOutput(file));
      if (is_precise && settings.descriptor.bounds_file_required)
        paths.push_back(withPrefix(ofOutput(file), "bounds_"));
    }
    if (set.empty() && !is_precise) return;
    for (const std::string& file : settings.descriptor.variables.files)
      paths.push_back(ofVariable(file));
  }

  const TestSettings& settings;
  std::string set;
};

void noteUnlistedVariables(const TestCase& test, std::FILE* log) {
  const std::vector<Variable*> variables = test.listedVariables();
  const std::unordered_set<const Variable*> listed(variables.begin(), variables.end());
  std::vector<std::string> names;
  for (const auto& [name, variable] : test.model().variables().state()) {
    if (!listed.contains(&variable)) names.push_back(name);
  }
  if (names.empty()) return;
  fmt::print(log, "note: variable_name lacks {}, whose first value comes from the graph\n",
             quoteList(names));
}

/// A graph without a descriptor and without inputs is only checked, unless results were asked for.
bool isOnlyToBeChecked(const TestSettings& settings, const Model& model) {
  const auto is_empty = [](const TensorFiles& lists) {
    return lists.names.empty() && lists.files.empty();
  };
  const TestDescriptor& descriptor = settings.descriptor;
  return descriptor.source.empty() && !model.inputs().empty() && is_empty(descriptor.inputs) &&
         is_empty(descriptor.outputs) && settings.input_sets.empty() &&
         settings.dump_tensors.empty() && !settings.dump_intermediates;
}

/// Turns the evaluations of a test into files and text.
class ResultWriter {
 public:
  /// Only outputs that the user has named may replace an input.
  ResultWriter(TestCase& test, std::FILE* log, bool are_outputs_named)
      : test_(test),
        settings_(test.settings()),
        log_(log),
        are_outputs_named_(are_outputs_named),
        files_(settings_.dump_tensors.empty() ? "" : kDumpWriter) {
    const bool dumps =
        !settings_.dump_tensors.empty() && settings_.evaluate && !settings_.validate_only;
    if (dumps) {
      replaceDumpFolder(files_, settings_.dump_tensors, test.graph());
      observers_.members.push_back(&tensor_dumper_.emplace(files_, settings_.dump_tensors));
    }
    if (settings_.dump_intermediates || settings_.trace_nodes) {
      observers_.members.push_back(
          &text_dumper_.emplace(log, settings_.dump_intermediates, settings_.fp_format));
    }
    if (!observers_.members.empty()) test.model().setObserver(&observers_);
    if (settings_.timing) test.model().recordTimings();
  }

  /// Evaluates the test's present inputs, and adds the outputs if it is VALID.
  RunResult evaluate(const std::string& set) {
    // The lists are looked at before any time goes into evaluating.
    const bool is_valid = test_.model().status() == GraphStatus::Valid;
    const bool writes = is_valid && settings_.evaluate && settings_.write_outputs;
    const auto output_files = writes ? test_.outputFiles() : std::vector<std::string>();
    if (is_valid) test_.listedVariables();
    test_.inputs();
    if (!settings_.evaluate)
      return {test_.model().status(), test_.model().traverser().diagnostics()};

    Evaluation result{};
    for (int64_t i = 0; i < settings_.repeat; ++i) {
      result = {};
      result = withFileName(test_.descriptor().graphPath(), [&] { return test_.evaluate(); });
    }
    if (result.error)
      fmt::print(log_, "note: not all of the graph was evaluated: {}\n", result.error->what());
    if (writes && result.status == GraphStatus::Valid)
      addOutputs({settings_, set}, output_files, result);
    return {result.status, std::move(result.diagnostics)};
  }

  void commit(const OrderedJson& report) {
    if (!settings_.report.empty()) files_.add(settings_.report, {bytesOf(formatJson(report))});
    if (log_ != stderr && (std::fflush(log_) != 0 || std::ferror(log_) != 0))
      throw CannotRun("cannot write the log file");
    if (tensor_dumper_) tensor_dumper_->finish();
    files_.commit();
  }

 private:
  void add(const Path& path, const Tensor& value, const TensorDecl& tensor, bool is_named) {
    if (is_named) {
      files_.allowReplacing(path);
      if (isBlockScaled(tensor.type)) files_.allowReplacing(scaleFileOf(path));
    }
    addTensorFile(files_, path, value, tensor);
  }

  void addOutputs(const OutputPlaces& places, const std::vector<std::string>& names,
                  const Evaluation& result) {
    const LinkedBlock& block = test_.model().traverser().linked();
    for (size_t i = 0; i < names.size(); ++i)
      add(places.ofOutput(names[i]), result.outputs[i], block.tensor(block.outputs[i]),
          are_outputs_named_);
    const std::vector<Variable*> variables = test_.listedVariables();
    for (size_t i = 0; i < variables.size(); ++i) {
      const TensorDecl& declared = *variables[i]->declared;
      const Tensor& value = result.variables.at(variableNameOf(declared)).value;
      if (!value) continue;
      add(places.ofVariable(test_.descriptor().variables.files[i]),
          withStorage(value, storageIn(settings_.options.mode, value.type())), declared, true);
    }

    if (settings_.options.mode != Mode::Precise ||
        !asksForBounds(test_.descriptor(), test_.graph().version))
      return;
    Options options = settings_.options;
    options.mode = Mode::Bounds;
    if (!bounds_) bounds_ = test_.model().withOptions(options);
    const Evaluation bounds = bounds_->evaluate(test_.inputs());
    for (size_t i = 0; i < names.size(); ++i) {
      const Path path = withPrefix(places.ofOutput(names[i]), "bounds_");
      if (bounds.error) throw CannotRun(*bounds.error);
      if (!bounds.outputs[i]) refuseFile(path, "the graph has no bounds for this output");
      add(path, bounds.outputs[i], block.tensor(block.outputs[i]), false);
    }
  }

  TestCase& test_;
  const TestSettings& settings_;
  std::FILE* log_;
  bool are_outputs_named_;
  OutputFiles files_;
  std::optional<TensorDumper> tensor_dumper_;
  std::optional<TextDumper> text_dumper_;
  ObserverList observers_;
  std::optional<Model> bounds_;
};

GraphStatus runInputSets(TestCase& test, ResultWriter& writer, const std::vector<InputSet>& sets,
                         OrderedJson& report, std::FILE* log) {
  ProgressBar progress("input sets", std::ssize(sets));
  GraphStatus worst = GraphStatus::Valid;
  report["diagnostics"] = OrderedJson::array();
  for (const InputSet& set : sets) {
    test.setInputFiles(set.inputs);
    const RunResult result = writer.evaluate(set.name);
    worst = worseOf(worst, result.status);
    report["input_sets"].push_back({{"name", set.name},
                                    {"status", nameOf(result.status)},
                                    {"diagnostics", toJson(result.diagnostics)}});
    if (result.status != GraphStatus::Valid) {
      progress.wipe();
      fmt::print(log, "input set {}:\n{}", quote(set.name), describe(result.diagnostics));
    }
    progress.update(&set - sets.data() + 1);
  }
  return worst;
}

}  // namespace

void expectOutputsOf(const TestSettings& settings) {
  std::vector<Path> paths;
  std::error_code error;
  if (settings.input_sets.empty()) OutputPlaces{settings}.appendTo(paths);
  for (const Path& set : std::filesystem::directory_iterator(settings.input_sets, error))
    OutputPlaces{settings, nameOfInputSet(set)}.appendTo(paths);
  expectOutputs(paths);
}

GraphStatus runTest(const TestSettings& settings, std::FILE* log, const RandomSettings& random,
                    std::shared_ptr<void>* remains) {
  const auto opened = std::make_shared<TestCase>(openTest(settings, random, log));
  if (remains != nullptr) *remains = opened;
  TestCase& test = *opened;
  const Model& model = test.model();
  if (!test.graph().version_note.empty()) fmt::print(log, "note: {}\n", test.graph().version_note);
  const bool only_checks =
      settings.validate_only || (!random.is_wanted && isOnlyToBeChecked(settings, model));
  if (only_checks && !settings.validate_only) {
    fmt::print(log,
               "note: no inputs were given (--ifm_file, --random_inputs), so the graph is checked "
               "but not evaluated\n");
  }
  const bool is_valid = model.status() == GraphStatus::Valid;
  if (!only_checks && is_valid && settings.variables_from_files) noteUnlistedVariables(test, log);

  ResultWriter writer(
      test, log, !settings.descriptor.source.empty() || !settings.descriptor.outputs.files.empty());
  OrderedJson report{{"status", nullptr},
                     {"graph", settings.descriptor.graphPath().native()},
                     {"tosa_version", formatVersion(test.graph().version)},
                     {"tosa_version_assumed", !test.graph().version_note.empty()},
                     {"level", limitsOf(effectiveLevel(settings.options.level, test.graph())).name},
                     {"evaluated", settings.evaluate && !only_checks}};
  RunResult result = only_checks ? checkWithoutInputs(model) : RunResult();
  if (!only_checks && is_valid && !settings.input_sets.empty()) {
    TestDescriptor descriptor = test.descriptor();
    if (descriptor.source.empty() && descriptor.inputs.names.empty() &&
        descriptor.inputs.files.empty())
      descriptor.inputs = numberedFiles(model.traverser().block().inputs, "input");
    result.status =
        runInputSets(test, writer, findInputSets(settings.input_sets, descriptor), report, log);
  } else {
    if (!only_checks) result = writer.evaluate("");
    fmt::print(log, "{}", describe(result.diagnostics));
    report["diagnostics"] = toJson(result.diagnostics);
  }
  report["status"] = nameOf(result.status);
  writer.commit(report);
  if (settings.timing) fmt::print("{}", formatTimings(model.traverser().timings()));
  return result.status;
}

}  // namespace assay
