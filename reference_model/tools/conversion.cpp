#include "tools/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "core/shape.h"
#include "core/text.h"
#include "graph/origin.h"
#include "io/graph_file.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/open_file.h"
#include "mlir/writer.h"
#include "runtime/graph_loader.h"
#include "runtime/validation.h"
#include "testcase/test_case.h"
#include "testcase/test_locator.h"
#include "tools/draft_lowering.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

std::vector<Diagnostic> staticDiagnostics(const Graph& graph, Level level) {
  return Model(graph, {.level = level, .threads = 1}).staticDiagnostics();
}

std::string withoutFinalNewline(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

/// Each FULLY_CONNECTED has its own view of a weight that it shares, which a file would repeat.
void mergeViewsOfConstants(Block& block) {
  std::map<std::tuple<const std::byte*, DType, Shape>, std::string> first_views;
  std::map<std::string, std::string> merged;
  for (const TensorDecl& tensor : block.tensors) {
    if (tensor.origin || !tensor.value) continue;
    const auto [view, is_first] = first_views.try_emplace(
        {tensor.value.bytes().data(), tensor.type, tensor.shape}, tensor.name);
    if (!is_first && tensor.type != DType::Shape) merged.emplace(tensor.name, view->second);
  }
  for (Node& node : block.nodes) {
    for (std::string& input : node.inputs) {
      if (const auto found = merged.find(input); found != merged.end()) input = found->second;
    }
  }
}

/// An upgrade may replace a constant, such as a weight, by a copy in another shape or type.
void dropUnusedConstants(Block& block) {
  std::set<std::string> used(block.outputs.begin(), block.outputs.end());
  for (const Node& node : block.nodes) used.insert(node.inputs.begin(), node.inputs.end());
  for (const TensorDecl& tensor : block.tensors) {
    if (tensor.is_variable) used.insert(tensor.name);
  }
  std::erase_if(block.nodes, [&](const Node& node) {
    const bool gives_data = isOf(Family::Constant, node.op) && isData(defOf(node).output(0).role);
    return gives_data && !used.contains(node.outputs.front());
  });
  used.insert(block.inputs.begin(), block.inputs.end());
  for (const Node& node : block.nodes) used.insert(node.outputs.begin(), node.outputs.end());
  std::erase_if(block.tensors, [&](const TensorDecl& t) { return !used.contains(t.name); });
}

/// Also puts the nodes in an order of evaluation, which Arm's model needs.
void simplify(const SubgraphTraverser& source, bool is_old, Conversion& conversion) {
  LoweredOperators lowered;
  conversion.graph.blocks.clear();
  for (const SubgraphTraverser* traverser : source.allTraversers()) {
    Block& block = conversion.graph.blocks.emplace_back(
        lowerBlock(traverser->linked(), source.edition(), lowered));
    if (!is_old) continue;
    mergeViewsOfConstants(block);
    dropUnusedConstants(block);
  }
  const auto listed = [](const std::set<std::string>& names) {
    return join(std::vector(names.begin(), names.end()));
  };
  if (!lowered.folded.empty()) {
    conversion.notes.push_back(
        fmt::format("1.0 lacks {}, whose results are constants now", listed(lowered.folded)));
  }
  if (!lowered.replaced.empty()) {
    conversion.notes.push_back(
        fmt::format("operators of 1.0 stand in place of the draft's {}", listed(lowered.replaced)));
  }
}

void noteChangedEdges(const Block& entry, std::vector<std::string>& notes) {
  std::set<std::string_view> edges(entry.inputs.begin(), entry.inputs.end());
  edges.insert(entry.outputs.begin(), entry.outputs.end());
  for (const TensorDecl& tensor : entry.tensors) {
    if (!edges.contains(tensor.name)) continue;
    if (isUnsigned(tensor)) {
      notes.push_back(fmt::format("1.0 has no U{0}, so {1} is {0} with the same bits",
                                  nameOf(tensor.type), quote(tensor.name)));
    }
    if (originalShape(tensor) == tensor.shape) continue;
    notes.push_back(fmt::format("1.0 cannot give {} of {} the shape {}, so it has {}",
                                quote(tensor.name), nameOf(tensor.type),
                                formatShape(originalShape(tensor)), formatShape(tensor.shape)));
  }
}

void requireStaticShapes(const Graph& graph) {
  if (!hasDynamicShapes(graph)) return;
  for (const Block& block : graph.blocks) {
    const auto open = std::ranges::find_if(block.tensors, isDynamic);
    if (open == block.tensors.end()) continue;
    throw CannotRun(fmt::format(
        "TOSA 1.0 cannot express the dynamic shape {} of tensor {}; the inputs of a desc.json "
        "can settle it",
        formatDeclaredShape(*open), quote(open->name)));
  }
}

/// A graph that fails checks is converted only if it fails the same ones afterwards.
void requireSameFailures(const std::vector<Diagnostic>& before, const Graph& converted) {
  const auto is_stand_in = [](const Node& node) {
    return node.origin && findOperator(node.op) == nullptr;
  };
  const auto has_stand_in = [&](const Block& b) {
    return std::ranges::any_of(b.nodes, is_stand_in);
  };
  if (std::ranges::none_of(converted.blocks, has_stand_in) &&
      std::ranges::equal(before, staticDiagnostics(converted, Level::None), {}, &Diagnostic::rule,
                         &Diagnostic::rule))
    return;
  throw CannotRun(fmt::format("the graph is {}, in a way that TOSA 1.0 cannot express:\n{}",
                              nameOf(statusOf(before)), withoutFinalNewline(describe(before))));
}

/// Most graphs are within level 8K, and need no second look.
void requireStillValid(Conversion& conversion) {
  if (staticDiagnostics(conversion.graph, Level::EightK).empty()) return;
  std::vector<Diagnostic> failures = staticDiagnostics(conversion.graph, Level::None);
  if (failures.empty()) {
    conversion.notes.emplace_back(
        "the graph is past the limits of level 8K: run it with --tosa_level=NONE");
    return;
  }
  for (Diagnostic& failure : failures) {
    // The advice to judge the graph by the draft is of no use here.
    if (failure.message.ends_with(kDraftAllows))
      failure.message.resize(failure.message.size() - kDraftAllows.size());
  }
  throw CannotRun("TOSA 1.0 cannot express all of the graph:\n" +
                  withoutFinalNewline(describe(failures)));
}

/// A test that must fail still says so.
std::string describeLike(const TestDescriptor& test, const Path& original) {
  OrderedJson json = OrderedJson::parse(formatDescriptor(test));
  const Json given = readJsonFile(original);
  for (const char* key : {"expected_failure", "expected_failure_desc", "expected_return_code"}) {
    if (given.contains(key)) json[key] = given[key];
  }
  return formatJson(json);
}

/// The descriptor's inputs and variables go along, in today's .npy types.
void addTest(OutputFiles& files, const Path& folder, const TestCase& original,
             const Graph& converted) {
  const TestDescriptor& source = original.descriptor();
  const Graph& graph = original.graph();
  const Block& entry = graph.blocks.front();
  TestDescriptor test = source;
  test.tosa_file = "model.tosa";
  test.inputs = numberedFiles(entry.inputs, "input");
  test.variables = numberedFiles(source.variables.names, "variable");
  // Running the new test must not write over its own files, or over the old test's outputs.
  const auto is_unsafe = [&](const Path& file) {
    const std::string name = file.lexically_normal();
    return file.is_absolute() || name.starts_with("..") ||
           std::ranges::count(test.inputs.files, name) +
                   std::ranges::count(test.variables.files, name) >
               0;
  };
  if (std::ranges::any_of(test.outputs.files, is_unsafe))
    test.outputs = numberedFiles(entry.outputs, "output");
  const std::vector<Tensor> inputs = loadInputs(source, graph);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) addNpy(files, folder / test.inputs.files[i], inputs[i]);
  }
  const std::vector<Variable*> variables = original.listedVariables();
  for (size_t i = 0; i < variables.size(); ++i) {
    const Path file = source.folder / source.variables.files[i];
    std::error_code error;
    if (!fs::exists(file, error)) continue;
    addNpy(files, folder / test.variables.files[i], loadTensor(file, *variables[i]->declared));
  }
  files.add(folder / "desc.json", {bytesOf(describeLike(test, source.source))});
  files.add(folder / test.tosa_file, {bytesOf(serializeGraph(converted))});
}

