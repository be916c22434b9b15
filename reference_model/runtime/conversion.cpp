#include "runtime/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/shape.h"
#include "core/text.h"
#include "graph/origin.h"
#include "io/graph_file.h"
#include "io/json.h"
#include "io/npy.h"
#include "runtime/known_values.h"
#include "runtime/subgraph_traverser.h"
#include "runtime/test_case.h"
#include "runtime/test_locator.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

std::vector<Diagnostic> staticDiagnostics(const Graph& graph, Level level) {
  SubgraphTraverser traverser(graph, {.level = level, .threads = 1});
  traverser.validateGraph();
  return traverser.diagnostics();
}

std::string withoutFinalNewline(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

/// The block of a VALID graph in an order of evaluation, which Arm's model needs. Shape operators
/// whose results are known become constants, and their names are added to `folded`.
Block orderedAndFolded(const LinkedBlock& linked, Edition edition, std::set<std::string>& folded) {
  Block block = *linked.block;
  block.nodes.clear();
  KnownValues known(linked, Level::None, edition);
  for (const NodeId id : linked.order) {
    known.fold(id);
    const Node& node = linked.node(id);
    const LinkedNode& links = linked.nodes[id];
    const auto is_known = [&](TensorId tensor) { return known.valueOf(tensor) != nullptr; };
    if (links.outputs.size() == 1 && known.isFolded(links.outputs[0])) {
      block.tensors[links.outputs[0]].value = *known.valueOf(links.outputs[0]);
      block.nodes.push_back(
          {.op = Op::ConstShape, .outputs = node.outputs, .location = node.location});
    } else if (node.op != Op::AssertEqualShape || !std::ranges::all_of(links.inputs, is_known)) {
      block.nodes.push_back(node);
      continue;
    }
    folded.emplace(nameOf(node.op));
  }
  return block;
}

/// An upgrade may replace a constant, such as a weight, by a copy in another shape or type.
void dropUnusedConstants(Block& block) {
  std::set<std::string> used(block.outputs.begin(), block.outputs.end());
  for (const Node& node : block.nodes) used.insert(node.inputs.begin(), node.inputs.end());
  for (const TensorDecl& tensor : block.tensors) {
    if (tensor.is_variable) used.insert(tensor.name);
  }
  std::erase_if(block.nodes, [&](const Node& node) {
    return node.op == Op::Const && !used.contains(node.outputs.front());
  });
  used.insert(block.inputs.begin(), block.inputs.end());
  for (const Node& node : block.nodes) used.insert(node.outputs.begin(), node.outputs.end());
  std::erase_if(block.tensors, [&](const TensorDecl& t) { return !used.contains(t.name); });
}

void simplify(const SubgraphTraverser& source, bool is_old, Conversion& conversion) {
  std::set<std::string> folded;
  conversion.graph.blocks.clear();
  for (const SubgraphTraverser* traverser : source.allTraversers()) {
    Block& block = conversion.graph.blocks.emplace_back(
        orderedAndFolded(traverser->linked(), source.edition(), folded));
    if (is_old) dropUnusedConstants(block);
  }
  if (folded.empty()) return;
  conversion.notes.push_back(fmt::format("1.0 lacks {}, whose results are constants now",
                                         join(std::vector(folded.begin(), folded.end()))));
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
  std::vector<Diagnostic> after = staticDiagnostics(converted, Level::None);
  const bool is_same = std::ranges::equal(before, after, {}, &Diagnostic::rule, &Diagnostic::rule);
  const auto is_stand_in = [](const Node& node) { return node.origin && node.op == Op::Unknown; };
  const auto has_stand_in = [&](const Block& b) {
    return std::ranges::any_of(b.nodes, is_stand_in);
  };
  if (is_same && std::ranges::none_of(converted.blocks, has_stand_in)) return;
  if (!before.empty()) {
    throw CannotRun(fmt::format("the graph is {}, in a way that TOSA 1.0 cannot express:\n{}",
                                nameOf(statusOf(before)), withoutFinalNewline(describe(before))));
  }
  for (Diagnostic& diagnostic : after) {
    // The advice to judge the graph by the draft is of no use here.
    diagnostic.message.resize(
        std::min(diagnostic.message.size(), diagnostic.message.find("; the 1.1")));
  }
  throw CannotRun("TOSA 1.0 cannot express all of the graph:\n" +
                  withoutFinalNewline(describe(after)));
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
void addTest(OutputFiles& files, const Path& folder, const TestDescriptor& source,
             const Graph& graph, const Graph& converted) {
  const Block& entry = graph.blocks.front();
  TestDescriptor test = source;
  test.tosa_file = "model.tosa";
  test.inputs = numberedFiles(entry.inputs, "input");
  test.variables = numberedFiles(source.variables.names, "variable");
  const std::vector<Tensor> inputs = loadInputs(source, graph);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) addNpy(files, folder / test.inputs.files[i], inputs[i]);
  }
  SubgraphTraverser traverser(graph, {.threads = 1});
  traverser.validateGraph();
  const std::vector<Variable*> variables = listedVariables(source, traverser.variables());
  for (size_t i = 0; i < variables.size(); ++i) {
    const Path file = source.folder / source.variables.files[i];
    std::error_code error;
    if (!fs::exists(file, error)) continue;
    addNpy(files, folder / test.variables.files[i], loadTensor(file, *variables[i]->declared));
  }
  files.add(folder / "desc.json", {bytesOf(describeLike(test, source.source))});
  files.add(folder / test.tosa_file, {bytesOf(serializeGraph(converted))});
}

