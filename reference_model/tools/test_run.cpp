#include "tools/test_run.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <unordered_set>

#include "core/elements.h"
#include "core/progress_bar.h"
#include "core/text.h"
#include "io/json.h"
#include "ops/op_context.h"
#include "runtime/graph_loader.h"
#include "runtime/subgraph_traverser.h"
#include "runtime/variable_store.h"
#include "testcase/input_sets.h"
#include "testcase/test_case.h"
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

Options inMode(Options options, Mode mode) {
  options.mode = mode;
  return options;
}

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

class TestRun {
 public:
  TestRun(const TestSettings& settings, std::FILE* log)
      : settings_(settings),
        descriptor_(settings_.descriptor),
        log_(log),
        graph_(readGraph(descriptor_.graphPath(), settings.options)) {
    if (hasDynamicShapes(graph_)) {
      dynamic_graph_ = std::move(graph_);
      useShapes(settings_.input_sets.empty() ? shapesInFiles(descriptor_, *dynamic_graph_)
                                             : InputShapes());
    } else {
      traverser_.emplace(graph_, settings_.options);
    }
  }

  GraphStatus run() {
    if (!graph_.version_note.empty()) fmt::print(log_, "note: {}\n", graph_.version_note);
    const GraphStatus static_status =
        withFileName(descriptor_.graphPath(), [&] { return traverser_->validateGraph(); });
    attachObservers();
    if (descriptor_.source.empty()) completeBareGraph();
    GraphStatus status = static_status;
    if (static_status == GraphStatus::Valid && !settings_.validate_only) prepareOutputs();
    if (!settings_.validate_only) prepareVariables();
    if (static_status == GraphStatus::Valid && !settings_.input_sets.empty() &&
        !settings_.validate_only) {
      status = runInputSets();
    } else {
      if (!settings_.validate_only) status = runOn({"", descriptor_});
      fmt::print(log_, "{}", describe(traverser_->diagnostics()));
      report_["diagnostics"] = toJson(traverser_->diagnostics());
    }
    finish(status);
    return status;
  }

 private:
  void useShapes(InputShapes shapes) {
    bounds_.reset();
    traverser_.reset();
    graph_ = withFileName(descriptor_.graphPath(),
                          [&] { return resolveShapes(*dynamic_graph_, shapes); });
    traverser_.emplace(graph_, settings_.options);
    shapes_ = std::move(shapes);
  }

  /// Starts again from validation if the set's dynamic inputs have other shapes than the last
  /// one's.
  void followShapesOf(const InputSet& set) {
    InputShapes shapes = shapesInFiles(set.descriptor, *dynamic_graph_);
    if (shapes == shapes_) return;
    useShapes(std::move(shapes));
    traverser_->validateGraph();
    watchTraverser();
    prepareOutputs();
    prepareVariables();
  }

  /// Without a descriptor, outputs get numbered files, and without inputs the graph is only
  /// checked, unless results were asked for.
  void completeBareGraph() {
    const Block& block = traverser_->block();
    TensorFiles& outputs = settings_.descriptor.outputs;
    const bool names_outputs = !outputs.names.empty() || !outputs.files.empty();
    if (!names_outputs) outputs = numberedFiles(block.outputs, "output");
    const TensorFiles& inputs = descriptor_.inputs;
    if (block.inputs.empty() || !inputs.names.empty() || !inputs.files.empty() ||
        settings_.validate_only)
      return;
    if (!settings_.input_sets.empty()) {
      settings_.descriptor.inputs = numberedFiles(block.inputs, "input");
      return;
    }
    if (names_outputs || tensor_dumper_ || settings_.dump_intermediates) return;
    settings_.validate_only = true;
    fmt::print(
        log_,
        "note: no inputs were given (--ifm_file), so the graph is checked but not evaluated\n");
  }

  void attachObservers() {
    if (!settings_.dump_tensors.empty())
      observers_.members.push_back(&tensor_dumper_.emplace(settings_.dump_tensors));
    if (settings_.dump_intermediates || settings_.trace_nodes) {
      observers_.members.push_back(
          &text_dumper_.emplace(log_, settings_.dump_intermediates, settings_.fp_format));
    }
    watchTraverser();
  }

  void watchTraverser() {
    if (!observers_.members.empty()) traverser_->setObserver(&observers_);
    if (settings_.timing) traverser_->recordTimings();
  }

  /// Everything that can be refused is looked at before any time goes into evaluating.
  void prepareOutputs() {
    if (settings_.evaluate && settings_.write_outputs)
      output_files_ = outputFileNames(descriptor_, graph_);
    listed_variables_ = listedVariables(descriptor_, traverser_->variables());
  }

  void prepareVariables() {
    VariableStore& store = traverser_->variables();
    first_variables_ = store.state();
    if (!settings_.variables_from_files) return;
    // If the files cannot be read the values are unknown, which is no read before a write.
    for (auto& [name, variable] : first_variables_) variable = {variable.declared, {}, true};
    unlessVerdictStands([&] {
      loadVariables(descriptor_, store, settings_.options.mode);
      first_variables_ = store.state();
      noteUnlistedVariables();
    });
  }

  void noteUnlistedVariables() {
    const std::unordered_set<const Variable*> listed(listed_variables_.begin(),
                                                     listed_variables_.end());
    std::vector<std::string> names;
    for (const auto& [name, variable] : traverser_->variables().state()) {
      if (!listed.contains(&variable)) names.push_back(name);
    }
    if (names.empty() || traverser_->status() != GraphStatus::Valid) return;
    fmt::print(log_, "note: variable_name lacks {}, whose first value comes from the graph\n",
               quoteList(names));
  }

