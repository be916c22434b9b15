#include "dump/export.h"

#include <set>

#include "core/text.h"
#include "dump/dump_writer.h"
#include "testcase/test_case.h"
#include "testcase/test_locator.h"
#include "tools/tensor_dump.h"

namespace assay {
namespace {

class Exporter : public Observer {
 public:
  Exporter(const ExportOptions& options, const Graph& graph, const FileAliases& aliases)
      : options_(options),
        entry_(graph.blocks.data()),
        writer_(options.output, graph, options.storage, options.as_image, aliases) {
    for (const std::string& name : options.tensors) chooseByName(graph, name);
    is_selective_ = !chosen_.empty() || options.inputs || options.outputs || options.constants ||
                    options.intermediates;
    if (is_selective_) return;
    for (const MappedTensor& mapped : writer_.map().tensors) {
      chosen_.insert(&graph.blocks[mapped.tensor.block].tensors[mapped.tensor.tensor]);
    }
    is_selective_ = !chosen_.empty();
  }

  bool wants(const LinkedBlock& block, TensorId tensor) const override {
    if (!is_selective_) return !block.isConstant(tensor);
    const bool is_input = block.block == entry_ && block.tensors[tensor].is_input;
    const bool is_output = block.block == entry_ && block.tensors[tensor].is_output;
    const bool is_constant = block.isConstant(tensor);
    return chosen_.contains(&block.tensor(tensor)) || (options_.inputs && is_input) ||
           (options_.outputs && is_output) || (options_.constants && is_constant) ||
           (options_.intermediates && !is_input && !is_output && !is_constant);
  }

  void observe(const Place& place, TensorId tensor, Tensor& value) override {
    const std::string key = names_.pathOf(place, tensor);
    if (place.block->tensor(tensor).is_variable) {
      variables_[key] = value;
    } else {
      writer_.add(key, value);
    }
  }

  int64_t commit() {
    for (const auto& [key, value] : variables_) writer_.add(key, value);
    return writer_.commit();
  }

 private:
  void chooseByName(const Graph& graph, const std::string& name) {
    bool is_found = false;
    for (const Block& block : graph.blocks) {
      for (const TensorDecl& tensor : block.tensors) {
        if (tensor.name != name) continue;
        chosen_.insert(&tensor);
        is_found = true;
      }
    }
    if (!is_found) throw CannotRun("the graph has no tensor " + quote(name));
  }

  const ExportOptions& options_;
  const Block* entry_;
  DumpWriter writer_;
  DumpNames names_;
  std::set<const TensorDecl*> chosen_;
  bool is_selective_ = false;
  /// A variable may be written many times, and only its last value is exported.
  std::map<std::string, Tensor> variables_;
};

}  // namespace

ExportResult exportTensors(const ExportOptions& options) {
  TestCase test = openTest({.descriptor = locateTest(options.test),
                            .options = options.model,
                            .variables_from_files = options.variables_from_files},
                           options.random, stderr);
  const Graph& graph = test.graph();
  if (test.model().status() != GraphStatus::Valid)
    return {test.model().status(), test.model().staticDiagnostics(), 0, graph.version_note};
  Exporter exporter(options, graph, fileAliasesOf(test.descriptor()));
  const std::unique_ptr<Observer> steering =
      options.steer ? options.steer(graph, exporter) : nullptr;
  test.model().setObserver(steering ? steering.get() : &exporter);
  const Evaluation result = test.evaluate();
  if (result.status == GraphStatus::Valid && options.after_run) options.after_run(test.model());
  return {result.status, result.diagnostics,
          result.status == GraphStatus::Valid ? exporter.commit() : 0, graph.version_note};
}

}  // namespace assay