/// MLIR can hold a graph of 1.1 and dynamic shapes, so only an older graph needs converting.
std::vector<std::string> addMlir(OutputFiles& files, const Path& output, const Path& source,
                                 const Options& options) {
  Conversion conversion{readGraph(source, options)};
  if (isBefore10(conversion.graph.version) && !hasDynamicShapes(conversion.graph))
    conversion = withFileName(source, [&] { return convertTo10(conversion.graph); });
  withFileName(source, [&] { requireExpressibleInMlir(conversion.graph); });
  files.addInPieces(output, [&](const OutputFiles::Sink& sink) {
    writeMlir(conversion.graph, [&](std::string_view text) { sink(bytesOf(text)); });
  });
  return std::move(conversion.notes);
}

bool isFromMlir(const Graph& graph) {
  return !graph.blocks.empty() &&
         std::ranges::any_of(graph.blocks.front().nodes,
                             [](const Node& node) { return node.source != nullptr; });
}

}  // namespace

Conversion convertTo10(const Graph& graph) {
  requireStaticShapes(graph);
  Conversion conversion{.graph = {.blocks = graph.blocks}};
  std::vector<std::string>& notes = conversion.notes;
  if (!graph.version_note.empty()) notes.push_back(graph.version_note);

  const Model model(graph, {.level = Level::None, .threads = 1});
  const SubgraphTraverser& source = model.traverser();
  const bool is_valid = model.status() == GraphStatus::Valid;
  const bool is_old = isBefore10(graph.version);
  if (is_valid) simplify(source, is_old, conversion);
  if (!graph.blocks.empty()) noteChangedEdges(conversion.graph.blocks.front(), notes);
  for (Block& block : conversion.graph.blocks) {
    for (TensorDecl& tensor : block.tensors) tensor.origin = nullptr;
  }

  // A graph of 1.0 is judged by the same rules afterwards, unless MLIR gave it a target or rules.
  const bool changes_rules = is_old || isFromMlir(graph) || source.edition() != Edition::Tosa10;
  if (is_valid) {
    if (changes_rules) requireStillValid(conversion);
  } else {
    if (changes_rules) requireSameFailures(source.diagnostics(), conversion.graph);
    notes.push_back(fmt::format("the graph is {}, as it was before:\n{}", nameOf(source.status()),
                                withoutFinalNewline(describe(source.diagnostics()))));
  }
  return conversion;
}

