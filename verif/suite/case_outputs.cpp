#include "suite/case_outputs.h"

#include <algorithm>

#include "compare/backend.h"
#include "compare/subgraph_extractor.h"
#include "io/npy.h"
#include "testcase/test_case.h"

namespace assay {
namespace {

bool holdSameArray(const Path& one, const Path& other) {
  if (!isFile(one) || !isFile(other)) return false;
  try {
    const NpyArray a = parseNpy(readFile(one));
    const NpyArray b = parseNpy(readFile(other));
    return a.kind == b.kind && a.item_size == b.item_size && a.shape == b.shape &&
           a.data.text() == b.data.text();
  } catch (const CannotRun&) {
    // Reading them as tensors will tell which is broken, and how.
    return false;
  }
}

Path expectedFileOf(const CaseOutput& output) {
  return output.is_variable ? output.file.filename() : output.file;
}

Tensor loadIfThere(const Path& path, const CaseOutput& output, Mode mode) {
  return isFile(path) ? loadTensor(path, output.declared, mode) : Tensor();
}

}  // namespace

CaseOutputs::CaseOutputs(const CaseFolder& test, const Expectations& expected)
    : expected_(expected),
      test_(test.settings),
      model_(withFinalReads(test_.graph()), test_.settings().options) {
  if (model_.status() != GraphStatus::Valid) return;
  const TestDescriptor& descriptor = test.descriptor();
  inputs_ = test_.inputs();
  model_.variables().restore(test_.model().variables().state());

  const std::vector<std::string> files = test_.outputFiles();
  const std::vector<const TensorDecl*> declared = outputsOf(graph());
  for (size_t k = 0; k < files.size(); ++k)
    list_.push_back({*declared[k], model_.traverser().linked().outputs[k], files[k]});
  const std::vector<Variable*> variables = test_.listedVariables();
  const std::map<std::string, TensorId> final_reads = finalReadsOf(model_.traverser().linked());
  for (size_t k = 0; k < variables.size(); ++k) {
    const TensorDecl& variable = *variables[k]->declared;
    const auto read = final_reads.find(variableNameOf(variable));
    list_.push_back({variable, read == final_reads.end() ? kNone : read->second,
                     descriptor.variables.files[k], true});
  }
  for (const CaseOutput& output : list_) {
    expected_values_.push_back(
        loadIfThere(expected.folder / expectedFileOf(output), output, Mode::Normal));
  }
}

const OutputValues& CaseOutputs::evaluated(Mode mode) {
  const auto [entry, is_new] = evaluations_.try_emplace(mode);
  if (!is_new) return entry->second;
  Options options = test_.settings().options;
  options.mode = mode;
  const Evaluation evaluation = test_.model().withOptions(options).evaluate(inputs_);
  entry->second = evaluation.outputs;
  for (const Variable* variable : test_.listedVariables())
    entry->second.push_back(evaluation.variables.at(variableNameOf(*variable->declared)).value);
  return entry->second;
}

Tensor CaseOutputs::reference(size_t output, Mode mode) {
  Path path = expected_.folder / "precise" / expectedFileOf(list_[output]);
  if (mode == Mode::Bounds) path.replace_filename("bounds_" + path.filename().native());
  const Tensor stored = loadIfThere(path, list_[output], Mode::Precise);
  return stored ? stored : evaluated(mode)[output];
}

bool equalsExpectedFiles(const TestSettings& run, const Expectations& expected) {
  const auto is_same = [&](const Path& given, const Path& name) {
    const Path scales = scaleFileOf(expected.folder / name);
    return holdSameArray(given, expected.folder / name) &&
           (!isFile(scales) || holdSameArray(scaleFileOf(given), scales));
  };
  const TestDescriptor& descriptor = run.descriptor;
  return !descriptor.outputs.files.empty() &&
         std::ranges::all_of(
             descriptor.outputs.files,
             [&](const Path& file) { return is_same(run.output_dir / file, file); }) &&
         std::ranges::all_of(descriptor.variables.files, [&](const Path& file) {
           return is_same(descriptor.folder / file, file.filename());
         });
}

}  // namespace assay
