// What `tosa_assay infer-shapes` is asked, in the JSON that Arm's infer_shapes takes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/file.h"
#include "tosa_assay/diagnostic.h"
#include "tosa_assay/options.h"

namespace assay {

struct ShapeRequest {
  Path graph;
  /// By input name.
  std::map<std::string, Shape> shapes;

  /// resolved_<name>.tosa, beside the graph.
  Path defaultOutput() const;
};

/// A relative `tosa_file` is looked for in the working directory, and then beside the request.
ShapeRequest readShapeRequest(const Path& path);

/// Writes the static graph if it passes validation, and returns what it fails if not.
std::vector<Diagnostic> writeResolvedGraph(const ShapeRequest& request, const Path& output,
                                           const Options& options);

}  // namespace assay
