#include "analysis/request.h"

#include "analysis/analysis.h"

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

}  // namespace

AnalysisOptions optionsFor(const AnalysisRequest& request, const TestDescriptor& descriptor) {
  AnalysisOptions options{.diff = {.model = request.model, .on_progress = request.on_progress},
                          .layers = layerNamesOf(request, descriptor),
                          .find_causes = request.find_causes,
                          .reproducers = request.reproducers};
  for (const std::string& limit : request.limits) {
    options.diff.tolerances.push_back(parseTolerance(limit));
  }
  if (!request.waivers.empty()) options.waivers = readWaivers(request.waivers);
  return options;
}

}  // namespace assay
