#include "tools/shape_request.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "io/graph_file.h"
#include "io/json.h"
#include "io/open_file.h"
#include "runtime/graph_loader.h"
#include "runtime/model.h"

namespace assay {
namespace {

Shape parseShape(const std::string& name, const Json& list) {
  const auto is_dimension = [](const Json& entry) {
    return entry.is_number_unsigned() && entry >= 1 && entry <= INT32_MAX;
  };
  if (list.is_array() && std::all_of(list.begin(), list.end(), is_dimension))
    return list.get<Shape>();
  throw CannotRun(fmt::format("the shape of {} must be a list of whole numbers from 1 to {}",
                              quote(name), INT32_MAX));
}

ShapeRequest parseRequest(const Json& json) {
  if (!json.contains("tosa_file") || !json["tosa_file"].is_string() || !json.contains("shapes") ||
      !json["shapes"].is_object()) {
    throw CannotRun(R"(it must have the form {"tosa_file": FILE, "shapes": {INPUT: [1, 8], ...}})");
  }
  ShapeRequest request{.graph = json["tosa_file"].get<std::string>()};
  for (const auto& [name, list] : json["shapes"].items())
    request.shapes[name] = parseShape(name, list);
  return request;
}

InputShapes shapesFor(const Graph& graph, const ShapeRequest& request) {
  if (graph.blocks.empty()) return {};
  const std::vector<std::string>& inputs = graph.blocks.front().inputs;
  InputShapes shapes(inputs.size());
  std::map<std::string, Shape> unused = request.shapes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (auto entry = unused.extract(inputs[i])) shapes[i] = std::move(entry.mapped());
  }
  if (unused.empty()) return shapes;
  throw CannotRun(fmt::format("a shape is given for {}, but the graph's inputs are {}",
                              quote(unused.begin()->first), quoteList(inputs)));
}

void requireStatic(const SubgraphTraverser& model) {
  for (const SubgraphTraverser* traverser : model.allTraversers()) {
    const LinkedBlock& block = traverser->linked();
    for (TensorId id = 0; id < std::ssize(block.tensors); ++id) {
      const TensorDecl& tensor = block.tensor(id);
      const LinkedTensor& links = block.tensors[id];
      if (!isDynamic(tensor) || (links.producer == kNone && !links.is_input && !tensor.is_variable))
        continue;
      throw CannotRun(fmt::format("the shape of {} {} is {}, and does not follow from those given",
                                  links.is_input ? "input" : "tensor", quote(tensor.name),
                                  formatDeclaredShape(tensor)));
    }
  }
}

}  // namespace

Path ShapeRequest::defaultOutput() const {
  return Path(graph).replace_filename("resolved_" + graph.stem().native() + ".tosa");
}

ShapeRequest readShapeRequest(const Path& path) {
  const Json json = readJsonFile(path);
  ShapeRequest request = withFileName(path, [&] { return parseRequest(json); });
  std::error_code ignored;
  if (!std::filesystem::exists(request.graph, ignored))
    request.graph = path.parent_path() / request.graph;
  return request;
}

std::vector<Diagnostic> writeResolvedGraph(const ShapeRequest& request, const Path& output,
                                           const Options& options) {
  const auto dynamic = std::make_shared<const Graph>(readGraph(request.graph, options));
  const Model model = withFileName(
      request.graph, [&] { return Model(dynamic, options, shapesFor(*dynamic, request)); });
  if (model.status() != GraphStatus::Valid) return model.staticDiagnostics();
  withFileName(request.graph, [&] { requireStatic(model.traverser()); });
  OutputFiles files("infer-shapes " + resolvePath(request.graph).native());
  files.add(output, {bytesOf(serializeGraph(model.graph()))});
  files.commit();
  return {};
}

}  // namespace assay