void requireOtherFile(const Path& output, const Path& source, std::string_view role) {
  std::error_code error;
  if (fs::equivalent(output, source, error))
    refuseFile(output, fmt::format("this is {} that is to be converted", role));
}

}  // namespace

Conversion convertTo10(const Graph& graph) {
  requireStaticShapes(graph);
  Conversion conversion{.graph = {.blocks = graph.blocks}};
  std::vector<std::string>& notes = conversion.notes;
  if (!graph.version_note.empty()) notes.push_back(graph.version_note);

  SubgraphTraverser source(graph, {.level = Level::None, .threads = 1});
  const bool is_valid = source.validateGraph() == GraphStatus::Valid;
  const bool is_old = isBefore10(graph.version);
  if (is_valid) simplify(source, is_old, conversion);
  if (!graph.blocks.empty()) noteChangedEdges(conversion.graph.blocks.front(), notes);
  for (Block& block : conversion.graph.blocks) {
    for (TensorDecl& tensor : block.tensors) tensor.origin = nullptr;
  }

  requireSameFailures(source.diagnostics(), conversion.graph);
  if (!is_valid) {
    notes.push_back(fmt::format("the graph is {}, as it was before:\n{}", nameOf(source.status()),
                                withoutFinalNewline(describe(source.diagnostics()))));
  } else if (is_old && !staticDiagnostics(conversion.graph, Level::EightK).empty()) {
    notes.emplace_back("the graph is past the limits of level 8K: run it with --tosa_level=NONE");
  }
  return conversion;
}

std::vector<std::string> convertFiles(const ConvertRequest& request) {
  const TestDescriptor descriptor = locateTest(request.source);
  const Path graph_path = descriptor.graphPath();
  const std::string extension = toLower(request.output.extension().native());
  const bool writes_test = extension != ".tosa" && extension != ".json";
  if (writes_test && descriptor.source.empty()) {
    refuseFile(request.output,
               "the name must end in .tosa or .json; a folder is for a whole test, "
               "but the graph has no desc.json");
  }
  requireOtherFile(writes_test ? request.output / "model.tosa" : request.output, graph_path,
                   "the graph");
  requireOtherFile(writes_test ? request.output / "desc.json" : request.output, descriptor.source,
                   "the descriptor of the test");
  if (writes_test)
    requireOtherFile(request.output, descriptor.folder / ".", "the folder of the test");

  const Graph graph = readTestGraph(descriptor, {.tosa_version = request.tosa_version});
  Conversion conversion = withFileName(graph_path, [&] { return convertTo10(graph); });
  OutputFiles files;
  if (writes_test && !graph.blocks.empty()) {
    addTest(files, request.output, descriptor, graph, conversion.graph);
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