  GraphStatus runOn(const InputSet& set) {
    std::vector<Tensor> inputs(traverser_->block().inputs.size());
    unlessVerdictStands([&] { inputs = loadInputs(set.descriptor, graph_); });
    if (!settings_.evaluate) return traverser_->status();
    unlessVerdictStands([&] {
      withFileName(descriptor_.graphPath(), [&] {
        for (int64_t i = 0; i < settings_.repeat; ++i) evaluate(*traverser_, inputs);
      });
    });
    if (traverser_->status() == GraphStatus::Valid && settings_.write_outputs)
      addOutputs(set, inputs);
    return traverser_->status();
  }

  /// Once a check has failed, trouble with files or limits no longer keeps the graph from a
  /// verdict.
  template <class Action>
  void unlessVerdictStands(Action action) {
    try {
      action();
    } catch (const CannotRun& trouble) {
      if (traverser_->status() == GraphStatus::Valid) throw;
      fmt::print(log_, "note: not all of the graph was evaluated: {}\n", trouble.what());
    }
  }

  void evaluate(SubgraphTraverser& traverser, const std::vector<Tensor>& inputs) const {
    traverser.variables().restore(first_variables_);
    traverser.evaluateAll(inputs);
  }

  const TensorDecl& declaredOutput(size_t index) const {
    const LinkedBlock& block = traverser_->linked();
    return block.tensor(block.outputs[index]);
  }

  void addOutputs(const InputSet& set, const std::vector<Tensor>& inputs) {
    const Path folder = settings_.output_dir / set.name;
    const auto place = [&](const std::string& file) {
      return set.name.empty() ? folder / file : folder / Path(file).filename();
    };
    for (size_t i = 0; i < output_files_.size(); ++i)
      addTensorFile(files_, place(output_files_[i]), traverser_->outputs()[i], declaredOutput(i));
    for (size_t i = 0; i < listed_variables_.size(); ++i) {
      const Tensor& value = listed_variables_[i]->value;
      const std::string& file = descriptor_.variables.files[i];
      if (!value) continue;
      addTensorFile(files_, set.name.empty() ? descriptor_.folder / file : place(file),
                    withStorage(value, storageIn(settings_.options.mode, value.type())),
                    *listed_variables_[i]->declared);
    }

    if (settings_.options.mode != Mode::Precise || !asksForBounds(descriptor_, graph_.version))
      return;
    if (!bounds_) bounds_.emplace(graph_, inMode(settings_.options, Mode::Bounds)).validateGraph();
    evaluate(*bounds_, inputs);
    for (size_t i = 0; i < output_files_.size(); ++i) {
      Path path = place(output_files_[i]);
      path.replace_filename("bounds_" + path.filename().native());
      if (!bounds_->outputs()[i]) refuseFile(path, "the graph has no bounds for this output");
      addTensorFile(files_, path, bounds_->outputs()[i], declaredOutput(i));
    }
  }

  GraphStatus runInputSets() {
    const std::vector<InputSet> sets = findInputSets(settings_.input_sets, descriptor_);
    ProgressBar progress("input sets", std::ssize(sets));
    GraphStatus worst = GraphStatus::Valid;
    report_["diagnostics"] = OrderedJson::array();
    for (const InputSet& set : sets) {
      if (dynamic_graph_) followShapesOf(set);
      traverser_->forgetEvaluation();
      const GraphStatus status = runOn(set);
      worst = worseOf(worst, status);
      report_["input_sets"].push_back({{"name", set.name},
                                       {"status", nameOf(status)},
                                       {"diagnostics", toJson(traverser_->diagnostics())}});
      if (status != GraphStatus::Valid) {
        progress.wipe();
        fmt::print(log_, "input set {}:\n{}", quote(set.name), describe(traverser_->diagnostics()));
      }
      progress.update(&set - sets.data() + 1);
    }
    return worst;
  }

  void finish(GraphStatus status) {
    if (!settings_.report.empty()) {
      OrderedJson report{{"status", nameOf(status)},
                         {"graph", descriptor_.graphPath().native()},
                         {"tosa_version", formatVersion(graph_.version)},
                         {"tosa_version_assumed", !graph_.version_note.empty()},
                         {"level", limitsOf(effectiveLevel(settings_.options.level, graph_)).name},
                         {"evaluated", settings_.evaluate && !settings_.validate_only}};
      report.update(report_);
      files_.add(settings_.report, {bytesOf(formatJson(report))});
    }
    if (std::fflush(log_) != 0 && log_ != stderr) throw CannotRun("cannot write the log file");
    if (tensor_dumper_) tensor_dumper_->commit();
    files_.commit();
    if (settings_.timing) fmt::print("{}", formatTimings(traverser_->timings()));
  }

  TestSettings settings_;
  const TestDescriptor& descriptor_;
  std::FILE* log_;
  Graph graph_;
  /// Only for a file with dynamic shapes: its graph, and the shapes that made `graph_` of it.
  std::optional<Graph> dynamic_graph_;
  InputShapes shapes_;
  std::optional<TensorDumper> tensor_dumper_;
  std::optional<TextDumper> text_dumper_;
  ObserverList observers_;
  std::optional<SubgraphTraverser> traverser_;
  std::optional<SubgraphTraverser> bounds_;
  VariableStore::State first_variables_;
  std::vector<Variable*> listed_variables_;
  std::vector<std::string> output_files_;
  OutputFiles files_;
  OrderedJson report_;
};

}  // namespace

GraphStatus runTest(const TestSettings& settings, std::FILE* log) {
  return TestRun(settings, log).run();
}

}  // namespace assay