std::vector<std::string> convertFiles(const ConvertRequest& request) {
  const TestDescriptor descriptor = locateTest(request.source);
  const Path graph_path = descriptor.graphPath();
  const std::string extension = toLower(request.output.extension().native());
  const Options options{.level = Level::None,
                        .threads = 1,
                        .tosa_version = request.tosa_version,
                        .function = request.function};
  // Converting the same source again may replace the earlier result, which may be part of a test.
  const Path source = descriptor.source.empty() ? graph_path : descriptor.source;
  OutputFiles files("convert " + resolvePath(source).native());
  if (extension == ".mlir") {
    std::vector<std::string> notes = addMlir(files, request.output, graph_path, options);
    files.commit();
    return notes;
  }
  const bool writes_test = extension != ".tosa" && extension != ".json";
  if (writes_test && descriptor.source.empty()) {
    refuseFile(request.output,
               "the name must end in .tosa, .json or .mlir; a folder is for a whole test, "
               "but the graph has no desc.json");
  }
  if (writes_test && resolvePath(request.output) == resolvePath(descriptor.folder))
    refuseFile(request.output, "this is the folder of the test that is to be converted");

  const TestCase test({.descriptor = descriptor, .options = options});
  const Graph& graph = test.graph();
  Conversion conversion = withFileName(graph_path, [&] { return convertTo10(graph); });
  if (writes_test && !graph.blocks.empty()) {
    files.replaceFolder(request.output);
    addTest(files, request.output, test, conversion.graph);
  } else if (writes_test) {
    refuseFile(graph_path, "the graph has no block named \"main\", and so makes no test");
  } else {
    const auto serialize = extension == ".json" ? serializeGraphAsJson : serializeGraph;
    files.add(request.output,
              {bytesOf(withFileName(graph_path, [&] { return serialize(conversion.graph); }))});
  }
  files.commit();
  return std::move(conversion.notes);
}

}  // namespace assay
