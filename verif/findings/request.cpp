#include "findings/request.h"

#include "findings/analysis.h"
#include "testcase/test_case.h"
#include "testcase/test_locator.h"

namespace assay {
namespace {

LayerNames layerNamesOf(const AnalysisRequest& request, const TestDescriptor& descriptor) {
  if (!request.debug_info.empty()) return LayerNames(request.debug_info);
  try {
    return LayerNames(descriptor.folder / "debug.json");
  } catch (const CannotRun&) {
    // Nobody asked for this file, and it may be missing or another tool's.
    return {};
  }
}

/// A later flag replaces an earlier one for the same target, but only in the kinds of limit that it
/// states: those on elements, on the SQNR and on the cosine.
void addLimit(const Tolerance& later, std::vector<Tolerance>& limits) {
  Tolerance merged = later;
  for (const Tolerance& earlier : limits) {
    if (earlier.target != later.target) continue;
    merged = later.limits_elements ? later : earlier;
    merged.sqnr = later.sqnr ? later.sqnr : earlier.sqnr;
    merged.cosine = later.cosine ? later.cosine : earlier.cosine;
  }
  limits.push_back(merged);
}

}  // namespace

TestDescriptor bareDescriptor(const Path& graph) {
  return {.folder = graph.parent_path(), .tosa_file = graph.filename()};
}

TestCase testCaseOf(const AnalysisRequest& request) {
  const bool has_graph = request.graph != nullptr;
  TestDescriptor descriptor = request.descriptor ? *request.descriptor
                              : has_graph        ? bareDescriptor(request.test)
                                                 : locateTest(request.test);
  TensorFiles input_files = request.input_files;
  for (std::string& file : input_files.files) {
    if (!file.empty()) file = std::filesystem::absolute(file);
  }
  overrideLists(descriptor.inputs, input_files);
  // The graph is the caller's, and outlives the request.
  const std::shared_ptr<const Graph> graph(std::shared_ptr<void>(), request.graph);
  return TestCase({.descriptor = descriptor,
                   .options = request.model,
                   .variables_from_files = request.variables_from_files},
                  graph, request.inputs);
}

AnalysisOptions optionsFor(const AnalysisRequest& request, const TestDescriptor& descriptor) {
  AnalysisOptions options{.diff = {.model = request.model, .on_progress = request.on_progress},
                          .layers = layerNamesOf(request, descriptor),
                          .find_causes = request.find_causes,
                          .only_dumped = request.only_dumped,
                          .reproducers = request.reproducers,
                          .reproducer_writer = request.reproducer_writer};
  for (const std::string& limit : request.limits) {
    addLimit(parseTolerance(limit), options.diff.tolerances);
  }
  if (!request.waivers.empty()) options.waivers = readWaivers(request.waivers);
  if (!request.errata.empty()) options.errata = readErrata(request.errata);
  if (!request.shares_errata) options.errata_file = request.errata;
  if (!request.save_errata.empty() && !request.find_causes)
    throw CannotRun("--save-errata writes the causes, so it cannot go with --no-causes");
  options.save_errata = request.save_errata;
  return options;
}

}  // namespace assay
