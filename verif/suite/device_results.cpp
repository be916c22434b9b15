#include "suite/device_results.h"

#include <algorithm>
#include <set>

#include "compare/program_backend.h"
#include "dump/dump_files.h"
#include "io/npy.h"
#include "runtime/subgraph_traverser.h"
#include "testcase/test_case.h"
#include "tools/tensor_dump.h"

namespace assay {
namespace {

bool holdSameArray(const Path& one, const Path& other) {
  if (!isFile(one) || !isFile(other)) return false;
  try {
    const NpyArray a = parseNpy(mapFile(one));
    const NpyArray b = parseNpy(mapFile(other));
    return a.kind == b.kind && a.item_size == b.item_size && a.shape == b.shape &&
           a.data.text() == b.data.text();
  } catch (const CannotRun&) {
    // Reading them as tensors will tell which is broken, and how.
    return false;
  }
}

/// The last result that is read from a variable, or kNone.
TensorId finalReadOf(const LinkedBlock& block, const std::string& variable_name) {
  for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
    if (node->inputs.size() != 1 || node->outputs.size() != 1) break;
    const TensorDecl& read = block.tensor(node->inputs.front());
    if (!read.is_variable) break;
    if (variableNameOf(read) == variable_name) return node->outputs.front();
  }
  return kNone;
}

}  // namespace

bool equalsExpectedFiles(const CaseFolder& test, const DeviceFiles& files) {
  const auto is_same = [](const Path& given, const Path& expected) {
    const Path scales = scaleFileOf(expected);
    return holdSameArray(given, expected) &&
           (!isFile(scales) || holdSameArray(scaleFileOf(given), scales));
  };
  const TestDescriptor& descriptor = test.descriptor();
  const Path expected = test.expectedFolder();
  return !descriptor.outputs.files.empty() &&
         std::ranges::all_of(
             descriptor.outputs.files,
             [&](const Path& file) { return is_same(files.outputs / file, expected / file); }) &&
         std::ranges::all_of(descriptor.variables.files, [&](const Path& file) {
           return is_same(files.variables / file, expected / file.filename());
         });
}

bool mayHoldTensors(const Path& dump, const CaseFolder& test, const Graph& graph,
                    const DumpOptions& options) try {
  std::set<Path> own;
  for (const TensorFiles* listed : {&test.descriptor().outputs, &test.descriptor().variables}) {
    for (const Path file : listed->files) own.insert({file, scaleFileOf(file)});
  }
  const TensorNames names(graph);
  const auto is_tensor = [&](const auto& name) {
    return names.match(name.first, name.second).has_value();
  };
  DumpFiles files(dump);
  for (const Path& file : files.files()) {
    if (own.contains(file)) continue;
    for (const DumpItem& item : files.itemsIn(file, options.format)) {
      if (std::ranges::any_of(item.names, is_tensor)) return true;
    }
  }
  return false;
} catch (const CannotRun&) {
  return true;
}

DeviceResults::DeviceResults(const CaseFolder& test, const Graph& graph, SubgraphTraverser& model,
                             const DeviceFiles& files) {
  listOutputs(test, graph, model);
  std::string dump_trouble;
  try {
    if (files.dump != nullptr) dump_.emplace(files.outputs, graph, *files.dump);
  } catch (const CannotRun& trouble) {
    dump_trouble = trouble.what();
    // A folder with just the descriptor's files is no such dump, and is judged by those.
    if (mayHoldTensors(files.outputs, test, graph, *files.dump)) {
      for (CaseOutput& output : outputs_) output.trouble = dump_trouble;
      return;
    }
  }

  DumpNames names;
  for (CaseOutput& output : outputs_) {
    const Path path = (output.is_variable ? files.variables : files.outputs) / output.file;
    const TensorId id = model.linked().find(output.declared.name);
    const std::string dumped_as = id == kNone ? "" : names.pathOf({&model.linked(), {}}, id);
    try {
      if (dump_ && dump_->has(dumped_as)) {
        output.value = dump_->load(dumped_as);
      } else if (output.declared.origin) {
        // Releases before 1.0 each have their own widths for the elements of a file.
        output.value = {loadTensor(path, output.declared)};
      } else {
        output.value = {readBackendOutput(path, output.declared)};
      }
    } catch (const CannotRun& trouble) {
      output.trouble = dump_trouble.empty() || isFile(path) ? trouble.what() : dump_trouble;
    }
  }
}

void DeviceResults::listOutputs(const CaseFolder& test, const Graph& graph,
                                SubgraphTraverser& model) {
  const LinkedBlock& block = model.linked();
  DumpNames names;
  const auto key_of = [&](TensorId id) {
    return id == kNone ? "" : names.pathOf({&block, {}}, id);
  };
  const std::vector<std::string> files = outputFileNames(test.descriptor(), graph);
  const std::vector<const TensorDecl*> declared = outputsOf(graph);
  for (size_t k = 0; k < files.size(); ++k)
    outputs_.push_back({*declared[k], key_of(block.outputs[k]), files[k]});
  const std::vector<Variable*> variables = listedVariables(test.descriptor(), model.variables());
  for (size_t k = 0; k < variables.size(); ++k) {
    const TensorDecl& variable = *variables[k]->declared;
    outputs_.push_back({variable, key_of(finalReadOf(block, variableNameOf(variable))),
                        test.descriptor().variables.files[k], true});
  }
}

const CaseOutput* DeviceResults::find(const std::string& key) const {
  const auto found = std::ranges::find(outputs_, key, &CaseOutput::key);
  return found != outputs_.end() && found->value.values ? &*found : nullptr;
}

bool DeviceResults::has(const std::string& key) const {
  return find(key) != nullptr || (dump_ && dump_->has(key));
}

DeviceTensor DeviceResults::load(const std::string& key) const {
  const CaseOutput* output = find(key);
  return output != nullptr ? output->value : dump_->load(key);
}

}  // namespace assay
