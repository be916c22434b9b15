// A GeneratedCase as a folder.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "bounds/compliance_files.h"
#include "core/text.h"
#include "generate/generated_case.h"
#include "io/command_files.h"
#include "io/graph_file.h"
#include "io/npy.h"
#include "system/shell_words.h"
#include "testcase/test_case.h"
#include "tools/graph_summary.h"

namespace assay::generate {
namespace {

constexpr const char* kDescriptorVersion = "1.2";

/// Such as "tosa-pro-int".
std::vector<std::string> descriptorNames(Features features) {
  std::vector<std::string> names = featureNames(features);
  for (std::string& name : names) name = "tosa-" + toLower(name);
  return names;
}

OrderedJson requirementsOf(const GeneratedCase& test) {
  const GraphSummary needs = summarize(test.graph, test.options);
  OrderedJson json{
      {"profiles_supported", descriptorNames(needs.profiles == 0 ? kAnyProfile : needs.profiles)},
      {"bounds_file_required", !test.expected.empty() && test.expected.front().bounds}};
  if (needs.extensions != 0) json["extensions_required"] = descriptorNames(needs.extensions);
  return json;
}

std::string operatorNameOf(const GeneratedCase& test) {
  return std::string(test.op ? nameOf(*test.op) : "GRAPH");
}

std::string describeCase(const GeneratedCase& test, const TestDescriptor& descriptor) {
  OrderedJson json = OrderedJson::parse(formatDescriptor(descriptor));
  json["version"] = kDescriptorVersion;
  json["expected_failure"] = test.status == GraphStatus::Error;
  if (test.status == GraphStatus::Error)
    json["expected_failure_desc"] = test.diagnostics.front().message;
  json["tag"] = std::vector{test.tag};
  json["test_requirements"] = requirementsOf(test);
  OrderedJson types = OrderedJson::array();
  OrderedJson shapes = OrderedJson::array();
  for (size_t i = 0; i < test.expected.size(); ++i) {
    const ExpectedOutput& output = test.expected[i];
    types.push_back(nameOf(output.value.type()));
    shapes.push_back(output.value.shape());
    OrderedJson& compliance = json["meta"]["compliance"];
    compliance["version"] = kDescriptorVersion;
    addComplianceEntry(compliance["tensors"], descriptor.outputs.names[i],
                       {output.accuracy, output.value.type(), output.value.shape()});
  }
  json["test_details"] = {
      {"operator", operatorNameOf(test)}, {"output_types", types}, {"output_shapes", shapes}};
  return formatJson(json);
}

/// A broken graph may list an input that has no value, or none that a file can hold.
Tensor storableInput(const GeneratedCase& test, size_t index) {
  if (index >= test.inputs.size() || !test.inputs[index]) return Tensor::zeros(DType::Int32, {1});
  const Tensor& input = test.inputs[index];
  return input.size() == 0 ? Tensor::zeros(input.type(), {0}) : input;
}

void addExpected(OutputFiles& files, const Path& folder, const GeneratedCase& test,
                 const TensorFiles& outputs) {
  double tolerance = 0;
  for (size_t i = 0; i < test.expected.size(); ++i) {
    const ExpectedOutput& output = test.expected[i];
    addNpy(files, folder / outputs.files[i], output.value);
    if (output.reference) addNpy(files, folder / "precise" / outputs.files[i], output.reference);
    if (output.bounds)
      addNpy(files, folder / "precise" / ("bounds_" + outputs.files[i]), output.bounds);
    // Both the device's value and the expected one may be that far from the reference.
    if (!test.envelopes.empty()) tolerance = std::max(tolerance, 2 * output.accuracy.max);
  }
  if (tolerance > 0) files.add(folder / "tolerance", {bytesOf(fmt::format("{}\n", tolerance))});
  files.add(folder / "status", {bytesOf(nameOf(test.status)), bytesOf("\n")});
}

std::string flagsLineOf(const GeneratedCase& test) {
  std::vector<std::string> words = test.flags();
  for (std::string& word : words) word = shellWord(word);
  return join(words, " ");
}

/// The cases that the folder's manifest lists.
std::set<Path> earlierCasesIn(const Path& suite) {
  const Path manifest = suite / kManifestName;
  if (!statusOf(manifest)) return {};
  // It is read only in order to be replaced.
  const CommandFiles::Scope unrecorded(nullptr);
  const std::string text(readFile(manifest).text());
  if (!text.empty() && !text.starts_with(kManifestHeader.substr(0, kManifestHeader.size() - 1)))
    refuseFile(manifest, "this lists another suite than a generated one: give another --out");
  std::set<Path> cases;
  std::istringstream lines(text.substr(std::min(text.size(), kManifestHeader.size())));
  for (std::string line; std::getline(lines, line);) {
    if (const size_t tab = line.find('\t'); tab > 0 && tab != std::string::npos)
      cases.emplace(line.substr(0, tab));
  }
  return cases;
}

/// What a case is written with, and the outputs of running it.
bool isFileOfCase(const std::string& name) {
  return name == "desc.json" || name == "test.tosa" || name == "flags" || name == "expected" ||
         ((name.starts_with("input-") || name.starts_with("output-")) && name.ends_with(".npy"));
}

}  // namespace

void replaceSuite(OutputFiles& files, const Path& suite) {
  // The manifest also vouches for cases that were copied, and so have lost their writer's mark.
  files.replaceFolder(suite, [cases = earlierCasesIn(suite)](const Path& path) {
    using Leftover = OutputFiles::Leftover;
    if (path == kManifestName) return Leftover::Remove;
    Path folder;
    for (const Path& part : path) {
      if (cases.contains(folder)) return isFileOfCase(part) ? Leftover::Remove : Leftover::Keep;
      folder /= part;
    }
    // A case's folder, or the one above it.
    const auto next = cases.lower_bound(path);
    const bool holds_case = next != cases.end() && (*next == path || next->parent_path() == path);
    return holds_case ? Leftover::Remove : Leftover::Keep;
  });
}

void addCase(OutputFiles& files, const Path& suite, const GeneratedCase& test) {
  const Path folder = suite / test.name;
  TestDescriptor descriptor{.tosa_file = "test.tosa"};
  if (!test.graph.blocks.empty()) {
    descriptor.inputs = numberedFiles(test.graph.blocks.front().inputs, "input");
    descriptor.outputs = numberedFiles(test.graph.blocks.front().outputs, "output");
  }
  if (!test.evaluate) descriptor.inputs = {};
  files.add(folder / descriptor.tosa_file, {bytesOf(serializeGraph(test.graph))});
  for (size_t i = 0; i < descriptor.inputs.files.size(); ++i)
    addNpy(files, folder / descriptor.inputs.files[i], storableInput(test, i));
  if (const std::string flags = flagsLineOf(test); !flags.empty())
    files.add(folder / "flags", {bytesOf(flags), bytesOf("\n")});
  addExpected(files, folder / "expected", test, descriptor.outputs);
  files.add(folder / "desc.json", {bytesOf(describeCase(test, descriptor))});
}

std::string manifestLineOf(const GeneratedCase& test) {
  return fmt::format("{}\t{}\t{}\t{}\t{}\n", test.name, toLower(operatorNameOf(test)),
                     nameOf(test.status), test.tag, test.flags().empty() ? "no" : "yes");
}

}  // namespace assay::generate
